"""What the methods listed in params.yaml require of a dataset."""

from collections.abc import Iterator

from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.datasets import stream_dataset
from deadpan.data.example import SourceRow
from deadpan.errors import DeadpanError
from deadpan.methods.distill.base import DistillingMethod
from deadpan.settings import Settings


def get_dataset_requirements(settings: Settings) -> dict[str, bool]:
    """Return whether any listed method needs a text in each row, and whether any needs labelled training rows."""
    methods = {name: settings.build_method(name) for name in settings.methods}
    parts = [part for name, method in methods.items() for part in method.get_parts(name).values()]
    return {
        "needs_text": not all(part.reads_media for part in parts),
        "needs_training": any(methods[name].needs_training for name in list_methods_needing_labels(settings)),
    }


def list_methods_needing_labels(settings: Settings) -> list[str]:
    """List the methods that are trained or tested on labelled rows only, which is all but `distill`."""
    return [name for name in settings.methods if not isinstance(settings.build_method(name), DistillingMethod)]


def stream_required_rows(settings: Settings, dataset: str) -> tuple[Iterator[SourceRow], DatasetInfo]:
    """Return the result of `stream_dataset`, which includes unlabelled rows if `distill` is listed.

    The iterator then raises `DeadpanError` at its end if another listed method would have no test rows.
    """
    method_names = list_methods_needing_labels(settings)
    require_labels = method_names == settings.methods
    columns = list_required_columns(settings)
    rows, info = stream_dataset(dataset, settings.sources, settings.ingest, columns, require_labels=require_labels)

    def iter_checked_rows() -> Iterator[SourceRow]:
        yield from rows
        if method_names and not require_labels and "test" not in info.kept:
            raise DeadpanError(
                f"The dataset {dataset!r} has no labelled test rows for {', '.join(method_names)}. {info.split} "
                "Label more rows, or list only distill under `methods`. Its teacher need not be listed."
            )

    return iter_checked_rows(), info


def list_required_columns(settings: Settings) -> list[str]:
    """List the extra input columns that the listed methods read."""
    return sorted({column for name in settings.methods for column in settings.build_method(name).required_columns})
