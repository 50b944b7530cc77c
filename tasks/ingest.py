from deadpan.errors import DownloadError
from deadpan.stages.ingest import ingest_dataset
from tasks import declare_task


@declare_task("ingest", retry_on=(DownloadError,), retry_delays=(2, 10))
def ingest(dataset: str) -> None:
    """Download or read a dataset, and split it."""
    ingest_dataset(dataset)
