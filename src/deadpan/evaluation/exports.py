"""Write tables as CSV and LaTeX, and the predictions of all methods as one flat table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from deadpan.data.tables.writers import open_table_writer
from deadpan.evaluation.figures import Table, format_value
from deadpan.evaluation.results import DatasetResults

LATEX_ESCAPES = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # after a line break, these would be read as its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " ", "\r": " "}
)


def format_latex(table: Table) -> str:
    """Format `table` as a `tabular` environment for the booktabs package."""

    def format_line(cells: list[str]) -> str:
        return " & ".join(cell.translate(LATEX_ESCAPES) for cell in cells) + r" \\"

    columns = table.columns
    alignment = "".join("l" if table.is_text_column(column) else "r" for column in columns)
    header = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", format_line(columns), r"\midrule"]
    body = [format_line([format_value(row.get(column)) for column in columns]) for row in table.rows]
    return "\n".join([*header, *body, r"\bottomrule", r"\end{tabular}", ""])


def convert_csv_cell(cell: Any) -> Any:
    """Format an interval as text, and round a float to six decimals."""
    if isinstance(cell, tuple):
        return format_value(cell)
    return round(cell, 6) if isinstance(cell, float) else cell


def export_table(table: Table, output_directory: Path) -> None:
    """Write `table` to `output_directory` as `<slug>.csv` and `<slug>.tex`."""
    output_directory.mkdir(parents=True, exist_ok=True)
    (output_directory / f"{table.slug}.tex").write_text(format_latex(table), encoding="utf-8")
    columns = table.columns
    with open_table_writer(output_directory / f"{table.slug}.csv", columns) as write_rows:
        write_rows([{column: convert_csv_cell(row.get(column)) for column in columns} for row in table.rows])


def export_predictions(datasets: Sequence[DatasetResults], path: Path, include_text: bool) -> None:
    """Write one record for each test row, with each method's probability and prediction from its first repeat.

    Args:
        datasets: The results of every dataset.
        path: The output file. The cells of a method that failed on a row are empty.
        include_text: Whether the table has a `text` column.
    """
    columns = ["dataset", "id", "text", "label"] if include_text else ["dataset", "id", "label"]
    for result in datasets[0].results:
        columns += [f"{result.name}_probability", f"{result.name}_sarcastic"]
    with open_table_writer(path, columns) as write_rows:
        for dataset_results in datasets:
            dataset = dataset_results.dataset
            records: list[dict[str, Any]] = [
                {"dataset": dataset, "id": row.example.id, "text": row.example.text, "label": int(row.label)}
                for row in dataset_results.rows
            ]
            for result in dataset_results.results:
                for record, verdict in zip(records, result.repeats[0].verdicts, strict=True):
                    if verdict.error is None:
                        record[f"{result.name}_probability"] = verdict.probability
                        record[f"{result.name}_sarcastic"] = 1 if verdict.sarcastic else 0
            write_rows(records)
