"""Write metrics.json, the exported tables and charts, and the page that shows them all."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from deadpan.evaluation.agreement import Agreement
from deadpan.evaluation.charts import render_chart
from deadpan.evaluation.exports import export_predictions, export_table
from deadpan.evaluation.figures import Figure, Table, format_value
from deadpan.evaluation.results import DatasetResults, load_dataset_info
from deadpan.evaluation.row_listing import build_chunks
from deadpan.evaluation.sections import SECTIONS, comparison, transfer
from deadpan.evaluation.summary import format_overall_headline, list_caveats
from deadpan.settings import Settings

PRIVATE_DIRECTORY = "rows"  # the outputs that quote the rows, which DVC never pushes
UNLABELLED_HEADLINE = "There are no labelled test rows, so accuracy is not measured."


@dataclass(frozen=True)
class Exporter:
    """Write figures to files and prepare them for the page.

    Args:
        output_directory: The directory of the report.
        method_names: The listed methods, whose order decides their colours.
        include_text: Whether tables that quote the rows are kept.
    """

    output_directory: Path
    method_names: Sequence[str]
    include_text: bool

    def export_figures(self, figures: Iterable[Figure], dataset: str = "") -> list[tuple[Figure, Markup | None]]:
        """Export the non-empty figures, and return each with its inline SVG, which is None for a table."""
        exported: list[tuple[Figure, Markup | None]] = []
        for figure in figures:
            if figure.is_empty:
                continue
            if not isinstance(figure, Table):
                exported.append((figure, self.export_chart(figure, dataset)))
            elif self.include_text or not figure.quotes_rows:
                subdirectory = PRIVATE_DIRECTORY if figure.quotes_rows else "tables"
                export_table(figure, self.output_directory / subdirectory / dataset)
                exported.append((figure, None))
        return exported

    def export_chart(self, chart: Figure, dataset: str) -> Markup:
        """Write a chart as SVG and PDF, and return its inline SVG."""
        rendered = render_chart(chart, self.method_names, salt=f"{dataset}/{chart.slug}")
        # `dvc plots` cannot show a PDF, so those files are kept out of the plots directory.
        for subdirectory, suffix, content in ("plots", "svg", rendered.svg.encode()), ("tables", "pdf", rendered.pdf):
            path = self.output_directory / subdirectory / dataset / f"{chart.slug}.{suffix}"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return Markup(rendered.get_inline_svg())


def write_report(
    datasets: Sequence[DatasetResults],
    output_directory: Path,
    agreements: Sequence[Agreement] = (),
    settings: Settings | None = None,
) -> None:
    """Write every output of the evaluate stage.

    Args:
        datasets: The results of each listed dataset that has labelled test rows.
        output_directory: Receives index.html, metrics.json and the directories tables, plots and rows.
        agreements: The agreement of each distilled model with its teacher.
        settings: The workspace's settings. They are required if `datasets` is empty.
    """
    settings = settings or datasets[0].settings
    for subdirectory in ("tables", "plots", PRIVATE_DIRECTORY):  # DVC requires each, even if it stays empty.
        (output_directory / subdirectory).mkdir(parents=True, exist_ok=True)
    include_text = settings.report.rows
    exporter = Exporter(output_directory, settings.methods, include_text)
    transfer_figures = transfer.build_figures(datasets) if datasets else {}
    chapters = []
    for dataset_results in datasets:
        sections = {title: build_figures(dataset_results) for title, build_figures in SECTIONS.items()}
        sections["Transfer"] = transfer_figures[dataset_results.dataset]
        exported = {
            title: exporter.export_figures(figures, dataset_results.dataset) for title, figures in sections.items()
        }
        chapters.append(
            {
                "results": dataset_results,
                "caveats": list_caveats(dataset_results),
                "sections": {title: figures for title, figures in exported.items() if figures},
            }
        )

    metrics: dict[str, dict[str, dict[str, Any]]] = {
        dataset_results.dataset: {result.name: dict(result.metrics) for result in dataset_results.results}
        for dataset_results in datasets
    }
    for agreement in agreements:
        metrics.setdefault(agreement.dataset, {}).setdefault(agreement.name, {})["model_labelled"] = agreement.metrics
    (output_directory / "metrics.json").write_text(json.dumps(metrics, indent=1) + "\n")
    private_directory = output_directory / PRIVATE_DIRECTORY
    if datasets:
        export_predictions(datasets, private_directory / "predictions.csv", include_text)

    environment = Environment(
        loader=PackageLoader("deadpan.evaluation"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["format_value"] = format_value
    page = environment.get_template("report.html.jinja").stream(
        headline=format_overall_headline(datasets) if datasets else UNLABELLED_HEADLINE,
        overview=exporter.export_figures(comparison.build_overview(datasets)) if datasets else [],
        agreements=[
            (agreement, exporter.export_figures(agreement.build_figures(), agreement.dataset))
            for agreement in agreements
        ],
        include_text=include_text,
        chapters=chapters,
        method_names=settings.methods,
        private_datasets=[dataset for dataset in settings.datasets if not load_dataset_info(dataset).shared],
        chunks=build_chunks(datasets, private_directory) if include_text else {},
    )
    page.dump(str(output_directory / "index.html"), encoding="utf-8")


def format_headlines(dataset_results: DatasetResults) -> Iterator[str]:
    """Yield the lines that the evaluate stage prints for one dataset."""
    ranking = dataset_results.ranking
    yield f"{dataset_results.dataset}, {len(dataset_results.rows):,} test rows: {ranking.format_headline()}"
    name_width = max(len(result.name) for result in ranking.results)
    for result in ranking.results:
        metrics = {name: format_value(value) or "none" for name, value in result.metrics.items()}
        yield (
            f"  {result.name:{name_width}}  macro-F1 {metrics['macro_f1']} {format_value(result.intervals['macro_f1'])}"
            f"  accuracy {metrics['accuracy']}  PR AUC {metrics['pr_auc']}"
        )
    for caveat in list_caveats(dataset_results):
        yield f"  {caveat}"
