"""Where to cut a column of numbers into bins, judged from a sample of its rows.

Few distinct values get a bin each. Otherwise bins hold equal numbers of rows, with two exceptions. A value that would
fill several bins counts as one bin's worth, which leaves the others for the rest of the column. And towards either
end bins halve in size, since in a long tail a few rows span most of the range. All of it goes by rank alone.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.lanes import maximum, minimum
from ensemblage.engine.native.machine import as_int, bare, bit_length
from ensemblage.engine.native.threads import share
from ensemblage.engine.thresholds import threshold_between

MAX_BINS = 255  # And one for missing values.

_CELLS_PER_TASK = 2**15
_BINS_PER_TAIL_BIN = 24


class Edges(NamedTuple):
    """Column c has `n_bins[c]` bins, and `tops[starts[c] + b]` is the greatest value of bin b.

    Bin 0 is for missing values, and its top is minus infinity. A column that no split can use has no bins.
    """

    starts: np.ndarray
    n_bins: np.ndarray
    tops: np.ndarray


@inlined
def _count_distinct(
    ordered: np.ndarray, start: int, end: int, zeros: int, values: np.ndarray, counts: np.ndarray
) -> int:
    """List each value of `ordered[start:end]` and of `zeros` more zeros once, with how often it occurs."""
    last, previous, run = -1, np.nan, 0
    while (start < end and ordered[start] == ordered[start]) or zeros:
        value, count = ordered[start] if start < end else np.nan, 1
        if zeros and not value < 0:
            value, count, zeros = 0.0, zeros, 0
        else:
            start += 1
        is_new = value != previous
        last, run, previous = last + is_new, run * (1 - is_new) + count, value
        values[last], counts[last] = value, run
    return last + 1


@inlined
def _cap_counts(counts: np.ndarray, n_values: int, mass: int, most: int, max_bins: int) -> int:
    """Lower the counts until none exceeds a bin's worth, and return their sum."""
    while most > mass // max_bins + 1:
        most, mass = mass // max_bins + 1, 0
        for i in range(n_values):
            counts[i] = minimum(counts[i], most)
            mass += counts[i]
    return mass


@kernel
def _cut_columns(
    ordered: np.ndarray,
    bounds: np.ndarray,
    n_rows: int,
    max_bins: int,
    min_leaf: int,
    edges: Edges,
    values: np.ndarray,
    counts: np.ndarray,
) -> None:
    """`ordered` holds the columns end to end, each sorted with NaN last. What a column lacks of `n_rows` is zeros."""
    n_columns = len(bounds) - 1
    ordered, bounds, edges, values, counts = bare((ordered, bounds, edges, values, counts))
    for column in range(n_columns):
        start, end = bounds[column], bounds[column + 1]
        n_values = _count_distinct(ordered, start, end, n_rows - (end - start), values, counts)
        mass = most = 0
        for i in range(n_values):
            mass, most = mass + counts[i], maximum(most, counts[i])
        if n_rows - maximum(most, n_rows - mass) < min_leaf:
            continue
        is_crowded, first = n_values > max_bins, edges.starts[column]
        if is_crowded:
            mass = _cap_counts(counts, n_values, mass, most, max_bins)
        n_tail = minimum(bit_length(mass // (max_bins * min_leaf)), max_bins // _BINS_PER_TAIL_BIN)
        per_row, reach = (max_bins - 2 * n_tail) / mass * (1 + 1e-12), min_leaf << n_tail
        top, below, zone = first + 1, 0, -n_tail
        for i in range(n_values - 1):
            below += counts[i]
            above = mass - below - 1
            reached = as_int(below * per_row) + (bit_length(below // min_leaf) if below < reach else n_tail)
            reached -= bit_length(above // min_leaf) if above < reach else n_tail
            if reached > zone or not is_crowded:
                edges.tops[top] = threshold_between(values[i], values[i + 1], 0.5)
                top, zone = top + 1, reached
        edges.tops[first], edges.tops[top], edges.n_bins[column] = -np.inf, np.inf, top + 1 - first


def find_edges(matrix: Any, rows: np.ndarray | None, max_bins: int, min_leaf: int, threads: int) -> Edges:
    """From the given rows, or from all. `min_leaf` is the fewest of them that a leaf may hold."""
    n_rows, n_columns = matrix.shape[0] if rows is None else len(rows), matrix.shape[1]
    is_dense = isinstance(matrix, np.ndarray)
    if is_dense:
        bounds = np.arange(n_columns + 1) * n_rows
    else:
        matrix = (matrix if rows is None else matrix[rows]).tocsc()
        bounds = matrix.indptr.astype(np.int64)
    room = np.minimum(np.diff(bounds) + 1, max_bins) + 1
    starts = np.cumulative_sum(room, include_initial=True)
    edges = Edges(starts, np.zeros(n_columns, np.int64), np.empty(starts[-1]))

    def cut(span: tuple[int, int]) -> None:
        first, end = span
        own = bounds[first : end + 1] - bounds[first]
        if is_dense:
            ordered = np.array(matrix[slice(None) if rows is None else rows, first:end].T, order="C")
            ordered.sort()
        else:
            ordered = matrix.data[bounds[first] : bounds[end]]
            ordered = ordered[np.lexsort((ordered, np.repeat(own[:-1], np.diff(own))))]
        part = Edges(starts[first:end], edges.n_bins[first:end], edges.tops)
        values, counts = np.empty(n_rows), np.empty(n_rows, np.int64)
        _cut_columns(
            ordered.astype(np.float64, copy=False).ravel(), own, n_rows, max_bins, min_leaf, part, values, counts
        )

    firsts = sorted({0, *np.searchsorted(bounds, np.arange(0, bounds[-1], _CELLS_PER_TASK)).tolist(), n_columns})
    share(cut, list(pairwise(firsts)), threads)
    return edges
