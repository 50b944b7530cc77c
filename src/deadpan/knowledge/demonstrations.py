"""Loads the demonstrations of few-shot prompts from YAML files."""

from functools import lru_cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from ruamel.yaml import YAML, YAMLError

from deadpan.data.example import Example
from deadpan.errors import DeadpanError
from deadpan.options import Options
from deadpan.workspace import resolve_resource_path


class Demonstration(Options):
    """One solved example in a few-shot prompt.

    Args:
        text: The statement.
        reflection: The expected reasoning, by the field names of the reply.
        sarcastic: The expected verdict.
    """

    text: str
    reflection: dict[str, str]
    sarcastic: bool


class DemonstrationSettings(Options):
    """The `examples` settings of a method.

    Args:
        path: A YAML file, or a directory of `<language>.yaml` files.
        datasets: A path that replaces `path`, by dataset name.
    """

    path: Path = Path("prompts/examples")
    datasets: dict[str, Path] = {}

    def get_path(self, dataset: str) -> Path:
        """Return the file or directory that is configured for `dataset`."""
        return self.datasets.get(dataset, self.path)

    def load_demonstrations(self, example: Example) -> list[Demonstration]:
        """Load the demonstrations for the dataset and language of `example`, with English as the fallback."""
        path = resolve_resource_path(self.get_path(example.dataset))
        if path.is_dir():
            language_path = path / f"{example.language}.yaml"
            path = language_path if language_path.is_file() else path / "en.yaml"
        if not path.is_file():
            raise DeadpanError(f"{path} does not exist. Correct the `examples` setting in params.yaml.")
        try:
            return parse_demonstrations(path.read_bytes())
        except YAMLError, ValidationError:
            raise DeadpanError(
                f"{path} must be a YAML list whose items have the keys text, reflection and sarcastic, "
                "like prompts/examples/en.yaml."
            ) from None


@lru_cache(maxsize=8)
def parse_demonstrations(content: bytes) -> list[Demonstration]:
    """Parse and validate the content of a demonstrations file."""
    return TypeAdapter(list[Demonstration]).validate_python(YAML(typ="safe").load(content))
