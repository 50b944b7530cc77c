from deadpan.errors import DeadpanError
from deadpan.jobs.runtime import run_module
from tasks import declare_task


@declare_task("pull", retry_on=(DeadpanError,), retry_delays=(2, 10))
def pull() -> None:
    """Merge the team's cached answers from the DVC remote."""
    run_module("deadpan", "cache", "pull")
