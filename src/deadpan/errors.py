"""The exceptions that deadpan raises."""


class DeadpanError(Exception):
    """Stops the run. The message names the cause and the remedy, and is shown without a traceback."""


class DownloadError(DeadpanError):
    """A download failed for a reason that may be transient, so the task that needs it is retried."""


class Failure(Exception):
    """Fails one row. The message becomes that row's `error`, and the row gets no score."""
