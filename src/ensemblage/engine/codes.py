"""A table encoded once for growing: each value becomes a 31-bit code that keeps its column's order.

Distinct values always get distinct codes, and a column's units leave no trace. For best splits the code is the
value's rank. Random splits draw uniformly between *values*, so there the code is `spaced`: it spells a float32
that is proportional to the distance from the column's median, moved up a step wherever two would coincide.
A category's code is its level.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.lanes import LANES, Lanes, maximum, view, where
from ensemblage.engine.native.machine import bare
from ensemblage.engine.native.memory import return_freed_memory, scratch
from ensemblage.engine.native.threads import stream

MISSING = -1  # The least code when signed and the greatest when unsigned, so either extreme can ignore it.
MAX_ROWS = 2**27  # Leaves room to move spaced codes up, and to give each row several of a node's 2**30 units.

_SPACED_ZERO = 2**30
_SPACED_REACH = 2.0**-16
_RANK, _SPACED, _LEVEL = range(3)
_MANY_ROWS = 2**19
_CELLS_PER_TASK = 2**16


class Codes(NamedTuple):
    """Dense `cells` are by row, so a row's columns share cache lines. Sparse ones are by column."""

    n_rows: int
    n_columns: int
    level_counts: np.ndarray
    cells: np.ndarray
    is_sparse: bool = False
    column_starts: np.ndarray = np.empty(0, np.int64)
    cell_rows: np.ndarray = np.empty(0, np.int32)
    zero_codes: np.ndarray = np.empty(0, np.int32)
    row_starts: np.ndarray = np.empty(0, np.int64)  # With `row_columns`: where the cells are, by row.
    row_columns: np.ndarray = np.empty(0, np.int32)


@inlined
def spaced_code(position: Lanes) -> Lanes:
    bits = view(position, np.int32)
    return where(bits < 0, _SPACED_ZERO - (bits & 0x7FFFFFFF), _SPACED_ZERO + bits)


@inlined
def spaced_position(code: Lanes) -> Lanes:
    offset = code - _SPACED_ZERO
    return view(where(offset < 0, (0 - offset) | -0x80000000, offset), np.float32)


@kernel
def _code_columns(
    values: np.ndarray, order: np.ndarray, starts: np.ndarray, ways: np.ndarray, cells: np.ndarray, steps: tuple
) -> None:
    """Code the columns that lie end to end in `values`, with infinity for missing; `order` sorts each.

    The code of a column's value i goes to `cells[origins[column] + i * step]`, where `steps` is `origins, step`.
    """
    n_columns = len(ways)
    values, order, starts, ways, cells, (origins, step) = bare((values, order, starts, ways, cells, steps))
    for column in range(n_columns):
        start, end, way = starts[column], starts[column + 1], ways[column]
        median = scale = 0.0
        if way == _SPACED:
            median, scale = _centre_and_scale(values, order, start, end)
        code, previous = -1, -np.inf
        for i in range(start, end):
            value = values[start + order[i]]
            if value == np.inf:
                code = MISSING
            elif way == _RANK:
                code += value > previous
            elif way == _LEVEL:
                code = int(value)
            elif value > previous:
                code = maximum(code + 1, spaced_code(np.float32((value / 2 - median) / scale * _SPACED_REACH)))
            cells[origins[column] + order[i] * step] = code
            previous = value


@inlined
def _centre_and_scale(values: np.ndarray, order: np.ndarray, start: int, end: int) -> tuple[float, float]:
    """Half the median of the distinct values, and half the greatest distance from it. Halves cannot overflow."""
    distinct, highest = 0, -np.inf
    for i in range(start, end):
        value = values[start + order[i]]
        if value < np.inf:
            distinct += value > highest
            highest = value
    lowest = median = values[start + order[start]]
    i, passed = start, 0
    while passed < distinct // 2:
        i += 1
        passed += values[start + order[i]] > median
        median = values[start + order[i]]
    return median / 2, maximum(maximum(highest / 2 - median / 2, median / 2 - lowest / 2), 5e-324)


