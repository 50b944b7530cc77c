from deadpan.stages.retrieve import retrieve_definitions
from tasks import declare_task


@declare_task("retrieve")
def retrieve(dataset: str, method: str) -> None:
    """Retrieve a definition for each row's keywords."""
    retrieve_definitions(dataset, method)
