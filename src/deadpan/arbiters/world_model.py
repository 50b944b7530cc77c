"""WM-SAR's prediction error, its 24 features, and the arbiter over them."""

from collections.abc import Sequence
from itertools import combinations
from math import comb
from pathlib import Path
from typing import Any, Final, Literal, Self

import numpy as np

from deadpan.arbiters.base import Arbiter, TrainingSet
from deadpan.arbiters.logistic import LogisticModel, LogisticOptions, fit_logistic, rows_to_columns, sigmoid
from deadpan.data.trace import Case, Trace, Verdict

NEUTRAL_VALENCE_MARGIN = 0.05  # A valence this close to zero has no sign.
SIGNAL_NAMES = {"D": "discrepancy", "T": "intention", "SD": "sign_disagreement"}

# Version 1 added VERSION_1_EPSILON to the divisors of D/T and T/D, so a zero divisor gave a ratio of up to a million.
FEATURE_VERSION: Final = 2
VERSION_1_EPSILON = 1e-6
MIN_DIVISOR = 0.05


def compute_prediction_error(literal: Any, norm: Any) -> dict[str, Any]:
    """Return the discrepancy |D| and the sign disagreement SD (equations 10 and 11).

    Args:
        literal: The valence of the wording, from -1 to 1, as a number or an array.
        norm: The expected valence of the situation, in the same form.
    """
    signs_differ = get_valence_sign(literal) != get_valence_sign(norm)
    return {"discrepancy": abs(literal - norm), "sign_disagreement": signs_differ.astype(float)}


def get_valence_sign(valence: Any) -> Any:
    """Return -1, 0 or 1 for each valence."""
    return np.sign(valence) * (np.abs(valence) > NEUTRAL_VALENCE_MARGIN)


def compute_features(signals: dict[str, Any], version: int = 1) -> dict[str, Any]:
    """Return the features of equations 13 to 18. Each name contains the symbols of the signals that it uses.

    Args:
        signals: A number or an array for each of `SIGNAL_NAMES`.
        version: The version of the model that will read the features. New models use `FEATURE_VERSION`.
    """
    d, t, sd = (signals[name] for name in SIGNAL_NAMES.values())
    if version == 1:
        d_divisor, t_divisor = d + VERSION_1_EPSILON, t + VERSION_1_EPSILON
    else:
        d_divisor, t_divisor = np.maximum(d, MIN_DIVISOR), np.maximum(t, MIN_DIVISOR)
    return {
        "D": d,
        "T": t,
        "SD": sd,
        "D+T": d + t,
        "D-T": d - t,
        "T-D": t - d,
        "D*T": d * t,
        "D/T": d / t_divisor,
        "T/D": t / d_divisor,
        "D^2": d**2,
        "T^2": t**2,
        "sqrt(D)": np.sqrt(d),
        "sqrt(T)": np.sqrt(t),
        "log(1+D)": np.log1p(d),
        "log(1+T)": np.log1p(t),
        "sigmoid(D)": sigmoid(d),
        "sigmoid(T)": sigmoid(t),
        "SD*D": sd * d,
        "SD*T": sd * t,
        "SD*(D+T)": sd * (d + t),
        "SD*(D-T)": sd * (d - t),
        "1-SD": 1 - sd,
        "(1-SD)*D": (1 - sd) * d,
        "(1-SD)*T": (1 - sd) * t,
    }


def compute_shares(model: LogisticModel, signals: dict[str, np.ndarray], version: int = 1) -> dict[str, np.ndarray]:
    """Split each logit into "baseline", the logit at the training means, and each signal's Shapley value.

    Args:
        model: A regression over the output of `compute_features`.
        signals: An array for each of `SIGNAL_NAMES`.
        version: The feature version that `model` was fitted on.
    """
    names = list(SIGNAL_NAMES.values())
    mean_signals = {name: np.full_like(signals[name], model.means[symbol]) for symbol, name in SIGNAL_NAMES.items()}
    logits_by_coalition = {}
    for size in range(len(names) + 1):
        for coalition in combinations(names, size):
            features = compute_features(mean_signals | {name: signals[name] for name in coalition}, version)
            logits_by_coalition[frozenset(coalition)] = model.compute_logits(features)

    shares = {"baseline": logits_by_coalition[frozenset()]}
    for name in names:
        weighted_gains = [
            (logits_by_coalition[others | {name}] - logits) / comb(len(names) - 1, len(others))
            for others, logits in logits_by_coalition.items()
            if name not in others
        ]
        shares[name] = np.sum(weighted_gains, axis=0) / len(names)
    return shares


class WorldModelRegression(LogisticModel):
    """The contents of arbiter.json. A file without a version is version 1."""

    version: Literal[1, 2] = 1


class WorldModelArbiter(Arbiter):
    """Classifies WM-SAR's traces, and attributes each logit to the three signals.

    Args:
        model: The fitted regression.
    """

    def __init__(self, model: WorldModelRegression) -> None:
        self.model = model

    @classmethod
    def fit(cls, training: TrainingSet, options: LogisticOptions) -> Self:
        """Fit the regression on `Case.features`, which must be of `FEATURE_VERSION`."""
        model = fit_logistic(rows_to_columns([case.features for case in training.cases]), training, options)
        return cls(WorldModelRegression(version=FEATURE_VERSION, **model.model_dump()))

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Load the arbiter that `save` wrote to `directory`."""
        return cls(WorldModelRegression.model_validate_json((directory / "arbiter.json").read_bytes()))

    def save(self, directory: Path) -> None:
        (directory / "arbiter.json").write_text(self.model.model_dump_json(indent=1))

    @property
    def threshold(self) -> float:
        return self.model.threshold

    def predict_verdicts(self, cases: Sequence[Case]) -> list[Verdict]:
        traces = [case.trace for case in cases if case.trace]
        shares = compute_shares(self.model, rows_to_columns([trace.signals for trace in traces]), self.model.version)
        probabilities = sigmoid(np.sum(list(shares.values()), axis=0)).tolist()
        return [
            Verdict(
                probability=probability,
                sarcastic=probability >= self.threshold,
                reason=format_reason(trace),
                signals=trace.signals,
                rationales=trace.rationales,
                shares={name: float(values[index]) for name, values in shares.items()},
            )
            for index, (trace, probability) in enumerate(zip(traces, probabilities, strict=True))
        ]


def format_reason(trace: Trace) -> str:
    """Summarise the three scores of `trace`, followed by the intention agent's rationale."""
    signals = trace.signals
    return (
        f"The wording is {signals['literal']:+.2f} where {signals['norm']:+.2f} would be normal; "
        f"sarcastic intent {signals['intention']:.2f}. {trace.rationales['intention']}"
    )
