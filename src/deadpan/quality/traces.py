"""Check the failure rate and the signals in a method's traces."""

import sys
from collections.abc import Iterable, Iterator

import pandas as pd

from deadpan.data.trace import Trace
from deadpan.quality.checks import (
    Check,
    expect_between,
    expect_none_flagged,
    expect_not_all_flagged,
    expect_not_constant,
    run_checks,
)
from deadpan.quality.report import Finding

SIGNAL_RANGES = {
    "literal": (-1, 1),
    "norm": (-1, 1),
    "discrepancy": (-2, 2),
    "intention": (0, 1),
    "probability": (0, 1),
}
FINITE_RANGE = (-sys.float_info.max, sys.float_info.max)
DERIVED_SIGNALS = ("discrepancy", "sign_disagreement")  # computed from other signals, so they may be constant
MIN_CONSTANT_ROWS = 10  # the number of equal scores from which a constant signal is reported
FAILED_COLUMN = "row failed"


def check_traces(name: str, traces: Iterable[Trace]) -> list[Finding]:
    """Return one finding for the failure rate and one for each signal.

    Args:
        name: The prefix of each finding's name.
        traces: The traces of one method on one dataset.
    """
    failed_flags = []
    signal_rows = []
    for trace in traces:
        failed_flags.append(trace.error is not None)
        signal_rows.append(trace.signals if trace.error is None else {})
    if not failed_flags:  # A teacher scores no row of a fully labelled dataset.
        return []
    signals = pd.DataFrame(signal_rows, index=range(len(signal_rows)))
    checks = list(build_trace_checks(name, signals, sum(failed_flags)))
    return run_checks(signals.assign(**{FAILED_COLUMN: failed_flags}), checks)


def build_trace_checks(name: str, signals: pd.DataFrame, failed_count: int) -> Iterator[Check]:
    """Yield the failure check, then the range and variation check of each column of `signals`."""
    yield Check(
        f"{name}: failures",
        f"{failed_count:,} of {len(signals):,} rows failed ({failed_count / max(len(signals), 1):.1%}).",
        "They count as wrong. The command deadpan retry requests them again.",
        required=[expect_not_all_flagged(FAILED_COLUMN)],
        recommended=[expect_none_flagged(FAILED_COLUMN)],
    )
    for signal, scores in signals.items():
        should_vary = scores.count() >= MIN_CONSTANT_ROWS and signal not in DERIVED_SIGNALS
        yield Check(
            f"{name}: {signal}",
            f"{scores.nunique():,} distinct in {scores.count():,} scores, from {scores.min():g} to {scores.max():g}.",
            "A score out of range is a bug in the method. For a constant score, try another prompt or model.",
            required=[expect_between(signal, *SIGNAL_RANGES.get(signal, FINITE_RANGE))],
            recommended=[expect_not_constant(signal)] if should_vary else [],
        )
