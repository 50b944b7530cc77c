"""Rank the methods on one dataset, and state which one won and whether its lead is significant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

from deadpan.evaluation.experiment_result import ExperimentResult
from deadpan.evaluation.figures import format_value
from deadpan.evaluation.statistics import (
    SIGNIFICANCE_LEVEL,
    PairedTest,
    apply_holm_correction,
    compute_chance_p_value,
    run_paired_test,
)


@dataclass(frozen=True)
class Ranking:
    """The methods of one dataset in order, with the tests between them.

    Args:
        results: The results in descending order of macro-F1, those above chance first.
        above_chance: The methods whose balanced accuracy is significantly above 0.5.
        tests: For each pair of names in ranked order, the paired test with its Holm-corrected p-value.
        uncorrected_p_values: The p-values of `tests` before the correction.
    """

    results: list[ExperimentResult]
    above_chance: set[str]
    tests: dict[tuple[str, str], PairedTest]
    uncorrected_p_values: list[float]

    @classmethod
    def compute(cls, results: Sequence[ExperimentResult]) -> Self:
        """Test each method against chance and against every other method."""
        chance_p_values = apply_holm_correction([compute_chance_p_value(result.unit_counts) for result in results])
        above_chance = {
            result.name
            for result, p_value in zip(results, chance_p_values, strict=True)
            if p_value < SIGNIFICANCE_LEVEL
        }
        ranked = sorted(results, key=lambda result: (result.name not in above_chance, -result.metrics["macro_f1"]))
        tests = {
            (first.name, second.name): run_paired_test(first.unit_counts, second.unit_counts)
            for first, second in combinations(ranked, 2)
        }
        p_values = [test.p_value for test in tests.values()]
        for pair, corrected_p_value in zip(tests, apply_holm_correction(p_values), strict=True):
            tests[pair] = replace(tests[pair], p_value=corrected_p_value)
        return cls(ranked, above_chance, tests, p_values)

    def get_finding(self, first: str, second: str) -> str:
        """Return "better" only if `first` is above chance and significantly ahead of `second`."""
        if first not in self.above_chance:
            return "neither is above chance"
        test = self.tests[first, second]
        return "better" if test.gain > 0 and test.p_value < SIGNIFICANCE_LEVEL else "cannot tell"

    @property
    def tied_methods(self) -> list[str]:
        """The methods that the first-ranked method is not significantly better than."""
        leader, *others = (result.name for result in self.results)
        return [name for name in others if self.get_finding(leader, name) != "better"]

    @property
    def winner(self) -> str | None:
        """The method that is significantly better than every other, if there is one."""
        return self.results[0].name if len(self.results) > 1 and not self.tied_methods else None

    def format_headline(self) -> str:
        """State the outcome in one short sentence."""
        leader = self.results[0].name
        if len(self.results) == 1:
            return f"{leader} is {'above' if self.above_chance else 'not significantly above'} chance."
        if not self.above_chance:
            return "No method is significantly above chance."
        return f"{leader} won." if self.winner else f"{leader} leads, but not significantly."

    def format_evidence(self) -> str:
        """State the scores and the test on which the headline rests."""
        leader = self.results[0]
        sentences = [
            f"{leader.name} has a macro-F1 of {format_value(leader.metrics['macro_f1'])}, "
            f"with a 95% interval of {format_value(leader.intervals['macro_f1'])}."
        ]
        if len(self.results) == 1 or not self.above_chance:
            return sentences[0]
        rival, *other_rivals = self.tied_methods or [self.results[1].name]
        test = self.tests[leader.name, rival]
        sentences.append(
            f"Its lead of {format_value(test.gain)} over {rival} is {'' if self.winner else 'not '}significant "
            f"(corrected p = {format_value(test.p_value)})."
        )
        if other_rivals:
            sentences.append(f"Nor is its lead over {', '.join(other_rivals)}.")
        at_chance = [result.name for result in self.results if result.name not in self.above_chance]
        if at_chance:
            sentences.append(f"Not significantly above chance: {', '.join(at_chance)}.")
        return " ".join(sentences)
