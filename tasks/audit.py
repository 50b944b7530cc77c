from deadpan.stages.audit import audit_traces
from tasks import declare_task


@declare_task("audit")
def audit() -> None:
    """Check the LLM's answers for degenerate values."""
    audit_traces()
