"""Build each stage's spec: a JSON file with the settings, file hashes and code hashes that its result depends on.

DVC cannot select a method's own parameters or files inside a matrix, so each stage depends on its spec instead.
"""

import json
from pathlib import Path
from typing import Any

from deadpan.data.datasets import get_dataset_inputs
from deadpan.hashing import get_module_path, hash_code, hash_files, list_files
from deadpan.llm.cache.revisions import get_revision
from deadpan.methods.base import Method, list_prompt_directories
from deadpan.methods.distill.base import DistillingMethod
from deadpan.methods.templates import find_templates
from deadpan.pipeline.paths import PROMPTS_DIRECTORY, SPECS_DIRECTORY, Experiment
from deadpan.pipeline.requirements import get_dataset_requirements, list_methods_needing_labels, list_required_columns
from deadpan.settings import Settings
from deadpan.workspace import PACKAGE_DIRECTORY

type Spec = dict[str, Any]

DATASET_STAGES = ("ingest", "quality")
RETRIEVAL_STAGES = ("keywords", "retrieve")
SCORING_STAGES = (*RETRIEVAL_STAGES, "score")
EXPERIMENT_STAGES = (*SCORING_STAGES, "features", "train")
REPORT_STAGES = ("audit", "evaluate")
LLM_PACKAGE_DIRECTORY = PACKAGE_DIRECTORY / "llm"


def get_spec_path(stage: str, *arguments: str) -> Path:
    """Return the spec file of `stage`, whose `arguments` are its dataset and method, if it has them."""
    return SPECS_DIRECTORY.joinpath(*arguments, f"{stage}.json")


def serialise_spec(spec: Spec) -> str:
    """Return the content of a spec file. Equal specs give equal text."""
    return json.dumps(spec, indent=1, sort_keys=True) + "\n"


def build_all_specs(settings: Settings) -> dict[Path, Spec]:
    """Map the spec file of every stage to its content, in an order in which the stages can run."""
    invocations: list[tuple[str, ...]] = [(stage, dataset) for dataset in settings.datasets for stage in DATASET_STAGES]
    for dataset in settings.datasets:
        invocations += [(stage, dataset, name) for name in settings.methods for stage in EXPERIMENT_STAGES]
    invocations += [(stage,) for stage in REPORT_STAGES]
    return {get_spec_path(*invocation): build_stage_spec(settings, *invocation) for invocation in invocations}


def build_stage_spec(settings: Settings, stage: str, *arguments: str) -> Spec:
    """Build the spec of `stage`, whose `arguments` are its dataset and method, if it has them."""
    spec: Spec
    match stage:
        case "ingest":
            inputs = get_dataset_inputs(
                arguments[0], settings.sources, settings.ingest, list_required_columns(settings)
            )
            spec = {"settings": inputs.settings, "files": hash_files(inputs.files)}
            method_names = list_methods_needing_labels(settings)
            if method_names != settings.methods:
                spec["unlabelled"] = {"needs_test_rows": bool(method_names)}
        case "quality":
            spec = {
                "acknowledged": settings.quality.acknowledge.get(arguments[0], []),
                "needs": get_dataset_requirements(settings),
                "files": hash_package_data("quality"),
            }
        case "audit":
            spec = {
                "settings": settings.model_dump(include={"datasets", "methods"}),
                "files": hash_package_data("quality"),
            }
        case "evaluate":
            return build_evaluation_spec(settings)
        case _:
            return build_experiment_spec(stage, Experiment.from_settings(settings, *arguments))
    return spec | {"code": hash_stage_code(stage, sends_requests=False)}


def build_evaluation_spec(settings: Settings) -> Spec:
    """Build the spec of the `evaluate` stage."""
    uses_judge = settings.report.rationales.judge
    spec: Spec = {
        "code": hash_stage_code("evaluate", sends_requests=uses_judge),
        "settings": settings.model_dump(mode="json", include={"datasets", "methods", "report"}),
        "files": hash_package_data("evaluation"),
    }
    if uses_judge:
        spec["judge"] = {
            "llm": settings.get_judge_llm().model_dump(mode="json"),
            "files": hash_files(find_templates(["judge"], [PROMPTS_DIRECTORY]).values()),
            "answers": [get_revision(dataset, name) for dataset in settings.datasets for name in settings.methods],
        }
    return spec


