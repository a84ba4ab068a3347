"""The user's numbers as kernels read them: one type for every precision and layout, and no copy."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ensemblage.engine.native.jit import inlined
from ensemblage.engine.native.lanes import where
from ensemblage.engine.native.memory import frozen

SINGLE, DOUBLE, SPARSE = range(3)

_NO_SINGLES, _NO_DOUBLES, _NO_INDICES = (frozen(np.empty(0, kind)) for kind in (np.float32, np.float64, np.int64))


class Values(NamedTuple):
    storage: int
    n_rows: int
    n_columns: int
    singles: np.ndarray = _NO_SINGLES
    doubles: np.ndarray = _NO_DOUBLES
    row_step: int = 0
    column_step: int = 0
    row_starts: np.ndarray = _NO_INDICES
    cell_columns: np.ndarray = _NO_INDICES


def values_of(matrix: Any, has_categories: bool) -> Values:
    """Wrap a float32 or float64 array, or a float64 CSR matrix with sorted indices."""
    n_rows, n_columns = map(int, matrix.shape)
    if not isinstance(matrix, np.ndarray):
        if has_categories:
            raise ValueError("A sparse matrix cannot hold columns of categories.")
        starts, columns = (frozen(np.ascontiguousarray(part, np.int64)) for part in (matrix.indptr, matrix.indices))
        doubles = frozen(np.ascontiguousarray(matrix.data))
        return Values(SPARSE, n_rows, n_columns, _NO_SINGLES, doubles, 0, 0, starts, columns)
    size = matrix.itemsize
    if not matrix.flags.forc and any(stride < 0 or stride % size for stride in matrix.strides):
        matrix = np.ascontiguousarray(matrix)
    row_step, column_step = matrix.strides[0] // size, matrix.strides[1] // size
    if matrix.flags.forc:
        cells = frozen(matrix.ravel("K"))
    else:
        cells = frozen(as_strided(matrix, ((n_rows - 1) * row_step + (n_columns - 1) * column_step + 1,), (size,)))
    if size == 4:
        return Values(SINGLE, n_rows, n_columns, cells, _NO_DOUBLES, row_step, column_step)
    return Values(DOUBLE, n_rows, n_columns, _NO_SINGLES, cells, row_step, column_step)


@inlined
def first_at_least(items: np.ndarray, start: int, end: int, wanted: int) -> int:
    """Binary search in the sorted `items[start:end]`; `end` if all are smaller."""
    size = end - start
    while size > 1:
        half = size >> 1
        start = where(items[start + half - 1] < wanted, start + half, start)
        size -= half
    return start + (size == 1 and items[start] < wanted)


@inlined
def dense_value(values: Values, row: int, column: int) -> float:
    cell = row * values.row_step + column * values.column_step
    return np.float64(values.singles[cell]) if values.storage == SINGLE else values.doubles[cell]


@inlined
def value_at(values: Values, row: int, column: int) -> float:
    if values.storage != SPARSE:
        return dense_value(values, row, column)
    end = values.row_starts[row + 1]
    cell = first_at_least(values.cell_columns, values.row_starts[row], end, column)
    return values.doubles[cell] if cell < end and values.cell_columns[cell] == column else 0.0
