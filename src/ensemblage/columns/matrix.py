"""The table as numbers, and scans of it that need no temporary of its size."""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

Matrix: TypeAlias = np.ndarray | sparse.csr_array
"""Aligned native float32 or float64 with any strides, or canonical float64 CSR. Missing is NaN.

It may share memory with the user's table, so it is never written to.
"""

_BLOCK = 1 << 16  # cells scanned at a time


def float_type(dtype: np.dtype) -> type[np.floating]:
    """The narrower float type that keeps every value of `dtype` apart."""
    return np.float32 if dtype.itemsize <= (4 if dtype.kind == "f" else 2) else np.float64


def as_floats(array: np.ndarray) -> np.ndarray:
    return array.astype(float_type(array.dtype), copy=not array.flags.aligned)


def as_csr(X: Any) -> sparse.csr_array:
    """Any sparse matrix in canonical form, sharing what memory it can."""
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported: X is a sparse matrix of complex numbers.")
    try:
        matrix = _checked(X)
        if matrix.format != "csr":
            matrix = _checked(matrix.tocsr())
    except ValueError as error:
        raise ValueError(f"X is a malformed sparse matrix: {error}.") from None
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    matrix.data = np.require(matrix.data, np.float64, ["C", "A"])
    matrix.indices = np.require(matrix.indices, requirements=["C", "A"])
    matrix.indptr = np.require(matrix.indptr, requirements=["C", "A"])
    return matrix


def _checked(X: Any) -> Any:
    """A new object on the same buffers: SciPy's checks modify their object and trust its cached flags."""
    if X.format == "coo":
        return sparse.coo_array((X.data, (X.row, X.col)), shape=X.shape)
    if X.format not in ("csr", "csc", "bsr"):
        return X
    if (X.indptr[1:] < X.indptr[:-1]).any():  # SciPy skips this when the last entry is 0
        raise ValueError("indptr must not decrease")
    matrix = getattr(sparse, f"{X.format}_array")((X.data, X.indices, X.indptr), shape=X.shape)
    matrix.check_format(full_check=True)
    return matrix


def dense_columns(matrix: Matrix, columns: Any) -> np.ndarray:
    """A new float64 array of a few columns."""
    taken = matrix[:, columns]
    return taken.astype(np.float64, copy=False) if isinstance(taken, np.ndarray) else taken.toarray()


def replace_columns(matrix: sparse.csr_array, columns: dict[int, np.ndarray]) -> sparse.csr_array:
    kept = matrix.copy()
    kept.data[np.isin(kept.indices, list(columns))] = 0
    new = sparse.coo_array(np.column_stack(list(columns.values())))
    positions = np.array(list(columns))
    return as_csr(kept + sparse.csr_array((new.data, (new.row, positions[new.col])), shape=matrix.shape))


def find_infinity(matrix: Matrix) -> tuple[int, float] | None:
    """The column and value of an infinite cell, if there is one."""
    cells: np.ndarray = matrix if isinstance(matrix, np.ndarray) else matrix.data
    blocks: Any = (cells,)
    if cells.size > _BLOCK:
        blocks = np.nditer(cells, ["external_loop", "buffered"], buffersize=_BLOCK)
    for block in blocks:
        if np.count_nonzero(np.isinf(block)):
            place = np.unravel_index(np.isinf(cells).argmax(), cells.shape)
            column = place[1] if isinstance(matrix, np.ndarray) else matrix.indices[place]
            return int(column), float(cells[place])
    return None


def empty_columns(matrix: Matrix) -> list[int]:
    """The columns in which every value is missing."""
    n_rows = matrix.shape[0]
    if not isinstance(matrix, np.ndarray):
        columns, counts = np.unique(matrix.indices[np.isnan(matrix.data)], return_counts=True)
        return columns[counts == n_rows].tolist()
    columns = np.flatnonzero(np.isnan(matrix[0]))
    start = 1
    while len(columns) and start < n_rows:
        stop = start + _BLOCK // len(columns) + 1
        columns = columns[np.isnan(matrix[start:stop, columns]).all(axis=0)]
        start = stop
    return columns.tolist()
