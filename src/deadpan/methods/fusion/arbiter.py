"""Combines several arbiters' verdicts, and escalates only the uncertain rows beyond the first."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from deadpan.arbiters.base import Arbiter
from deadpan.arbiters.logistic import sigmoid
from deadpan.data.tables.cells import parse_label
from deadpan.data.trace import Case, Verdict
from deadpan.methods.fusion.stacking import StackingModel


class FusionArbiter(Arbiter):
    """The first member classifies every row. The other members and the columns contribute on escalated rows.

    Args:
        members: Each member's arbiter by name.
        columns: The input columns that hold external verdicts or probabilities.
        stacking_model: The regression over the members and columns.
        escalate: The share of rows to escalate, least certain first, or None for all rows.
    """

    def __init__(
        self, members: dict[str, Arbiter], columns: Sequence[str], stacking_model: StackingModel, escalate: float | None
    ) -> None:
        self.members = members
        self.columns = columns
        self.stacking_model = stacking_model
        self.escalate = escalate
        self.first_name = next(iter(members))

    def save(self, directory: Path) -> None:
        (directory / "blend.json").write_text(self.stacking_model.model_dump_json(indent=1))
        for name, member in self.members.items():
            member_directory = directory / "members" / name
            member_directory.mkdir(parents=True, exist_ok=True)
            member.save(member_directory)

    def predict_without_llm(self, cases: Sequence[Case]) -> list[Verdict | None]:
        if self.escalate is None or any(case.members[self.first_name].error for case in cases):
            return super().predict_without_llm(cases)
        return [None if verdict.signals["escalated"] else verdict for verdict in self.predict_first_member(cases)]

    def predict_verdicts(self, cases: Sequence[Case]) -> list[Verdict]:
        member_verdicts = {
            name: self.predict_first_member(cases) if name == self.first_name else self.predict_member(name, cases)
            for name in self.members
        }
        probabilities = {
            name: np.array([verdict.probability for verdict in verdicts], dtype=float)
            for name, verdicts in member_verdicts.items()
        }
        probabilities |= {column: read_column_probabilities(cases, column) for column in self.columns}
        shares = self.stacking_model.compute_shares(probabilities)
        return [
            self.combine_verdicts(
                {name: verdicts[index] for name, verdicts in member_verdicts.items()},
                {name: float(values[index]) for name, values in probabilities.items()},
                {name: float(values[index]) for name, values in shares.items()},
            )
            for index in range(len(cases))
        ]

    def predict_member(self, name: str, cases: Sequence[Case]) -> list[Verdict]:
        """Return the verdicts of the member `name`."""
        return self.members[name].predict_verdicts([case.members[name] for case in cases])

    def predict_first_member(self, cases: Sequence[Case]) -> list[Verdict]:
        """Return the first member's verdicts, with signals that say whether each is escalated."""
        verdicts = self.predict_member(self.first_name, cases)
        probabilities = np.array([verdict.probability for verdict in verdicts], dtype=float)
        ranks = self.stacking_model.compute_uncertainty_ranks(probabilities)
        for verdict, rank in zip(verdicts, ranks.tolist(), strict=True):
            verdict.signals = verdict.signals | {
                "uncertainty_rank": rank,
                "escalated": float(self.escalate is None or rank <= self.escalate),
                "local_probability": verdict.probability or 0.0,
                "local_sarcastic": float(bool(verdict.sarcastic)),
            }
        return verdicts

    def combine_verdicts(
        self, verdicts: dict[str, Verdict], probabilities: dict[str, float], shares: dict[str, float]
    ) -> Verdict:
        """Return one row's fused verdict if it is escalated, and the first member's verdict otherwise."""
        first_verdict = verdicts[self.first_name]
        is_escalated = bool(first_verdict.signals["escalated"])
        invalid_columns = [name for name, probability in probabilities.items() if np.isnan(probability)]
        if invalid_columns:
            error = f"The column {invalid_columns[0]!r} has no verdict or probability in this row."
            return Verdict(error=error) if is_escalated else first_verdict

        logit = np.array(sum(shares.values()))
        fused_probability = float(sigmoid(logit))
        is_sarcastic = bool(self.stacking_model.is_sarcastic(logit))
        first_verdict.signals |= {"fused_probability": fused_probability, "fused_sarcastic": float(is_sarcastic)}
        if not is_escalated:
            return first_verdict

        names_by_support = sorted(verdicts, key=shares.__getitem__, reverse=is_sarcastic)
        summary = ", ".join(f"{name} {value:.2f} ({shares[name]:+.2f})" for name, value in probabilities.items())
        agreeing_verdicts = [verdicts[name] for name in names_by_support if verdicts[name].sarcastic == is_sarcastic]
        return Verdict(
            probability=fused_probability,
            sarcastic=is_sarcastic,
            reason=f"Probabilities and their shares of the logit: {summary}. {verdicts[names_by_support[0]].reason}",
            signals=first_verdict.signals | probabilities,
            rationales={name: verdict.reason for name, verdict in verdicts.items()},
            shares=shares,
            words=first_verdict.words,
            language=first_verdict.language,
            warning=first_verdict.warning,
            **merge_explanations(agreeing_verdicts),
        )


def merge_explanations(verdicts: Sequence[Verdict]) -> dict[str, Any]:
    """Return each explanatory field from the first of `verdicts` that has it. `sentence` stays with its `spans`."""
    fields: dict[str, Any] = {}
    for verdict in reversed(verdicts):
        fields |= {name: verdict[name] for name in ("sentiment", "meaning", "target", "kind") if verdict[name]}
        if verdict.spans:
            fields |= {"sentence": verdict.sentence, "spans": verdict.spans}
    return fields


def read_column_probabilities(cases: Sequence[Case], column: str) -> np.ndarray:
    """Return the probability in `column` for each case, or NaN where it has neither a label nor a probability."""
    return np.array([parse_probability(case.example.extras.get(column, "")) for case in cases])


def parse_probability(cell: str) -> float:
    """Return 0 or 1 for a label, the value of a number in [0, 1], and NaN for anything else."""
    label = parse_label(cell)
    if label is not None:
        return float(label)
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return np.nan
    return value if 0 <= value <= 1 else np.nan
