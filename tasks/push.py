from deadpan.errors import DeadpanError
from deadpan.jobs.runtime import run_module
from tasks import declare_task


@declare_task("push", retry_on=(DeadpanError,), retry_delays=(2, 10))
def push() -> None:
    """Upload the new shareable answers to the DVC remote."""
    run_module("deadpan", "cache", "push")
