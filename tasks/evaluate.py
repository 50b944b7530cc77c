from deadpan.stages.evaluate import evaluate_methods
from tasks import declare_task
from tasks.output_cache import store_outputs


@declare_task("evaluate")
def evaluate() -> None:
    """Compute the metrics, and write the results report."""
    store_outputs()
    evaluate_methods()
