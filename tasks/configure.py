from deadpan.stages.configure import write_specs
from tasks import declare_task
from tasks.output_cache import store_outputs


@declare_task("configure")
def configure(*flags: str) -> None:
    """Validate params.yaml, and record the settings, prompts and code of each stage."""
    write_specs(check_llm="--no-llm-check" not in flags)
    store_outputs()  # The stages that follow may replace outputs of a run that did not reach `evaluate`.
