"""The report's sections. Each is a function that yields the tables and charts of one dataset, if it has any."""

from collections.abc import Callable, Iterable

from deadpan.evaluation.figures import Figure
from deadpan.evaluation.results import DatasetResults
from deadpan.evaluation.sections import (
    comparison,
    cost,
    definitions,
    errors,
    escalation,
    published,
    rationales,
    sevade,
    variants,
    world_model,
)

SECTIONS: dict[str, Callable[[DatasetResults], Iterable[Figure]]] = {
    "Comparison": comparison.build_figures,
    "Errors and calibration": errors.build_figures,
    "Published figures": published.build_figures,
    "Models and cost": cost.build_figures,
    "Fusion": escalation.build_figures,
    "Variants": variants.build_figures,
    "World-model signals": world_model.build_figures,
    "SEVADE's analysts": sevade.build_figures,
    "Definitions": definitions.build_figures,
    "Clips and rationales": rationales.build_figures,
}
