"""Edit a string while tracking each character's offsets in the original."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple


class Edit(NamedTuple):
    """A replacement's range in the edited text, and the range that it replaced in the parent text."""

    start: int
    end: int
    parent_start: int
    parent_end: int


@dataclass(frozen=True, slots=True)
class MappedText:
    """A string and the chain of edits that produced it. An operation that changes nothing returns `self`."""

    text: str
    parent: MappedText | None = None
    edits: tuple[Edit, ...] = ()

    def replace_ranges(self, replacements: Iterable[tuple[int, int, str]]) -> MappedText:
        """Apply `(start, end, replacement)` entries, which must be sorted and must not overlap."""
        pieces: list[str] = []
        edits: list[Edit] = []
        position = 0
        shift = 0
        for start, end, replacement in replacements:
            if replacement == self.text[start:end]:
                continue
            pieces += [self.text[position:start], replacement]
            edits.append(Edit(start + shift, start + shift + len(replacement), start, end))
            shift += len(replacement) - (end - start)
            position = end
        if not edits:
            return self
        return MappedText("".join(pieces) + self.text[position:], self, tuple(edits))

    def substitute(self, pattern: re.Pattern[str], replacement: str | Callable[[re.Match[str]], str]) -> MappedText:
        """Replace each match of `pattern` with a literal string or with a function's result."""
        if not pattern.search(self.text):
            return self
        return self.replace_ranges(
            (*match.span(), replacement if isinstance(replacement, str) else replacement(match))
            for match in pattern.finditer(self.text)
        )

    def get_original_range(self, start: int, end: int) -> tuple[int, int]:
        """Return the range of the original text that produced the non-empty range `text[start:end]`."""
        if self.parent is None:
            return start, end
        parent_start, _ = self._get_parent_range(start)
        _, parent_end = self._get_parent_range(end - 1)
        return self.parent.get_original_range(parent_start, parent_end)

    def _get_parent_range(self, index: int) -> tuple[int, int]:
        """Return the range of the parent text that produced the character at `index`."""
        edit_count = bisect_right(self.edits, index, key=attrgetter("start"))
        if edit_count == 0:
            return index, index + 1
        edit = self.edits[edit_count - 1]
        if index < edit.end:
            return edit.parent_start, edit.parent_end
        parent_index = edit.parent_end + index - edit.end
        return parent_index, parent_index + 1
