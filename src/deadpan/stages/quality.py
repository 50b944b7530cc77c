"""The `quality` stage."""

from itertools import chain
from pathlib import Path

from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.example import Row, SourceRow
from deadpan.data.records import read_records
from deadpan.errors import DeadpanError
from deadpan.pipeline.paths import REPORTS_DIRECTORY, get_rows_path, get_unlabelled_rows_path
from deadpan.pipeline.requirements import get_dataset_requirements
from deadpan.quality.rows import check_rows
from deadpan.settings import load_settings


def check_dataset(dataset: str) -> None:
    """Write the quality report of `dataset`, and raise `DeadpanError` if a check fails."""
    settings = load_settings()
    rows_path = get_rows_path(dataset)
    [dataset_info] = read_records(rows_path.with_name("about.json"), DatasetInfo)
    report = check_rows(
        chain(read_records(rows_path, Row), read_records(get_unlabelled_rows_path(dataset), SourceRow)),
        dataset_info,
        settings.quality.acknowledge.get(dataset, []),
        ingested=True,
        **get_dataset_requirements(settings),
    )
    report_directory = REPORTS_DIRECTORY / "quality" / dataset
    report.write(report_directory)
    for line in report.format_lines():
        print(line)
    if not report.passed:
        raise DeadpanError(
            f"{dataset} failed its quality check, as listed above. See {report_directory / 'index.html'}."
        )
    # Later stages depend on this constant file and not on the report, which can change while the rows do not.
    marker_path = Path("data/passed", dataset)
    marker_path.parent.mkdir(parents=True, exist_ok=True)
    marker_path.write_text("passed\n")
