"""Decide which shortcuts fail the quality check, and list the rows that have them."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import compress

from deadpan.data.example import Row
from deadpan.quality.cues import WILDCARD_PREFIXES, extract_cues
from deadpan.quality.report import Finding, QuotedRow, RowGroup, Shortcut
from deadpan.quality.shortcuts import ShortcutScanner

MAX_WEAK_SHORTCUTS = 30


class ShortcutCheck:
    """Scan the training rows and the test rows separately, and report each shortcut once.

    Args:
        known_shortcuts: The cues that the dataset declares, each with the reason for keeping it.
        acknowledged: The cues and column names that the user accepts.
        ingested: Whether the rows come from the ingest stage, which collapses whitespace.
    """

    def __init__(self, known_shortcuts: Mapping[str, str], acknowledged: Iterable[str], ingested: bool) -> None:
        self.acknowledged = list(acknowledged)
        self.acceptance_notes = dict(known_shortcuts)
        for cue in map(str.casefold, self.acknowledged):
            self.acceptance_notes |= dict.fromkeys((cue, f"column {cue}"), "Acknowledged.")
        self.ingested = ingested
        self.dataset = ""
        self.scanners: dict[str, ShortcutScanner] = defaultdict(lambda: ShortcutScanner(self.acceptance_notes))
        self.rows: dict[str, list[QuotedRow]] = defaultdict(list)

    def add_row(self, row: Row, quoted_row: QuotedRow) -> None:
        """Scan `row`, and keep `quoted_row` for the list of affected rows."""
        split = "test" if row.split == "test" else "train"
        self.scanners[split].add_row(row)
        self.rows[split].append(quoted_row)
        self.dataset = row.example.dataset

    def run(self) -> tuple[Finding, list[Shortcut]]:
        """Return the check's finding and the shortcuts, prominent ones first."""
        shortcuts = self.merge_splits()
        for shortcut in shortcuts:
            self.assign_status(shortcut)
        shortcuts.sort(key=lambda shortcut: (not shortcut.is_prominent, -shortcut.balanced_accuracy, shortcut.cues))
        prominent = [shortcut for shortcut in shortcuts if shortcut.is_prominent]
        unremoved = [shortcut for shortcut in prominent if shortcut.status != "removed"]
        failing_cues = list(
            dict.fromkeys(cue for shortcut in prominent if shortcut.status == "fail" for cue in shortcut.cues)
        )
        cue_count = len({cue for shortcut in prominent for cue in shortcut.cues})
        finding = Finding(
            name="Shortcuts",
            status="warn" if unremoved else "pass",
            found=f"Cues that reveal the label: {cue_count}. Failing the check: {len(failing_cues)}.",
            row_groups=self.group_rows(sorted(unremoved, key=lambda shortcut: shortcut.status != "fail")),
        )
        if failing_cues:
            finding.status = "fail"
            finding.remedy = (
                "A model would learn these cues instead of sarcasm. Remove them from the data or, "
                "if real input has them too, acknowledge them."
            )
            finding.snippet = self.format_acknowledgement(failing_cues)
        return finding, shortcuts[: len(prominent) + MAX_WEAK_SHORTCUTS]

    def merge_splits(self) -> list[Shortcut]:
        """Return the shortcuts of both splits. One that is prominent in both becomes one entry, with pooled counts."""
        shortcuts: dict[tuple[frozenset[str], bool], Shortcut] = {}
        for split, scanner in self.scanners.items():
            for shortcut in scanner.find_shortcuts():
                shortcut.rows = split if len(self.scanners) > 1 else "all"
                first = shortcuts.setdefault((frozenset(shortcut.cues), shortcut.is_prominent), shortcut)
                if first is shortcut:
                    continue
                first.rows = "all"
                first.support += shortcut.support
                first.sarcastic += shortcut.sarcastic
                sincere_size, sarcastic_size = self.get_class_sizes()
                difference = first.sarcastic / sarcastic_size - (first.support - first.sarcastic) / sincere_size
                first.balanced_accuracy = round(0.5 + abs(difference) / 2, 4)
        return list(shortcuts.values())

    def get_class_sizes(self) -> list[int]:
        """Return the numbers of sincere and of sarcastic rows in both splits."""
        return [sum(scanner.class_sizes[label] for scanner in self.scanners.values()) for label in (False, True)]

    def assign_status(self, shortcut: Shortcut) -> None:
        """Set the `status` and `note` of `shortcut`."""
        if shortcut.cues[0] in self.acceptance_notes:
            shortcut.status = "acknowledged"
            shortcut.note = self.acceptance_notes[shortcut.cues[0]]
        elif shortcut.kind == "whitespace" and self.ingested:
            shortcut.status = "removed"
            shortcut.note = "Ingest collapses whitespace, so no method sees it."
        elif shortcut.kind == "annotation":
            shortcut.note = "Filled in for one class only, so it describes the label. Give it to no model."
        else:
            shortcut.status = "fail" if shortcut.strong else "warn"
            if shortcut.kind == "whitespace":
                shortcut.note = "deadpan's ingest removes it, but other tools would learn it."

    def group_rows(self, shortcuts: list[Shortcut]) -> list[RowGroup]:
        """Return one group for each cue of `shortcuts`: the rows that have it, or that its column calls sarcastic."""
        rows_by_cue: dict[str, list[QuotedRow]] = {cue: [] for shortcut in shortcuts for cue in shortcut.cues}
        column_cues = {shortcut.cues[0] for shortcut in shortcuts if shortcut.kind in ("column", "annotation")}
        text_cues = rows_by_cue.keys() - column_cues
        wildcards = {wildcard: prefix for wildcard, prefix in WILDCARD_PREFIXES.items() if wildcard in text_cues}
        for split, rows in self.rows.items():
            for cue in column_cues:
                rows_by_cue[cue].extend(compress(rows, self.scanners[split].column_predictions.get(cue, ())))
            for row in rows if text_cues else ():
                cues = extract_cues(row.text, row.context)
                prefixes = {cue[0] for cue in cues if len(cue) > 1 and " " not in cue} if wildcards else ()
                cues.update(wildcard for wildcard, prefix in wildcards.items() if prefix in prefixes)
                for cue in text_cues & cues:
                    rows_by_cue[cue].append(row)
        return [RowGroup(rows, title=cue) for cue, rows in rows_by_cue.items()]

    def format_acknowledgement(self, failing_cues: list[str]) -> str:
        """Format the params.yaml section or the command-line options that acknowledge `failing_cues`."""
        if not self.ingested:
            return " ".join(f"--acknowledge={shlex.quote(cue)}" for cue in failing_cues)
        cue_list = json.dumps([*self.acknowledged, *failing_cues], ensure_ascii=False)
        return f"# params.yaml\nquality:\n  acknowledge:\n    {self.dataset}: {cue_list}"
