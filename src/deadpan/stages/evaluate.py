"""The `evaluate` stage."""

import gc

from deadpan.evaluation.agreement import load_agreements
from deadpan.evaluation.report import format_headlines, write_report
from deadpan.evaluation.results import DatasetResults, load_dataset_info
from deadpan.pipeline.paths import REPORTS_DIRECTORY
from deadpan.settings import load_settings


def evaluate_methods() -> None:
    """Compute the metrics of every method on every dataset, and write the results report."""
    gc.set_threshold(1_000_000)  # Every trace stays alive until the end, so frequent collections only cost time.
    settings = load_settings()
    tested_datasets = [dataset for dataset in settings.datasets if "test" in load_dataset_info(dataset).kept]
    all_results = [DatasetResults.load(dataset, settings) for dataset in tested_datasets]
    agreements = load_agreements(settings)
    write_report(all_results, REPORTS_DIRECTORY, agreements, settings)
    for results in all_results:
        print("", *format_headlines(results), sep="\n")
    for agreement in agreements:
        print("", agreement.format_headline(), *(f"  {caveat}" for caveat in agreement.list_caveats()), sep="\n")
    print(f"\nThe report is {REPORTS_DIRECTORY / 'index.html'}\n")
