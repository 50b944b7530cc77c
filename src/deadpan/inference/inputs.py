"""Converts the containers that Python callers pass, such as pandas and NumPy objects, to lists."""

from collections.abc import Iterable
from typing import Any


def convert_to_list(values: Iterable[Any], parameter: str) -> list[Any]:
    """Return one item for each row of `values`, with None for the missing values of an array or a frame.

    Args:
        values: An iterable, a single string, or a table with one column.
        parameter: The caller's name for `values`, for error messages.

    Raises:
        ValueError: `values` is a table with several columns.
    """
    if isinstance(values, str | bytes):
        return [values]
    if not hasattr(values, "shape"):
        return list(values)

    import numpy as np
    import pandas as pd

    array = np.asarray(values, dtype=object)
    if array.ndim == 2 and array.shape[1] != 1:
        raise ValueError(
            f"Expected {parameter} to have one column, got {array.shape[1]}. Select a column, or use detect_frame."
        )
    column = array.reshape(-1)
    return [
        None if is_missing else value.tolist() if isinstance(value, np.ndarray) else value
        for value, is_missing in zip(column, pd.isna(column), strict=True)
    ]
