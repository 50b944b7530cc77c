"""The base class of every method."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import AliasChoices, Field, PrivateAttr, model_validator

from deadpan.arbiters.base import Arbiter, PassThroughArbiter, TrainingSet
from deadpan.data.example import Example
from deadpan.data.trace import Trace
from deadpan.knowledge.settings import KnowledgeSettings
from deadpan.llm.agents import Agents
from deadpan.llm.settings import LLMSettings
from deadpan.options import Options


class PromptOverrides(Options):
    """A directory whose files take precedence over those of prompts/. In params.yaml it is written as a plain path."""

    path: Path  # A saved model includes the directory behind every setting that is named `path`.

    @model_validator(mode="before")
    @classmethod
    def accept_plain_path(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"path": value}


class Method(KnowledgeSettings):
    """A way to detect sarcasm. Its fields are its settings, and a field named `arbiter` affects training only.

    A method that declares `uses_llm` overrides `analyse`; any other may override `encode`. A method that declares
    `needs_training` overrides `fit` and `load`. Setting `prompts` or overriding `fit` implies the matching flag.

    Attributes:
        uses_llm: Whether `analyse` is called for each example.
        needs_training: Whether `fit` must run before the method can predict.
        prompts: The method's directories under prompts/.
        reads_media: Whether the method perceives `Example.media`, and therefore accepts a row without text.
        interprets: Whether the method's verdicts fill `meaning`, `target` and `kind`.
        bundled_files: Files in the deadpan package that the method's results depend on.

    Args:
        method: The name under which the class is registered.
        llm: The model, server and sampling parameters.
        prompt_overrides: The `prompts` setting of params.yaml.
    """

    uses_llm: ClassVar[bool] = False
    needs_training: ClassVar[bool] = False
    prompts: ClassVar[tuple[str, ...]] = ()
    reads_media: ClassVar[bool] = False
    interprets: ClassVar[bool] = False
    bundled_files: ClassVar[tuple[Path, ...]] = ()

    method: str
    llm: LLMSettings = LLMSettings()
    prompt_overrides: PromptOverrides | None = Field(
        default=None,
        validation_alias=AliasChoices("prompts", "prompt_overrides"),
        exclude_if=lambda value: value is None,
    )
    _bound_prompts_directory: Path | None = PrivateAttr(default=None)  # Private, so that no model.json can set it.

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        """Default the capability flags of a subclass that sets only `prompts` or overrides only `fit`."""
        super().__pydantic_init_subclass__(**kwargs)
        declared_names = vars(cls)
        if "prompts" in declared_names and "uses_llm" not in declared_names:
            cls.uses_llm = bool(cls.prompts)
        if "fit" in declared_names and "needs_training" not in declared_names:
            cls.needs_training = True

    @property
    def calls(self) -> tuple[int, int]:
        """The minimum and maximum number of LLM calls that `analyse` makes for one row."""
        return 0, 0

    @property
    def required_columns(self) -> tuple[str, ...]:
        """The input columns that the method reads from `Example.extras`, if the dataset has them."""
        return ()

    @property
    def model_names(self) -> tuple[str, ...]:
        """The pretrained models that the method loads. If one is a local directory, stages track its content."""
        return (self.tagger,) if self.keywords == "tagger" else ()

    async def analyse(self, example: Example, agents: Agents) -> Trace:
        """Analyse one example with an LLM.

        Args:
            example: The row, without its label.
            agents: Sends the requests, with caching, retries and the budget.

        Raises:
            Failure: The row cannot be analysed.
        """
        raise NotImplementedError

    def encode(self, examples: Sequence[Example]) -> list[Trace]:
        """Return one trace for each of `examples`, computed without an LLM."""
        return [Trace() for _ in examples]

    def features(self, trace: Trace) -> dict[str, float]:
        """Return the numeric features of `trace` that the arbiter reads."""
        return trace.signals

    def fit(self, training: TrainingSet) -> Arbiter:
        """Fit an arbiter on the cases and labels in `training`."""
        return PassThroughArbiter()

    def load(self, directory: Path) -> Arbiter:
        """Load the arbiter that `Arbiter.save` wrote to `directory`."""
        return PassThroughArbiter()

    def get_parts(self, name: str) -> dict[str, Method]:
        """Return the methods whose traces this one needs: itself under `name`, or the members of a fusion."""
        return {name: self}

    def bind_prompts(self, prompts_directory: Path) -> Self:
        """Return a copy that loads its prompts from `prompts_directory`, whichever directory its caller names."""
        bound_method = self.model_copy()
        bound_method._bound_prompts_directory = prompts_directory
        return bound_method

    def get_prompt_search_path(self, prompts_directory: Path) -> tuple[Path, ...]:
        """Return the directories to load prompts from, in order of precedence.

        Args:
            prompts_directory: The prompts/ directory of a workspace or a model. Overrides are relative to its parent.
        """
        prompts_directory = self._bound_prompts_directory or prompts_directory
        if self.prompt_overrides is None:
            return (prompts_directory,)
        return prompts_directory.parent / self.prompt_overrides.path, prompts_directory


def list_prompt_directories(method: Method) -> list[str]:
    """List the directories under prompts/ whose agents `method` calls. The list is empty if it calls no LLM."""
    return [*method.prompts, *(["knowledge"] if method.defines_with_llm else [])]
