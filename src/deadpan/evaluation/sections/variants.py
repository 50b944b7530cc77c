"""Compare the variants of one method, such as its ablations or the same method on several LLMs."""

import json
from collections.abc import Iterator
from typing import Any

from deadpan.evaluation.experiment_result import ExperimentResult
from deadpan.evaluation.figures import Figure, IntervalChart, Table
from deadpan.evaluation.results import DatasetResults
from deadpan.evaluation.sections.comparison import get_macro_f1
from deadpan.evaluation.statistics import apply_holm_correction, run_paired_test


def build_figures(dataset_results: DatasetResults) -> Iterator[Figure]:
    """Yield a table and a chart for each method that is listed in more than one variant."""
    for method in dict.fromkeys(result.experiment.method.method for result in dataset_results.results):
        base, *variants = sorted(dataset_results.filter_by_method(method), key=lambda result: result.name != method)
        if not variants:
            continue
        rows = [build_variant_row(base, base)]
        tests = [run_paired_test(variant.unit_counts, base.unit_counts) for variant in variants]
        p_values = apply_holm_correction([test.p_value for test in tests])
        for variant, test, p_value in zip(variants, tests, p_values, strict=True):
            test_cells = {"Change": test.gain, "95% interval": test.interval, "Corrected p": p_value}
            rows.append(build_variant_row(variant, base) | test_cells)
        note = f"Changes in macro-F1 from {base.name}, with Holm's correction over this table."
        yield Table(f"Variants of {method}", rows, note=note)
        scores = {result.name: get_macro_f1(result) for result in (base, *variants)}
        yield IntervalChart(f"Macro-F1 of the variants of {method}", {"": scores})


def build_variant_row(variant: ExperimentResult, base: ExperimentResult) -> dict[str, Any]:
    """Build the row with a variant's scores and the settings in which it differs from `base`."""
    settings, base_settings = (result.experiment.method.model_dump(mode="json") for result in (variant, base))
    return {
        "Variant": variant.name,
        "Differs in": "; ".join(describe_differences(settings, base_settings)),
        "Accuracy": variant.metrics["accuracy"],
        "Macro-F1": variant.metrics["macro_f1"],
    }


def describe_differences(settings: dict[str, Any], base_settings: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """Yield `key: value` for each setting that differs. A URL may contain a password, so only its key is given."""
    for name, value in settings.items():
        base_value = base_settings.get(name)
        if value == base_value:
            continue
        if isinstance(value, dict) and isinstance(base_value, dict) and value.keys() == base_value.keys():
            yield from describe_differences(value, base_value, f"{prefix}{name}.")
        elif name.endswith("url"):
            yield f"{prefix}{name}"
        else:
            yield f"{prefix}{name}: {json.dumps(list(value) if isinstance(value, dict) else value)}"
