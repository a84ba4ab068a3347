"""Recognising the container that a table came in."""

import sys
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from ensemblage.columns.frames import frame_table, pandas_table
from ensemblage.columns.limits import check_shape
from ensemblage.columns.matrix import as_csr, as_floats
from ensemblage.columns.table import ArrayTable, SparseTable, Table


def count_rows(X: Any) -> int:
    """The number of rows of a table, without reading it."""
    if isinstance(X, list | tuple) and X and _is_row(X[0]):
        return len(X)
    shape = getattr(X, "shape", None)
    if isinstance(shape, tuple) and len(shape) == 2 and isinstance(shape[0], int):
        return shape[0]
    return open_table(X).shape[0]


def open_table(X: Any) -> Table:
    check_shape(X)
    table = _open(X)
    if 0 in table.shape:
        lacking = "feature" if table.shape[0] else "sample"
        raise ValueError(f"X has 0 {lacking}(s) (shape={table.shape}) while a minimum of 1 is required.")
    return table


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance` for an optional library, which has no instances until someone else imports it."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def unmasked(array: np.ndarray) -> np.ndarray:
    """A base-class array, with missing values in place of masked ones."""
    values = np.asarray(array)
    if not np.ma.is_masked(array):
        return values
    mask = np.ma.getmaskarray(array)
    if values.dtype.kind in "fiub":
        return np.where(mask, np.nan, as_floats(values))
    gap: Any = np.array("NaT", values.dtype) if values.dtype.kind in "Mm" else None
    return np.where(mask, gap, values)


def _open(X: Any) -> Table:
    if type(X) is np.ndarray:
        return ArrayTable(_two_dimensional(X))
    if is_instance(X, "pandas", "DataFrame"):
        return pandas_table(X)
    if sparse.issparse(X):
        return SparseTable(as_csr(_two_dimensional(X)))
    if is_instance(X, "pyarrow", "RecordBatch"):
        X = sys.modules["pyarrow"].Table.from_batches([X])
    try:
        frame = nw.from_native(X, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise ValueError(f"X has duplicate column names. {error}") from None
    if isinstance(frame, nw.DataFrame):
        return frame_table(frame)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"X is a lazy {type(X).__name__}; collect it into a data frame first.")
    if hasattr(X, "__array__"):
        return ArrayTable(_two_dimensional(unmasked(np.asanyarray(X))))
    if _is_row(X):
        return ArrayTable(_two_dimensional(_stack_rows(X)))
    hint = " Make a data frame of it, or pass one record to predict_one." if isinstance(X, Mapping) else ""
    raise TypeError(f"X must be an array, a data frame or a list of rows, got {type(X).__name__}.{hint}")


def _two_dimensional(array: Any) -> Any:
    if array.ndim == 2:
        return array
    message = f"Expected a 2D table, got {array.ndim}D input of shape {array.shape}."
    if array.ndim < 2:
        message += " Reshape your data: reshape(-1, 1) if it is one column, reshape(1, -1) if it is one row."
    raise ValueError(message)


def _is_row(value: Any) -> bool:
    return np.ndim(value) > 0 if hasattr(value, "ndim") else _is_sequence(value)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _stack_rows(rows: Sequence[Any]) -> np.ndarray:
    """A numeric array if all cells are numbers, else one of objects: NumPy would turn numbers into text."""
    if not (rows and _is_row(rows[0])):
        return np.fromiter(rows, object)
    width = len(rows[0])
    for index, row in enumerate(rows):
        if not (type(row) is list or _is_row(row)) or len(row) != width:
            raise ValueError(f"Row {index} of X is not a sequence of {width} values, as row 0 is.")
    if all(isinstance(cell, float | int | np.number) for cell in rows[0]):
        try:
            array = np.asarray(rows)
        except ValueError:
            pass  # a nested cell, refused later with its column
        else:
            if array.dtype.kind in "fiub":
                return array
    return np.fromiter(chain.from_iterable(rows), object).reshape(len(rows), width)
