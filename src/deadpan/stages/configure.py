"""The `configure` stage."""

from deadpan.errors import DeadpanError
from deadpan.pipeline.paths import SPENDING_JOURNAL_PATH
from deadpan.pipeline.preflight import run_preflight_checks
from deadpan.pipeline.specs import build_all_specs, build_stage_spec, get_spec_path, serialise_spec
from deadpan.settings import load_settings


def write_specs(check_llm: bool = True) -> None:
    """Validate params.yaml, write the spec of every stage, and reset the budget.

    Args:
        check_llm: Whether to check the API key, prices and server of each method that will send requests.
    """
    settings = load_settings()
    for name in [*settings.by_method, *settings.variants]:  # Also validate those that `methods` does not list.
        settings.build_method(name)
    for path, spec in build_all_specs(settings).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(serialise_spec(spec))
    SPENDING_JOURNAL_PATH.unlink(missing_ok=True)  # run.max_cost_usd applies to one `dvc repro`, which starts here.
    if check_llm:
        run_preflight_checks(settings)


def check_spec_is_current(stage: str, *arguments: str) -> None:
    """Raise `DeadpanError` if the stage's settings, files or code have changed since `configure` ran.

    DVC would record the result under the outdated spec, and restore it whenever that spec came back.

    Args:
        stage: The stage's name without its arguments, such as `score`.
        arguments: Its dataset and method, if it has them.
    """
    spec_path = get_spec_path(stage, *arguments)
    current_spec = serialise_spec(build_stage_spec(load_settings(), stage, *arguments))
    if not spec_path.exists() or spec_path.read_text() != current_spec:
        raise DeadpanError("Settings or files have changed since `configure` ran. Run `dvc repro`.")
