"""A table binned once for boosting: a byte per value, with 0 for a missing one.

A strip is a column of such bytes. A column of numbers makes one strip, and a column of categories one for each 255
levels, in which the other levels count as missing. Strips stand in groups of eight with about as many bins, a strip
per vector lane. A group's histogram is [bin, channel, lane].
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ensemblage.engine.boosted.edges import MAX_BINS, Edges, find_edges
from ensemblage.engine.codes import check_row_count
from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.lanes import LANES, minimum, where
from ensemblage.engine.native.machine import as_int, bare
from ensemblage.engine.native.memory import frozen, scratch
from ensemblage.engine.native.threads import count_tasks, share
from ensemblage.engine.values import SPARSE, Values, dense_value, first_at_least, values_of

GRADIENT, HESSIAN, ROWS, BIN_STEP = range(0, 4 * LANES, LANES)
SLAB = 4  # Groups whose bytes lie side by side in a row.
NUMBERS = -1

MOST_LEVEL_STRIPS = 64  # Rarer levels than these hold go with the missing values.
MAX_BIN_ROWS = 2**26 // 3  # In a histogram, whose cells are numbered with 31 bits.

_SAMPLE_ROWS = 200_000
_ROWS_AT_ONCE = 256
_FEWEST_CELLS, _MOST_CELLS = 2**14, 2**20  # Per task.
_CELLS_PER_NON_ZERO = 12  # A sparse table this full is quicker to fit as bytes, which take about twice its room.

STRIP = np.dtype(
    [(name, np.int64) for name in ("column", "n_bins", "first_level", "first_top", "zero_bin", "first_cell")],
    align=True,
)


class Bins(NamedTuple):
    n_rows: int  # With those that fill the last vector.
    n_strips: int
    n_groups: int
    is_sparse: bool
    strips: np.ndarray  # Of STRIP, by group and lane. Unused lanes have no bins.
    by_column: np.ndarray  # The strips' numbers, in the order of their columns.
    tops: np.ndarray
    group_cells: np.ndarray  # Where each group begins in a histogram.
    # Dense tables are kept twice, since a split reads one strip and a histogram reads whole rows.
    strip_bytes: np.ndarray  # [strip, row]
    row_words: np.ndarray  # [slab, row, group in the slab], a byte per lane.
    # Sparse tables keep the histogram cell of each non-zero, by row and in order.
    row_starts: np.ndarray
    row_cells: np.ndarray


@inlined
def word_place(bins: Bins, group: int) -> tuple[int, int]:
    """Where the group's word of row 0 lies in `row_words`, and the step to the next row's."""
    first = group - group % SLAB
    return first * bins.n_rows + group - first, minimum(bins.n_groups - first, SLAB)


@inlined
def _bin_of(strip: Any, tops: np.ndarray, value: float) -> int:
    """No top is below NaN, so a missing value stays in bin 0."""
    return first_at_least(tops, strip.first_top, strip.first_top + strip.n_bins, value) - strip.first_top


@kernel
def _bin_rows(values: Values, offset: int, bins: Bins, row_bytes: np.ndarray) -> None:
    values, bins, row_bytes = bare((values, bins, row_bytes))
    for low in range(0, values.n_rows, _ROWS_AT_ONCE):
        for number in range(bins.n_strips):
            strip, (at, step) = bins.strips[number], word_place(bins, number // LANES)
            for row in range(low, minimum(low + _ROWS_AT_ONCE, values.n_rows)):
                value = dense_value(values, row, strip.column)
                if strip.first_level == NUMBERS:
                    byte = _bin_of(strip, bins.tops, value)
                else:
                    level = value - strip.first_level + 1
                    byte = as_int(where((level > 0) & (level < strip.n_bins), level, 0.0))
                bins.strip_bytes[number * bins.n_rows + offset + row] = byte
                row_bytes[(at + (offset + row) * step) * LANES + number % LANES] = byte


@kernel
def _bin_cells(strips: np.ndarray, tops: np.ndarray, numbers: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = _bin_of(strips[numbers[i]], tops, values[i])


def _sample(n_rows: int, rows: np.ndarray | None) -> np.ndarray | None:
    """One row from each equal stretch. Golden-ratio steps within them keep clear of any period in the table."""
    count = n_rows if rows is None else len(rows)
    if count <= _SAMPLE_ROWS:
        return rows
    stretches = np.arange(_SAMPLE_ROWS)
    chosen = ((stretches + stretches * 0.6180339887498949 % 1) * (count / _SAMPLE_ROWS)).astype(np.int64)
    return chosen if rows is None else rows[chosen]


def _list_strips(matrix: Any, level_counts: np.ndarray, edges: Edges, min_level: int) -> np.ndarray:
    """In the order of their columns."""
    n_levels = level_counts.astype(np.int64)
    for column in np.flatnonzero(level_counts > MAX_BINS):
        levels = matrix[:, column]
        common = np.flatnonzero(np.bincount(levels[levels >= 0].astype(np.int64)) >= min_level)
        n_levels[column] = min(common.max(initial=0) + 1, MOST_LEVEL_STRIPS * MAX_BINS)
    counts = np.where(edges.n_bins > 0, np.maximum(-(-n_levels // MAX_BINS), 1), 0)
    strips = np.zeros(counts.sum(), STRIP)
    strips["column"] = columns = np.repeat(np.arange(len(counts)), counts)
    first_levels = (np.arange(len(strips)) - (counts.cumsum() - counts)[columns]) * MAX_BINS
    is_category = level_counts[columns] > 0
    strips["first_level"] = np.where(is_category, first_levels, NUMBERS)
    level_bins = np.minimum(n_levels[columns] - first_levels, MAX_BINS) + 1
    strips["n_bins"] = np.where(is_category, level_bins, edges.n_bins[columns])
    strips["first_top"] = edges.starts[columns]
    return strips


def _arrange(listed: np.ndarray, tops: np.ndarray, n_rows: int, is_sparse: bool) -> Bins:
    order, n_groups = np.argsort(-listed["n_bins"], kind="stable"), -(-len(listed) // LANES)
    strips = np.zeros(n_groups * LANES, STRIP)
    strips["first_level"] = NUMBERS
    strips[: len(listed)] = listed[order]
    group_cells = np.cumulative_sum(strips["n_bins"][::LANES], include_initial=True) * BIN_STEP
    if group_cells[-1] > MAX_BIN_ROWS * BIN_STEP:
        raise ValueError(f"X needs more than {MAX_BIN_ROWS * LANES:,} bins; use fewer columns, or lower max_bins.")
    strips["first_cell"] = (group_cells[:-1, None] + np.arange(LANES)).ravel()
    n_rows = -(-n_rows // LANES) * LANES
    dense_rows = 0 if is_sparse else n_rows
    dense = np.zeros(len(listed) * dense_rows, np.uint8), scratch(n_groups * dense_rows, np.int64, huge=True)
    dense[1].fill(0)  # Unused lanes are added up too.
    sparse = np.zeros((n_rows + 1) * is_sparse, np.int64), np.empty(0, np.int32)
    return Bins(n_rows, len(listed), n_groups, is_sparse, strips, order.argsort(), tops, group_cells, *dense, *sparse)


def _bin_sparse(matrices: Sequence[Any], bins: Bins) -> Bins:
    def bins_of(numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
        found = np.empty(len(numbers), np.int64)
        _bin_cells(bins.strips, bins.tops, numbers, frozen(values), found)
        return found

    used, strip_of = np.arange(bins.n_strips), np.full(matrices[0].shape[1], -1)
    strip_of[bins.strips["column"][used]] = used
    bins.strips["zero_bin"][used] = bins_of(used, np.zeros(len(used)))
    lengths = np.concatenate([np.diff(matrix.indptr) for matrix in matrices])
    numbers = np.concatenate([strip_of[matrix.indices] for matrix in matrices])
    kept = numbers >= 0
    rows, numbers = np.repeat(np.arange(len(lengths)), lengths)[kept], numbers[kept]
    cells = bins_of(numbers, np.concatenate([matrix.data for matrix in matrices])[kept]) * BIN_STEP
    cells += bins.strips["first_cell"][numbers] + (rows << 32)
    cells.sort()
    np.cumsum(np.bincount(rows, minlength=bins.n_rows), out=bins.row_starts[1:])
    return bins._replace(row_cells=cells.astype(np.int32))


def _bin_dense(matrix: Any, offset: int, bins: Bins, threads: int) -> None:
    n_rows, n_columns = matrix.shape
    step = -(-n_rows // count_tasks(n_rows * n_columns, _FEWEST_CELLS, _MOST_CELLS, threads))

    def bin_rows(first: int) -> None:
        block = matrix[first : first + step]
        values = values_of(block if isinstance(block, np.ndarray) else block.toarray(), True)
        _bin_rows(values, offset + first, bins, bins.row_words.view(np.uint8))

    share(bin_rows, range(0, n_rows, step), threads)


def bin_table(
    matrices: Sequence[Any],
    level_counts: np.ndarray,
    rows: np.ndarray | None,
    max_bins: int,
    min_leaf: int,
    min_level: int,
    threads: int,
) -> Bins:
    """Bin the rows of the `matrices`, all dense or all sparse, by edges from the given `rows` of the first."""
    matrix = matrices[0]
    check_row_count(n_rows := sum(each.shape[0] for each in matrices))
    is_sparse = values_of(matrix, bool(level_counts.any())).storage == SPARSE
    sample = _sample(matrix.shape[0], rows)
    if sample is not rows:
        min_leaf = 1  # What is rare in a sample may still fill a leaf.
    edges = find_edges(matrix, sample, max_bins, min_leaf, threads)
    listed = _list_strips(matrix, level_counts, edges, min_level)
    is_sparse = is_sparse and matrix.nnz * _CELLS_PER_NON_ZERO < matrix.shape[0] * len(listed)
    bins = _arrange(listed, edges.tops, n_rows, is_sparse)
    if is_sparse:
        return _bin_sparse(matrices, bins)
    offset = 0
    for each in matrices:
        _bin_dense(each, offset, bins, threads)
        offset += each.shape[0]
    return bins
