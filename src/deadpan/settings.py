"""Read and validate params.yaml."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PositiveInt, ValidationError, ValidationInfo, field_validator
from ruamel.yaml import YAML, YAMLError

from deadpan.data.settings import IngestSettings, SourceSettings
from deadpan.errors import DeadpanError
from deadpan.llm.settings import OPENAI_BASE_URL, LLMSettings, RunSettings
from deadpan.methods import METHODS, build_method, list_method_names
from deadpan.methods.base import Method, list_prompt_directories
from deadpan.methods.distill.base import TEACHER_REQUIREMENT
from deadpan.methods.templates import check_overrides
from deadpan.options import Options
from deadpan.quality.settings import QualitySettings
from deadpan.workspace import DEFAULTS_FILE_NAME, resolve_resource_path


def validate_name(name: str) -> str:
    """Reject a name that is unsafe in a directory name or a shell command."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", name):
        raise ValueError("a name may contain only letters, digits, _ and -")
    return name


def remove_duplicates(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))


Name = Annotated[str, AfterValidator(validate_name)]
Names = Annotated[list[Name], Field(min_length=1), AfterValidator(remove_duplicates)]


class RationaleSettings(Options):
    """How the methods' rationales are scored against a dataset's reference explanations.

    Args:
        datasets: The datasets to score. A source needs a column named `explanation`.
        methods: The methods to score. None selects those that use an LLM, since the others' reasons are templates.
        metrics: The similarity metrics.
        wordnet: Whether METEOR matches synonyms.
        encoder: The BERTScore model. With `layer`, the default is BERTScore's own for English.
        layer: The BERTScore layer.
        judge: Whether an LLM also rates each rationale, which costs one call each.
        llm: Overrides of the shared `llm` section for that judge.
    """

    datasets: list[Name] = ["mustreason"]
    methods: list[Name] | None = None
    metrics: list[Literal["rouge_l", "meteor", "bertscore"]] = ["rouge_l", "meteor", "bertscore"]
    wordnet: bool = False
    encoder: str = "FacebookAI/roberta-large"
    layer: PositiveInt = 17
    judge: bool = False
    llm: dict[str, Any] = {}


class ReportSettings(Options):
    """The `report` section.

    Args:
        rationales: The scoring of rationales.
        transfer: Pairs of a training dataset and a test dataset. None selects every pair in one language, and
            samples the rows of large ones. "all" selects every pair and every row.
        rows: Whether the page lists the test rows with their text.
    """

    rationales: RationaleSettings = RationaleSettings()
    transfer: list[tuple[Name, Name]] | Literal["all"] | None = None
    rows: bool = True


class Settings(Options):
    """The content of params.yaml. docs/reference.md describes each section."""

    datasets: Names
    methods: Names
    sources: dict[Name, SourceSettings] = {}
    variants: dict[Name, dict[str, Any]] = {}
    ingest: IngestSettings = IngestSettings()
    quality: QualitySettings = QualitySettings()
    report: ReportSettings = ReportSettings()
    # Each method validates `llm` and `search` after applying its own overrides.
    llm: dict[str, Any] = {}
    search: dict[str, Any] = {}
    by_method: dict[str, dict[str, Any]] = {}  # The sections that are named after methods.
    run: RunSettings = RunSettings()  # Declared after `llm`, which its validator reads.

    @field_validator("run")
    @classmethod
    def bind_api_key(cls, run: RunSettings, info: ValidationInfo) -> RunSettings:
        return run.bind_api_key(str(info.data.get("llm", {}).get("base_url", OPENAI_BASE_URL)))

    @field_validator("report")
    @classmethod
    def check_transfer(cls, report: ReportSettings, info: ValidationInfo) -> ReportSettings:
        for pair in report.transfer if isinstance(report.transfer, list) else ():
            listed_datasets = set(pair).intersection(info.data.get("datasets", pair))
            if len(listed_datasets) < 2:
                raise ValueError("each pair in report.transfer must name two different ones of `datasets`")
        return report

    def build_method(self, name: str) -> Method:
        """Create the method or variant `name` with all of its settings."""
        try:
            method = build_method(self.resolve_method_settings(name))
        except ValidationError as error:
            raise DeadpanError(format_validation_error(error, f"params.yaml, method {name}")) from None
        for part in (method.get_parts(name) | {name: method}).values():
            if part.prompt_overrides:
                search_path = part.get_prompt_search_path(resolve_resource_path("prompts"))
                check_overrides(list_prompt_directories(part), *search_path)
        return method

    def get_judge_llm(self) -> LLMSettings:
        """Return the settings of the LLM that rates rationales."""
        try:
            return LLMSettings.model_validate(merge_settings(self.llm, self.report.rationales.llm))
        except ValidationError as error:
            raise DeadpanError(format_validation_error(error, "params.yaml, report.rationales.llm")) from None

    def resolve_method_settings(self, name: str, outer_settings: dict[str, Any] | None = None) -> dict[str, Any]:
        """Merge the shared `llm` and `search`, the method's section and the variant, in increasing precedence.

        Args:
            name: The method or variant.
            outer_settings: The enclosing fusion's or distill's settings, whose `llm` and `search` replace the shared.
        """
        variant = self.variants.get(name, {})
        method_name = str(variant.get("method", name))
        parent_settings = outer_settings or {"llm": self.llm, "search": self.search}
        settings = {"method": method_name, "llm": parent_settings["llm"], "search": parent_settings["search"]}
        settings = merge_settings(settings, self.by_method.get(method_name, {}))
        settings = merge_settings(settings, variant)
        if outer_settings and outer_settings["method"] == "distill" and method_name in ("fusion", "distill"):
            raise DeadpanError(f"params.yaml: {name} needs training. {TEACHER_REQUIREMENT}.")
        if method_name == "distill":
            if outer_settings:
                raise DeadpanError(f"params.yaml: {name} cannot be a member of a fusion. Add its model with `saved`.")
            teacher_name = settings.get("teacher", "interpret")
            if not isinstance(teacher_name, str):
                raise DeadpanError(f"params.yaml, method {name}: {TEACHER_REQUIREMENT}.")
            settings |= {"teacher_name": teacher_name, "teacher": self.resolve_method_settings(teacher_name, settings)}
        if method_name == "fusion":
            members = settings.get("members", ["local", "wmsar"])
            if outer_settings or not isinstance(members, list):
                raise DeadpanError(f"params.yaml, method {name}: `members` must list methods other than fusions.")
            settings["members"] = {
                member: self.resolve_method_settings(member, settings) for member in map(str, members)
            }
        return settings


