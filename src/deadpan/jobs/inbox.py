"""Score the new and changed files of an inbox directory."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from deadpan.inference.detector import Detector
from deadpan.inference.inbox import Inbox
from deadpan.inference.monitoring import VerdictStatistics


class InboxSummary(NamedTuple):
    """The outcome of one pass over an inbox. It contains no file name and no text.

    Args:
        scored_count: The number of files that were scored.
        rejected_count: The number of files that were unreadable or had too many failed rows.
        drift_table: For each signal: `signal`, its mean `before` and `now`, `z`, and whether it has `drifted`.
    """

    scored_count: int
    rejected_count: int
    drift_table: list[dict[str, Any]]


def score_pending_files(
    wrap_file_step: Callable[[Callable[..., Any]], Callable[..., Any]],
    inbox: str,
    outbox: str,
    model: str | None,
    settle_seconds: float,
    raw: bool = False,
    language: str | None = None,
    **file_options: Any,
) -> InboxSummary:
    """Score each pending file once.

    Args:
        wrap_file_step: Decorates the function that scores one file, for example as a Prefect task.
        inbox: The directory to watch.
        outbox: The directory for the results.
        model: A model directory, or None for the general model.
        settle_seconds: How long a file must remain unchanged before it is read.
        raw: Whether to keep markup, quoted replies and signatures.
        language: The language of every text, or None to identify it.
        file_options: Keyword arguments of `InputFile`.
    """
    watched_inbox = Inbox(Path(inbox), Path(outbox), settle_seconds, file_options)
    pending_paths = watched_inbox.list_pending_files()
    if not pending_paths:
        return InboxSummary(0, 0, [])
    detector = Detector.load(model, raw=raw, language=language)
    previous_statistics = watched_inbox.load_previous_statistics(detector)
    current_statistics = VerdictStatistics()
    score_file = wrap_file_step(watched_inbox.score_file)
    scored_count = 0
    for path in pending_paths:
        file_statistics = score_file(path, detector)
        if file_statistics is not None:
            current_statistics.add_moments(file_statistics.signals)
            scored_count += 1
    drift_table = [drift._asdict() for drift in current_statistics.measure_drift(previous_statistics)]
    return InboxSummary(scored_count, len(pending_paths) - scored_count, drift_table)
