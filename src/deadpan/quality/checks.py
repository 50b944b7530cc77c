"""Run checks through Great Expectations, which receives only numbers and flags, never a user's text."""

from collections.abc import Sequence
from dataclasses import dataclass

import great_expectations as gx
import pandas as pd
from great_expectations import expectations as gxe
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.expectations.expectation import Expectation

from deadpan.quality.report import Finding, RowGroup, Status


@dataclass(frozen=True)
class Check:
    """A named set of expectations about a data frame.

    Args:
        name: The title in the report.
        observation: The measured values, as a sentence that quotes no data.
        remedy: The corrective action, shown unless the check passes.
        required: The check fails if one of these expectations is not met.
        recommended: The check warns if one of these expectations is not met.
        row_groups: The affected rows.
    """

    name: str
    observation: str
    remedy: str
    required: Sequence[Expectation] = ()
    recommended: Sequence[Expectation] = ()
    row_groups: Sequence[RowGroup] = ()


def expect_between(column: str, minimum: float | None = None, maximum: float | None = None) -> Expectation:
    """Expect every value of `column` to lie within the inclusive bounds."""
    return gxe.ExpectColumnValuesToBeBetween(column=column, min_value=minimum, max_value=maximum)


def expect_mean_between(column: str, minimum: float | None = None, maximum: float | None = None) -> Expectation:
    """Expect the mean of the non-null values to lie within the bounds. A flag's mean is the share of flagged rows."""
    return gxe.ExpectColumnMeanToBeBetween(column=column, min_value=minimum, max_value=maximum)


def expect_none_flagged(flag_column: str) -> Expectation:
    """Expect the flag to be false in every row."""
    return expect_mean_between(flag_column, maximum=0)


def expect_not_all_flagged(flag_column: str) -> Expectation:
    """Expect the flag to be false in at least one row."""
    return gxe.ExpectColumnMinToBeBetween(column=flag_column, max_value=0)


def expect_not_constant(column: str) -> Expectation:
    """Expect `column` to have at least two distinct values."""
    return gxe.ExpectColumnUniqueValueCountToBeBetween(column=column, min_value=2)


def run_checks(frame: pd.DataFrame, checks: Sequence[Check]) -> list[Finding]:
    """Validate a frame and return one finding for each check.

    Args:
        frame: Numeric and boolean columns only.
        checks: The checks, whose expectations name columns of `frame`.
    """
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("deadpan").add_dataframe_asset("rows")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame.astype(float)})

    def meets_all(expectations: Sequence[Expectation]) -> bool:
        return all(batch.validate(expectation, result_format="BOOLEAN_ONLY").success for expectation in expectations)

    def get_status(check: Check) -> Status:
        if not meets_all(check.required):
            return "fail"
        return "pass" if meets_all(check.recommended) else "warn"

    findings = []
    for check in checks:
        finding = Finding(name=check.name, status=get_status(check), found=check.observation)
        if finding.status != "pass":
            finding.remedy = check.remedy
            finding.row_groups = list(check.row_groups)
        findings.append(finding)
    return findings
