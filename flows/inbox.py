"""Score each new or changed file in a directory once."""

from collections.abc import Callable
from typing import Any

from prefect import flow, get_run_logger
from prefect.artifacts import create_table_artifact

from deadpan.jobs.inbox import score_pending_files
from deadpan.jobs.runtime import acquire_flow_lock
from tasks import TaskDeclaration, redact_exceptions


def create_file_task(function: Callable[..., Any]) -> Callable[..., Any]:
    return TaskDeclaration(function, "score-file", "Score one file of the inbox.").create_prefect_task()


@flow(name="score-inbox", persist_result=False)
def score_inbox(
    inbox: str = "inbox",
    outbox: str = "outbox",
    model: str | None = None,
    text_column: str | None = None,
    settle_seconds: float = 30,
    file_options: dict[str, Any] | None = None,
) -> int:
    """Score the pending files and return their number. Prefect receives counts and means, never names or text.

    Args:
        inbox: The directory to watch.
        outbox: The directory for the results.
        model: A model directory, or None for the general model.
        text_column: The column to score, if it cannot be detected.
        settle_seconds: How long a file must remain unchanged before it is read.
        file_options: Further options of `python -m flows inbox`, such as `encoding`.
    """
    with acquire_flow_lock("inbox"), redact_exceptions():
        summary = score_pending_files(
            create_file_task, inbox, outbox, model, settle_seconds, text_column=text_column, **(file_options or {})
        )
    logger = get_run_logger()
    if summary.scored_count or summary.rejected_count:
        logger.info("Files scored: %d. Rejected: %d.", summary.scored_count, summary.rejected_count)
    if summary.drift_table:
        create_table_artifact(summary.drift_table, key="drift")
    for drift in summary.drift_table:
        if drift["drifted"]:
            logger.warning("The mean of %(signal)s has drifted from %(before).3f to %(now).3f.", drift)
    return summary.scored_count
