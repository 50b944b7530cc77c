import pytest

from deadpan.data.trace import Trace
from deadpan.quality.traces import check_traces

VALID_TRACES = [
    Trace(signals={"literal": index / 20 - 0.5, "intention": index / 20, "sign_disagreement": 0}) for index in range(20)
]
FAILED_TRACE = Trace(error="Refused.")


@pytest.mark.parametrize(
    ("traces", "expected"),
    [
        (VALID_TRACES, {}),
        ([*VALID_TRACES, FAILED_TRACE], {"m: failures": "warn"}),
        ([FAILED_TRACE] * 3, {"m: failures": "fail"}),
        ([*VALID_TRACES, Trace(signals={"intention": 1.5})], {"m: intention": "fail"}),
        ([*VALID_TRACES, Trace(signals={"own": float("inf")})], {"m: own": "fail"}),
        ([Trace(signals=trace.signals | {"norm": 0.5}) for trace in VALID_TRACES], {"m: norm": "warn"}),
        (VALID_TRACES[:1] * 3, {}),
    ],
)
def test_failures_scores_out_of_range_and_constant_signals_are_reported(traces, expected):
    assert {
        finding.name: finding.status for finding in check_traces("m", traces) if finding.status != "pass"
    } == expected


def test_the_failure_rate_is_stated():
    assert check_traces("m", [*VALID_TRACES[:3], FAILED_TRACE])[0].found == "1 of 4 rows failed (25.0%)."
