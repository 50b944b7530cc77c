from deadpan.stages.score import score_dataset
from tasks import declare_task


@declare_task("score")
def score(dataset: str, method: str) -> None:
    """Analyse each row without its label. The LLM client retries each request itself."""
    score_dataset(dataset, method)
