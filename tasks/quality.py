from deadpan.stages.quality import check_dataset
from tasks import declare_task


@declare_task("quality")
def quality(dataset: str) -> None:
    """Check a dataset before any paid call."""
    check_dataset(dataset)
