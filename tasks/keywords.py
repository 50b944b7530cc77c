from deadpan.stages.keywords import extract_keywords
from tasks import declare_task


@declare_task("keywords")
def keywords(dataset: str, method: str) -> None:
    """Find the words of each row that need a definition."""
    extract_keywords(dataset, method)