def merge_settings(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Return `base` updated with `overrides`, merging nested dictionaries recursively."""
    merged = dict(base)
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = merge_settings(base[key], value)
        else:
            merged[key] = value
    return merged


def load_settings(path: Path | None = None) -> Settings:
    """Load `path`. The default is the current workspace's params.yaml or, outside a workspace, the bundled one."""
    path = path or resolve_resource_path("params.yaml")
    sections = read_sections(path)
    defaults_path = path.with_name(DEFAULTS_FILE_NAME)
    sources = sections.get("sources")
    if defaults_path.exists() and isinstance(sources, dict):
        source_defaults = read_sections(defaults_path).get("sources", {})
        merged_sources = merge_settings(source_defaults, sources)
        sections["sources"] = {name: merged_sources[name] for name in sources}
    other_keys = sections.keys() - Settings.model_fields.keys()
    # Listing the installed methods reads the metadata of every package, so it is done only when necessary.
    method_names = METHODS if other_keys <= METHODS.keys() else list_method_names()
    by_method = {name: sections.pop(name) for name in method_names if name in other_keys}
    try:
        return Settings.model_validate(sections | {"by_method": by_method})
    except ValidationError as error:
        raise DeadpanError(format_validation_error(error, "params.yaml")) from None


def read_sections(path: Path) -> dict[str, Any]:
    """Read the top-level sections of the YAML file at `path`, omitting empty ones."""
    try:
        document = YAML(typ="safe").load(path.read_bytes())  # DVC uses the same parser.
    except YAMLError as error:
        raise DeadpanError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(document, dict):
        raise DeadpanError(f"{path} must hold settings such as `datasets: [sample]` and `methods: [local]`.")
    return {key: value for key, value in document.items() if value is not None}


def format_validation_error(error: ValidationError, location: str) -> str:
    """Format one line for each problem. Values are omitted, because one may be a misplaced API key."""
    lines = []
    for problem in error.errors():
        setting = ".".join(str(key) for key in problem["loc"] if key != "by_method")
        if problem["type"] == "extra_forbidden":
            matches = get_close_matches(str(problem["loc"][-1]), {*METHODS, "prompts", *list_setting_names()}, n=1)
            remedy = f"Did you mean {matches[0]!r}?" if matches else "docs/reference.md lists the settings."
            lines.append(f"{location}: unknown setting {setting!r}. {remedy}")
        else:
            message = problem["msg"].removeprefix("Value error, ")
            lines.append(": ".join(filter(None, (location, setting, message))))
    return "\n".join(lines)


def list_setting_names(options_class: type[Options] = Options) -> set[str]:
    """Collect the field names of `options_class` and all of its subclasses."""
    return set(options_class.model_fields).union(*map(list_setting_names, options_class.__subclasses__()))
