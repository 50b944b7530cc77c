"""The `audit` stage."""

from deadpan.errors import DeadpanError
from deadpan.pipeline.paths import REPORTS_DIRECTORY, list_experiments
from deadpan.pipeline.traces import read_traces
from deadpan.quality.report import QualityReport
from deadpan.settings import load_settings


def audit_traces() -> None:
    """Write the report on the traces of every LLM method, and raise `DeadpanError` if a check fails."""
    trace_directories = {
        f"{experiment.dataset}, {name}": experiment.get_output_directory("traces", name)
        for experiment in list_experiments(load_settings())
        for name, part in experiment.parts.items()
        if part.uses_llm
    }
    notes = [] if trace_directories else ["No method uses an LLM, so there is nothing to check."]
    report = QualityReport(title="Traces", notes=notes)
    for title, directory in trace_directories.items():
        from deadpan.quality.traces import check_traces  # Great Expectations takes seconds to import.

        report.checks += check_traces(title, read_traces(directory))
    report_directory = REPORTS_DIRECTORY / "audit"
    report.write(report_directory)
    for line in report.format_lines():
        print(line)
    if not report.passed:
        raise DeadpanError(f"The traces failed their check, as listed above. See {report_directory / 'index.html'}.")