def _sorting_order(values: np.ndarray) -> np.ndarray:
    """Of each row. Counts, pixels and levels fit 16 bits, where NumPy's stable sort is a much quicker radix sort."""
    with np.errstate(invalid="ignore"):
        for dtype in (np.uint8, np.uint16):
            if (values[:, :16].astype(dtype) == values[:, :16]).all() and (
                (small := values.astype(dtype)) == values
            ).all():
                return small.argsort(kind="stable")
    return values.argsort()


def _run(task: Callable[[Any], None], items: Sequence[Any], threads: int) -> None:
    list(stream(task, items, threads) if len(items) > 1 else map(task, items))


def _encode_dense(matrix: np.ndarray, ways: np.ndarray, codes: Codes, threads: int) -> None:
    n_rows, n_columns = matrix.shape
    width = max(1, _CELLS_PER_TASK // n_rows)

    def encode_columns(first: int) -> None:
        chosen = slice(first, first + width)
        columns = matrix[:, chosen].T
        values = scratch(columns.size, np.float64).reshape(columns.shape)
        np.fmin(columns, np.inf, out=values)  # NaN would slow the sort.
        places = np.arange(len(values) + 1)
        steps = first + places, n_columns
        _code_columns(values.ravel(), _sorting_order(values).ravel(), places * n_rows, ways[chosen], codes.cells, steps)

    _run(encode_columns, range(0, n_columns, width), threads)


def _encode_sparse(matrix: Any, ways: np.ndarray, level_counts: np.ndarray, threads: int) -> Codes:
    n_rows, n_columns = matrix.shape
    by_column = matrix.tocsc()
    column_starts = by_column.indptr.astype(np.int64)
    # One zero stands for all that a column leaves out.
    has_zero = np.diff(column_starts) < n_rows
    values = np.insert(np.fmin(by_column.data, np.inf), column_starts[1:][has_zero], 0.0)
    starts = column_starts + np.cumulative_sum(has_zero, include_initial=True)
    cells = np.empty(len(values), np.int32)

    def encode_columns(span: tuple[int, int]) -> None:
        first, end = span
        own_values, own_starts = values[starts[first] : starts[end]], starts[first : end + 1] - starts[first]
        owners = np.repeat(own_starts[:-1], np.diff(own_starts))
        order = np.lexsort((own_values, owners)) - owners
        _code_columns(own_values, order, own_starts, ways[first:end], cells, (starts[first:end], 1))

    edges = np.searchsorted(starts, np.arange(0, len(values), _CELLS_PER_TASK)).tolist()
    _run(encode_columns, list(pairwise(sorted({*edges, n_columns}))), threads)
    zeros = starts[1:][has_zero] - 1
    zero_codes = np.zeros(n_columns, np.int32)
    zero_codes[has_zero] = cells[zeros]
    rows, by_row = (
        by_column.indices.astype(np.int32),
        (matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)),
    )
    return Codes(
        n_rows, n_columns, level_counts, np.delete(cells, zeros), True, column_starts, rows, zero_codes, *by_row
    )


def check_row_count(n_rows: int) -> None:
    if n_rows > MAX_ROWS:
        raise ValueError(f"X has {n_rows:,} rows, and one fit takes at most {MAX_ROWS:,}.")


def encode(matrix: Any, level_counts: np.ndarray, *, spaced: bool, threads: int) -> Codes:
    """Encode a matrix that `values_of` accepts. `level_counts` is 0 for a column of numbers."""
    n_rows, n_columns = map(int, matrix.shape)
    check_row_count(n_rows)
    level_counts = np.array(level_counts, np.int32)
    ways = np.where(level_counts > 0, _LEVEL, _SPACED if spaced else _RANK)
    if not isinstance(matrix, np.ndarray):
        return _encode_sparse(matrix, ways, level_counts, threads)
    codes = Codes(n_rows, n_columns, level_counts, np.empty(n_rows * n_columns + LANES, np.int32))
    _encode_dense(matrix, ways, codes, threads)
    if n_rows > _MANY_ROWS:
        return_freed_memory()
    return codes