def build_experiment_spec(stage: str, experiment: Experiment) -> Spec:
    """Build the spec of a stage that runs once for each dataset and method."""
    sends_requests = False
    part_specs = {}
    for name, part in experiment.parts.items():
        part_specs[name] = build_part_spec(stage, part, experiment.dataset)
        if is_requesting_stage(stage, part):
            sends_requests = True
            # The revision changes when `retry`, `cache pull` or `cache forget` replaces cached answers.
            if revision := get_revision(experiment.dataset, name):
                part_specs[name]["answers"] = revision
    spec = {
        "code": hash_stage_code(stage, sends_requests),
        "parts": part_specs,
        "trained": experiment.method.needs_training,
    }
    if stage == "train":
        spec["settings"] = experiment.method.model_dump(mode="json", exclude={"llm", "search", "members"})
        spec["method_code"] = hash_method_code(experiment.method)
    if isinstance(experiment.method, DistillingMethod) and stage in ("keywords", "train"):
        spec["selection"] = {
            "rows": experiment.method.rows,
            "files": hash_files(experiment.method.bundled_files, base=PACKAGE_DIRECTORY),
            "code": hash_method_code(experiment.method),
        }
    return spec


def is_requesting_stage(stage: str, method: Method) -> bool:
    """Return whether `stage` goes through the call cache for `method`."""
    if stage in RETRIEVAL_STAGES:
        return method.keywords is not None
    return stage == "score" and method.uses_llm


def build_part_spec(stage: str, method: Method, dataset: str) -> Spec:
    """Describe only what `stage` reads of `method`. For example, a new arbiter does not invalidate the traces."""
    if stage in RETRIEVAL_STAGES and not method.keywords:
        return {}
    unused_settings = set()
    if stage != "train":
        unused_settings.add("arbiter")
    if not list_prompt_directories(method):
        unused_settings.add("llm")
    if not method.uses_search:
        unused_settings.add("search")
    return {
        "settings": method.model_dump(mode="json", exclude=unused_settings),
        "files": hash_files(list_input_files(stage, method, dataset))
        | hash_files(method.bundled_files, base=PACKAGE_DIRECTORY),
        "code": hash_method_code(method),
    }


def list_input_files(stage: str, method: Method, dataset: str) -> list[Path]:
    """List the prompts, documents and local pretrained models that `stage` reads. `train` copies or reads them all."""
    if stage == "features":
        return []
    prompt_directories = list_prompt_directories(method)
    if stage in RETRIEVAL_STAGES:
        prompt_directories = [name for name in prompt_directories if name not in method.prompts]
    elif stage == "score":
        prompt_directories = list(method.prompts)
    paths = list(find_templates(prompt_directories, method.get_prompt_search_path(PROMPTS_DIRECTORY)).values())
    paths += [file.path for file in method.list_local_files(dataset) if stage in (file.stage, "train")]
    if stage != "retrieve":
        paths += [Path(name) for name in method.model_names if Path(name).is_dir()]
    return paths


def hash_stage_code(stage: str, sends_requests: bool) -> str:
    """Hash the task of `stage` and its imports. The LLM client counts only if the stage `sends_requests`."""
    return hash_code(Path("tasks", f"{stage}.py"), () if sends_requests else (LLM_PACKAGE_DIRECTORY,))


def hash_method_code(method: Method) -> str:
    """Hash the module of `method` and its imports. Where the LLM client matters, the stage's own hash covers it."""
    return hash_code(get_module_path(type(method).__module__), (LLM_PACKAGE_DIRECTORY,))


def hash_package_data(package_name: str) -> dict[str, str]:
    """Hash the templates, styles and tables in a subpackage of deadpan."""
    data_paths = [path for path in list_files(PACKAGE_DIRECTORY / package_name) if path.suffix != ".py"]
    return hash_files(data_paths, base=PACKAGE_DIRECTORY)
