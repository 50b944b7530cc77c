"""Assemble the cases of a method and pass them to its arbiter."""

from collections.abc import Sequence

from deadpan.arbiters.base import Arbiter
from deadpan.data.trace import Case, Verdict


def assemble_cases(name: str, cases_by_part: dict[str, list[Case]]) -> list[Case]:
    """Return the cases of the method `name`. For a fusion, each case contains the cases of its members.

    Args:
        name: The method or variant.
        cases_by_part: For each result of `Method.get_parts`, one case for each row.
    """
    if name in cases_by_part:
        return cases_by_part[name]
    return [
        Case(member_cases[0].example, members=dict(zip(cases_by_part, member_cases, strict=True)))
        for member_cases in zip(*cases_by_part.values(), strict=True)
    ]


def predict_cases(arbiter: Arbiter, cases: Sequence[Case]) -> list[Verdict]:
    """Return one verdict for each case. A failed case reports its error, unless the arbiter needs no LLM for it."""
    valid_cases = [case for case in cases if case.error is None]
    valid_verdicts = iter(arbiter.predict_verdicts(valid_cases) if valid_cases else ())
    verdicts = []
    for case in cases:
        if case.error is None:
            verdicts.append(next(valid_verdicts))
        else:
            [fallback_verdict] = arbiter.predict_without_llm([case])
            verdicts.append(fallback_verdict or Verdict(error=case.error))
    return verdicts
