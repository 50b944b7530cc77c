"""Compute bootstrap intervals and significance tests over the test rows.

The unit of resampling is a group of dependent rows, or a single row. `unit_counts` holds one confusion matrix for each
unit. Equal units are drawn together from a multinomial distribution, so the cost hardly grows with the row count.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from deadpan.evaluation.metrics import METRIC_TITLES, Predictions, compute_confusion_metrics

SAMPLE_COUNT = 10_000
ROW_SAMPLE_COUNT = 1_000  # for metrics of probabilities, where each sample is a pass over the rows
MIN_GROUP_COUNT = 30  # with fewer groups, rows are resampled instead
SIGNIFICANCE_LEVEL = 0.05

type Interval = tuple[float, float]


@dataclass(frozen=True)
class PairedTest:
    """The difference in macro-F1 between two methods on the same rows.

    Args:
        gain: The first method's macro-F1 minus the second's.
        interval: The 95% paired bootstrap interval of `gain`.
        p_value: The two-sided p-value of a paired permutation test.
    """

    gain: float
    interval: Interval
    p_value: float


def get_unit_indices(groups: Sequence[str]) -> np.ndarray:
    """Return the index of each row's unit: its group if there are `MIN_GROUP_COUNT` groups, or else the row itself."""
    names, indices = np.unique(groups, return_inverse=True)
    return indices if len(names) >= MIN_GROUP_COUNT else np.arange(len(groups))


def count_by_unit(repeats: Sequence[Predictions], groups: Sequence[str]) -> np.ndarray:
    """Return each unit's confusion matrix. Repeats of a row are not independent, so they are averaged."""
    confusion_indicators = np.mean([predictions.confusion_indicators for predictions in repeats], axis=0)
    unit_indices = get_unit_indices(groups)
    return np.column_stack([np.bincount(unit_indices, column) for column in confusion_indicators.T])


def sample_totals(unit_counts: np.ndarray) -> np.ndarray:
    """Return the column sums of `SAMPLE_COUNT` bootstrap samples of the units."""
    distinct_units, frequencies = np.unique(unit_counts, axis=0, return_counts=True)
    unit_count = len(unit_counts)
    return np.random.default_rng(0).multinomial(unit_count, frequencies / unit_count, SAMPLE_COUNT) @ distinct_units


def sample_row_weights(groups: Sequence[str]) -> Iterator[np.ndarray]:
    """Yield how many times each row is drawn, for each of `ROW_SAMPLE_COUNT` bootstrap samples."""
    unit_indices = get_unit_indices(groups)
    unit_count = unit_indices.max() + 1
    generator = np.random.default_rng(0)
    for _ in range(ROW_SAMPLE_COUNT):
        yield np.bincount(generator.integers(unit_count, size=unit_count), minlength=unit_count)[unit_indices]


def get_percentile_interval(samples: np.ndarray) -> Interval:
    """Return the bounds of the central 95% of `samples`."""
    low, high = np.quantile(samples, (0.025, 0.975)).tolist()
    return low, high


def get_defined_intervals(names: Sequence[str], samples: np.ndarray) -> dict[str, Interval]:
    """Return the interval of each named column of `samples`, ignoring NaN and omitting columns of only NaN."""
    columns = {name: column[~np.isnan(column)] for name, column in zip(names, samples.T, strict=True)}
    return {name: get_percentile_interval(column) for name, column in columns.items() if len(column)}


def compute_intervals(unit_counts: np.ndarray) -> dict[str, Interval]:
    """Compute the 95% bootstrap interval of each metric of a confusion matrix."""
    samples = compute_confusion_metrics(sample_totals(unit_counts))
    return {name: get_percentile_interval(values) for name, values in samples.items()}


def compute_ranking_intervals(repeats: Sequence[Predictions], groups: Sequence[str]) -> dict[str, Interval]:
    """Compute the 95% intervals of both AUCs, averaged over repeats. Samples that lack a label are left out."""
    samples = [
        [list(predictions.compute_ranking_metrics(weights).values()) for predictions in repeats]
        for weights in sample_row_weights(groups)
    ]
    return get_defined_intervals(("roc_auc", "pr_auc"), np.array(samples, dtype=float).mean(axis=1))


def compute_paired_intervals(first: Predictions, second: Predictions, groups: Sequence[str]) -> dict[str, Interval]:
    """Compute the 95% paired bootstrap interval of `first` minus `second`, for every metric."""

    def get_values(predictions: Predictions, weights: np.ndarray) -> np.ndarray:
        metrics = predictions.compute_metrics(weights)
        return np.array([metrics[name] for name in METRIC_TITLES], dtype=float)

    samples = [get_values(first, weights) - get_values(second, weights) for weights in sample_row_weights(groups)]
    return get_defined_intervals(list(METRIC_TITLES), np.array(samples))


def run_paired_test(first_counts: np.ndarray, second_counts: np.ndarray) -> PairedTest:
    """Compare the macro-F1 of two methods. The permutation test swaps their predictions within each unit."""

    def compute_gain(totals: np.ndarray) -> np.ndarray:
        return (
            compute_confusion_metrics(totals[..., :4])["macro_f1"]
            - compute_confusion_metrics(totals[..., 4:])["macro_f1"]
        )

    paired_counts = np.hstack([first_counts, second_counts])
    totals = paired_counts.sum(axis=0)
    gain = float(compute_gain(totals))
    swap_effects = np.hstack([second_counts, first_counts]) - paired_counts
    distinct_effects, frequencies = np.unique(swap_effects, axis=0, return_counts=True)
    swap_counts = np.random.default_rng(0).binomial(frequencies, 0.5, (SAMPLE_COUNT, len(frequencies)))
    extreme_count = int(np.sum(abs(compute_gain(totals + swap_counts @ distinct_effects)) >= abs(gain) - 1e-12))
    interval = get_percentile_interval(compute_gain(sample_totals(paired_counts)))
    return PairedTest(gain, interval, (extreme_count + 1) / (SAMPLE_COUNT + 1))


def compute_chance_p_value(unit_counts: np.ndarray) -> float:
    """Test whether balanced accuracy exceeds 0.5, by doubling the share of bootstrap samples in which it does not.

    Predictions that ignore the text have a balanced accuracy of 0.5 whatever the class sizes, whereas their macro-F1
    depends on how often they say "sarcastic": a coin outscores the majority label.
    """
    balanced_accuracies = compute_confusion_metrics(sample_totals(unit_counts))["macro_recall"]
    at_chance_count = int(np.sum(balanced_accuracies <= 0.5 + 1e-12))
    return min(1.0, 2 * (at_chance_count + 1) / (SAMPLE_COUNT + 1))


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Correct `p_values` for multiple testing with Holm's method, keeping their order."""
    order = np.argsort(p_values)
    ascending = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(ascending, 1)[np.argsort(order)].tolist()
