"""Find the cues and columns of one split that predict the label by themselves."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from deadpan.data.example import Row
from deadpan.quality.cues import WHITESPACE_CUES, WILDCARD_PREFIXES, classify_cue, extract_cues
from deadpan.quality.report import Shortcut


class Thresholds(NamedTuple):
    """The values from which a shortcut is strong. Reaching one of them suffices.

    Args:
        accuracy: The balanced accuracy of any cue.
        pure_accuracy: The balanced accuracy of a cue whose purity is at least `HIGH_PURITY`.
        exclusive_accuracy: The balanced accuracy of a cue whose purity is at least `EXCLUSIVE_PURITY`.
    """

    accuracy: float
    pure_accuracy: float
    exclusive_accuracy: float


# A cue in a share s of one class, and in no other row, has a balanced accuracy of 0.5 + s / 2.
MARKER_THRESHOLDS = Thresholds(0.65, 0.51, 0.51)
METADATA_THRESHOLDS = Thresholds(0.65, 0.57, 0.54)
WORDING_THRESHOLDS = Thresholds(0.75, 0.6, 0.54)  # higher, because words are what a detector should read
THRESHOLDS = {
    "hashtag": MARKER_THRESHOLDS,
    "placeholder": MARKER_THRESHOLDS,
    "whitespace": METADATA_THRESHOLDS,
    "column": METADATA_THRESHOLDS,
    "token": WORDING_THRESHOLDS,
    "pattern": WORDING_THRESHOLDS,
}
HIGH_PURITY = 0.95
EXCLUSIVE_PURITY = 0.99
MIN_LISTED_ACCURACY = 0.55  # of a weak shortcut
MAX_P_VALUE = 1e-6  # low, because thousands of cues are tested
FAMILY_ERROR_RATE = 0.002  # for the pure cues of one kind, with Bonferroni's correction
MIN_PURE_SUPPORT = 10
COMBINABLE_KINDS = ("hashtag", "placeholder", "whitespace")  # one leak may be spread over several such cues
MAX_COMBINED_CUES = 20
FOLD_COUNT = 5
BIN_COUNT = 10
MAX_STORED_VALUE_LENGTH = 40

get_tail_probability = lru_cache(4096)(hypergeom.sf)  # most cues have the same few small counts


class ShortcutScanner:
    """Count the cues of one split, a row at a time.

    Args:
        acknowledged: The accepted cues. They are combined only with each other, so they cannot hide another leak.
    """

    def __init__(self, acknowledged: Container[str]) -> None:
        self.acknowledged = acknowledged
        self.labels: list[bool] = []
        self.class_sizes = [0, 0]  # indexed by label
        self.cue_counts = (Counter[str](), Counter[str]())  # indexed by label
        self.marker_set_counts = Counter[tuple[frozenset[str], bool]]()
        self.column_values: dict[str, dict[int, str]] = defaultdict(dict)
        self.column_predictions: dict[str, np.ndarray] = {}  # by cue, set by find_shortcuts

    def add_row(self, row: Row) -> None:
        """Count the cues of `row` and record its metadata columns."""
        cues = extract_cues(row.raw or row.example.text, row.example.context)
        self.cue_counts[row.label].update(cues)
        markers = frozenset(cue for cue in cues if cue[0] in "#@<[{/" or cue in WHITESPACE_CUES)
        self.marker_set_counts[markers, row.label] += 1
        metadata = row.meta | {"speaker": row.example.speaker} if row.example.speaker else row.meta
        for name, value in metadata.items():
            stored_value = value if len(value) < MAX_STORED_VALUE_LENGTH else f"text {hash(value)}"
            self.column_values[name][len(self.labels)] = stored_value
        self.labels.append(row.label)
        self.class_sizes[row.label] += 1

    def find_shortcuts(self) -> list[Shortcut]:
        """Return the strong shortcuts, and the weak ones from `MIN_LISTED_ACCURACY`."""
        if not all(self.class_sizes):
            return []
        shortcuts = list(self.find_text_shortcuts())
        strong_cues = {cue for shortcut in shortcuts if shortcut.strong for cue in shortcut.cues}
        candidates = [
            *shortcuts,
            *(self.measure_wildcard(wildcard, strong_cues) for wildcard in WILDCARD_PREFIXES),
            *(self.measure_column(name) for name in self.column_values),
        ]
        return [
            shortcut
            for shortcut in candidates
            if shortcut and (shortcut.strong or shortcut.balanced_accuracy >= MIN_LISTED_ACCURACY)
        ]

    def measure_cues(
        self,
        cues: list[str],
        kind: str,
        sincere_count: int,
        sarcastic_count: int,
        max_pure_p_value: float = MAX_P_VALUE,
    ) -> Shortcut | None:
        """Measure cues that occur in the given numbers of rows, or return None if chance explains the difference.

        The test is Fisher's exact test. With a rare label, an approximate test would flag every word of its rows.
        """
        counts = (sincere_count, sarcastic_count)
        rates = (sincere_count / self.class_sizes[0], sarcastic_count / self.class_sizes[1])
        rate_difference = abs(rates[1] - rates[0])
        if rate_difference < 0.01:
            return None
        label = rates[1] > rates[0]
        purity = rates[label] / sum(rates)
        is_pure = purity >= HIGH_PURITY
        p_value = get_tail_probability(counts[label] - 1, len(self.labels), self.class_sizes[label], sum(counts))
        if p_value > (max_pure_p_value if is_pure and sum(counts) >= MIN_PURE_SUPPORT else MAX_P_VALUE):
            return None
        thresholds = THRESHOLDS[kind]
        if purity >= EXCLUSIVE_PURITY:
            min_strong_accuracy = thresholds.exclusive_accuracy
        else:
            min_strong_accuracy = thresholds.pure_accuracy if is_pure else thresholds.accuracy
        accuracy = round(0.5 + rate_difference / 2, 4)
        return Shortcut(
            cues=cues,
            kind=kind,
            balanced_accuracy=accuracy,
            support=sum(counts),
            sarcastic=sarcastic_count,
            strong=accuracy >= min_strong_accuracy,
        )

    def count_rows(self, matches: Callable[[frozenset[str]], object]) -> tuple[int, int]:
        """Return the numbers of sincere and of sarcastic rows whose set of markers `matches` accepts."""
        counts = [0, 0]
        for (markers, label), row_count in self.marker_set_counts.items():
            if matches(markers):
                counts[label] += row_count
        return counts[0], counts[1]

    def find_text_shortcuts(self) -> Iterator[Shortcut]:
        """Yield the shortcuts among single cues. A strong combination replaces its members."""
        sincere_counts, sarcastic_counts = self.cue_counts
        supports = sincere_counts + sarcastic_counts
        test_counts = Counter(classify_cue(cue) for cue, support in supports.items() if support >= MIN_PURE_SUPPORT)
        families = defaultdict(list)
        for cue in supports:
            kind = classify_cue(cue)
            max_pure_p_value = max(MAX_P_VALUE, FAMILY_ERROR_RATE / max(test_counts[kind], 1))
            shortcut = self.measure_cues([cue], kind, sincere_counts[cue], sarcastic_counts[cue], max_pure_p_value)
            if shortcut:
                families[kind, cue in self.acknowledged].append(shortcut)
        for (kind, _), members in families.items():
            members.sort(key=lambda shortcut: (-shortcut.balanced_accuracy, shortcut.cues))
            combination = self.combine_shortcuts(members) if kind in COMBINABLE_KINDS else members[0]
            replaced_cues = []
            if len(combination.cues) > 1:
                yield combination
                replaced_cues = combination.cues if combination.strong else []
            yield from (member for member in members if member.cues[0] not in replaced_cues)

    def combine_shortcuts(self, shortcuts: list[Shortcut]) -> Shortcut:
        """Extend the first shortcut with each further cue that adds 0.01 of balanced accuracy."""
        best = shortcuts[0]
        for shortcut in shortcuts[1:MAX_COMBINED_CUES]:
            cues = best.cues + shortcut.cues
            combined = self.measure_cues(cues, best.kind, *self.count_rows(frozenset(cues).intersection))
            if not combined or (best.strong and not combined.strong):
                continue
            if combined.balanced_accuracy >= best.balanced_accuracy + 0.01:
                best = combined
        return best

    def measure_wildcard(self, wildcard: str, strong_cues: Container[str]) -> Shortcut | None:
        """Measure "any hashtag" or "any mention" without the tokens that are already reported or acknowledged."""
        prefix = WILDCARD_PREFIXES[wildcard]

        def has_other_token(markers: frozenset[str]) -> bool:
            tokens = (marker for marker in markers if marker[0] == prefix and len(marker) > 1 and " " not in marker)
            return any(token not in strong_cues and token not in self.acknowledged for token in tokens)

        return self.measure_cues([wildcard], "pattern", *self.count_rows(has_other_token))

    def measure_column(self, name: str) -> Shortcut | None:
        """Predict each row from the other folds' rows with its value, so that unique values predict nothing."""
        labels = np.array(self.labels)
        values = pd.Series(self.column_values[name])
        categories = encode_categories(values, len(labels))
        folds = np.random.default_rng(0).integers(FOLD_COUNT, size=len(labels))
        weights = np.where(labels, 1 / self.class_sizes[1], -1 / self.class_sizes[0])
        predictions = np.zeros(len(labels), dtype=bool)
        for fold in range(FOLD_COUNT):
            category_scores = np.bincount(categories, weights * (folds != fold))
            predictions[folds == fold] = category_scores[categories[folds == fold]] > 0
        if predictions[labels].mean() <= predictions[~labels].mean():
            return None
        cue = f"column {name}".strip().casefold()
        self.column_predictions[cue] = predictions
        shortcut = self.measure_cues([cue], "column", int(predictions[~labels].sum()), int(predictions[labels].sum()))
        if shortcut and len(set(labels[values.index])) == 1 and values.nunique() > 1:
            shortcut.kind = "annotation"
            shortcut.strong = False
        return shortcut


def encode_categories(values: pd.Series, row_count: int) -> np.ndarray:
    """Encode a column as integers: 0 for an empty cell, 1 for a unique value, and 2 or more for a repeated value.

    Args:
        values: The non-empty cells, indexed by row. A numeric column with many values is binned by rank.
        row_count: The length of the result.
    """
    numbers = pd.to_numeric(values, errors="coerce")
    codes, distinct_values = pd.factorize(values)
    is_row_number = len(distinct_values) == len(values) and (numbers % 1 == 0).all()  # reveals only the sort order
    if len(distinct_values) > 2 * BIN_COUNT and numbers.notna().all() and not is_row_number:
        codes = (numbers.rank(pct=True) * BIN_COUNT).to_numpy().astype(int)
    categories = np.zeros(row_count, dtype=int)
    categories[values.index] = np.where(np.bincount(codes)[codes] > 1, codes + 2, 1)
    return categories
