"""Define the findings of a quality check, and write them as HTML, JSON, Markdown and CSV."""

import re
from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from pydantic import BaseModel, Field, SkipValidation, computed_field

from deadpan.data.example import Turn
from deadpan.data.tables.writers import open_table_writer

Status = Literal["pass", "warn", "fail"]

AFFECTED_ROWS_FILE = "affected-rows.csv"
AFFECTED_ROWS_COLUMNS = ("check", "status", "group", "id", "split", "label", "text")
MAX_LISTED_IDS = 10


class QuotedRow(NamedTuple):
    """The fields of a row that a report quotes. Only the id is known of a row that the reader left out."""

    id: str
    text: str = ""
    label: bool | None = None
    split: str = ""
    context: tuple[Turn, ...] = ()


class RowGroup(NamedTuple):
    """Rows that are affected together, such as the copies of one text. The title may quote private data."""

    rows: list[QuotedRow]
    title: str = ""


class Finding(BaseModel):
    """The result of one check.

    Args:
        name: The title of the check.
        status: Whether it passed, warned or failed.
        found: The measured values. Quotes no data.
        remedy: The corrective action. Quotes no data.
        snippet: Settings or options that carry out the remedy. May quote private data.
        row_groups: The affected rows. Written only to index.html and affected-rows.csv.
    """

    name: str
    status: Status
    found: str
    remedy: str = ""
    snippet: str = ""
    row_groups: SkipValidation[list[RowGroup]] = Field(default_factory=list, exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ids(self) -> list[str]:
        """The ids of the first affected rows."""
        ids = [row.id for group in self.row_groups[:MAX_LISTED_IDS] for row in group.rows[:MAX_LISTED_IDS]]
        return ids[:MAX_LISTED_IDS]


class Shortcut(BaseModel):
    """A cue or a column that predicts the label by itself.

    Args:
        cues: A row has the shortcut if it has any of these cues.
        kind: The kind of the cues, or "column" or "annotation".
        rows: The split in which the shortcut was measured, or "all".
        balanced_accuracy: The balanced accuracy of predicting the label from the shortcut alone.
        support: The number of rows with the shortcut. For a column, the number that it predicts to be sarcastic.
        sarcastic: The number of sarcastic rows among `support`.
        strong: Whether the shortcut exceeds the thresholds for its kind.
        status: Its effect on the check.
        note: The reason for `status`.
    """

    cues: list[str]
    kind: str
    rows: str = "all"
    balanced_accuracy: float
    support: int
    sarcastic: int
    strong: bool
    status: Literal["fail", "warn", "acknowledged", "removed"] = "warn"
    note: str = ""

    @property
    def is_prominent(self) -> bool:
        """Whether summaries name the shortcut. An annotation never fails the check, but is always named."""
        return self.strong or self.kind == "annotation"

    def __str__(self) -> str:
        cues = " or ".join(map(repr, self.cues))
        measures = f"balanced accuracy {self.balanced_accuracy:.3f}, support {self.support:,}, in {self.rows} rows"
        return f"{cues} ({measures}). {self.note}".strip()


class QualityReport(BaseModel):
    """All findings about one dataset or one set of traces.

    Args:
        version: The format version of summary.json.
        title: The name of the data.
        private: Whether summary.md must quote nothing from the data.
        notes: Remarks about the data, which may quote it.
        rows: The number of checked rows.
        checks: One finding for each check.
        shortcuts: The detected shortcuts, prominent ones first.
    """

    version: Literal[1] = 1
    title: str
    private: bool = False
    notes: list[str] = []
    rows: int = 0
    checks: list[Finding] = []
    shortcuts: list[Shortcut] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        """Whether no check failed."""
        return not self.get_findings("fail")

    @classmethod
    def from_read_error(cls, title: str, private: bool, message: str) -> Self:
        """Build the failed report of an unreadable file. `message` may quote a cell, so it is stored as a note."""
        finding = Finding(name="Schema", status="fail", found="The file cannot be read.", remedy="Correct the file.")
        return cls(title=title, private=private, notes=[message], checks=[finding])

    def get_findings(self, *statuses: Status) -> list[Finding]:
        """Return the findings that have one of `statuses`, in the order of `statuses`."""
        return [finding for status in statuses for finding in self.checks if finding.status == status]

    def format_lines(self) -> list[str]:
        """Format the failures, the warnings and the prominent shortcuts for a terminal."""
        lines = []
        for finding in self.get_findings("fail", "warn"):
            lines.append(f"{finding.status}: {finding.name}: {finding.found} {finding.remedy}".strip())
            lines.extend(f"    {line}" for line in finding.snippet.splitlines())
        lines.extend(
            f"  shortcut, {shortcut.status}: {shortcut}" for shortcut in self.shortcuts if shortcut.is_prominent
        )
        return lines

    def write(self, output_directory: Path) -> None:
        """Write index.html, summary.md, summary.json and affected-rows.csv to `output_directory`."""
        environment = Environment(
            loader=PackageLoader("deadpan.quality"),
            autoescape=select_autoescape(["html"]),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        environment.filters["inline_code"] = format_inline_code
        output_directory.mkdir(parents=True, exist_ok=True)
        for name in ("index.html", "summary.md"):
            content = environment.get_template(name).render(report=self, csv_name=AFFECTED_ROWS_FILE)
            (output_directory / name).write_text(content, encoding="utf-8")
        (output_directory / "summary.json").write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")
        with open_table_writer(output_directory / AFFECTED_ROWS_FILE, AFFECTED_ROWS_COLUMNS) as write_rows:
            for batch in batched(self.iterate_affected_rows(), 10_000, strict=False):
                write_rows(batch)

    def iterate_affected_rows(self) -> Iterator[dict[str, Any]]:
        """Yield the records of affected-rows.csv. The rows of one group are adjacent and share `group`."""
        for finding in self.get_findings("fail", "warn"):
            for group_number, group in enumerate(finding.row_groups, start=1):
                for row in group.rows:
                    yield {
                        "check": finding.name,
                        "status": finding.status,
                        "group": group.title or group_number,
                        "id": row.id,
                        "split": row.split,
                        "label": None if row.label is None else int(row.label),
                        "text": row.text,
                    }


def format_inline_code(text: str) -> str:
    """Format `text` as Markdown code that stays in its table cell and cannot link, mention or embed."""
    return "`" + re.sub(r"[`|\s\x00-\x1f]", " ", text) + "`"
