"""Sum a node's gradients, hessians and rows by bin.

Rows are taken a chunk at a time and a slab at a time. That way their words add up within the nearest caches, and only
the chunk's totals are unpacked into the histogram.
"""

import numpy as np

from ensemblage.engine.boosted.bins import BIN_STEP, GRADIENT, HESSIAN, ROWS, SLAB, Bins, word_place
from ensemblage.engine.boosted.gradients import span_at
from ensemblage.engine.boosted.state import CHUNK, LOOK_AHEAD, NONE, ROW_BITS, SUM_BITS, Own, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import LANES, Lanes, astype, full, gather_at, load, minimum, store
from ensemblage.engine.native.machine import LOW, prefetch

GROUP_CELLS = (256 + 17) * LANES  # Not a power of two, or groups would compete for the same places in the cache.


@inlined
def slot_start(bins: Bins, slot: int) -> int:
    return slot * bins.group_cells[bins.n_groups]


@inlined
def _share_start(bins: Bins, work: Work, share: int, n_shares: int) -> int:
    """Where a share of the filled node is summed. Several stay out of its slot, which other cores will want."""
    return slot_start(bins, work.n_slots + share if n_shares > 1 else work.nodes[work.orders[0].filled].slot)


@inlined
def unpack(words: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The gradient, hessian and rows, of a word or of lanes of them."""
    high, low = astype(words >> 32, np.int32), astype(words, np.int32)
    hessian = (high & (2 ** (32 - SUM_BITS) - 1)) << (32 - ROW_BITS) | (low >> ROW_BITS) & (2 ** (32 - ROW_BITS) - 1)
    return high >> (32 - SUM_BITS), hessian, low & (2**ROW_BITS - 1)


@inlined
def _add_four(cells: np.ndarray, at: int, row_bytes: int, word: int) -> None:
    cells[at + (row_bytes & 0xFF) * LANES] += word
    cells[at + (row_bytes >> 8 & 0xFF) * LANES + 1] += word
    cells[at + (row_bytes >> 16 & 0xFF) * LANES + 2] += word
    cells[at + (row_bytes >> 24 & 0xFF) * LANES + 3] += word


@inlined
def _add_group(cells: np.ndarray, group: int, width: int, row_words: np.ndarray, at: int, word: int) -> None:
    if width > group * LANES:
        row_bytes = row_words[at + group]
        _add_four(cells, group * GROUP_CELLS, row_bytes, word)
        if width > group * LANES + 4:
            _add_four(cells, group * GROUP_CELLS + 4, row_bytes >> 32, word)


@helper
def _add_rows(row_words: np.ndarray, first: int, step: int, width: int, own: Own, count: int) -> None:
    """In `width` strips of one slab."""
    for i in range(count):
        prefetch(row_words, first + own.rows[i + LOOK_AHEAD] * step)
        at, word = first + own.rows[i] * step, own.words[i]
        _add_group(own.cells, 0, width, row_words, at, word)
        if width > LANES:
            _add_group(own.cells, 1, width, row_words, at, word)
            _add_group(own.cells, 2, width, row_words, at, word)
            _add_group(own.cells, 3, width, row_words, at, word)


@helper
def _add_chunk(
    bins: Bins, first: int, end: int, own: Own, count: int, histogram: np.ndarray, start: int, is_first: bool
) -> None:
    leading = first
    for group in range(first, end):
        if group == first or group % SLAB == 0:
            (at, step), leading = word_place(bins, group), group
            width = minimum(minimum(end, group - group % SLAB + SLAB) * LANES, bins.n_strips) - group * LANES
            _add_rows(bins.row_words, at, step, width, own, count)
        cell = (group - leading) * GROUP_CELLS
        for to in range(start + bins.group_cells[group], start + bins.group_cells[group + 1], BIN_STEP):
            gradient, hessian, rows = unpack(load(own.cells, cell))
            store(own.cells, cell, 0)
            cell += LANES
            if not is_first:
                gradient, hessian = gradient + load(histogram, to + GRADIENT), hessian + load(histogram, to + HESSIAN)
                rows += load(histogram, to + ROWS)
            store(histogram, to + GRADIENT, gradient)
            store(histogram, to + HESSIAN, hessian)
            store(histogram, to + ROWS, rows)


@helper
def fill_groups(bins: Bins, first: int, end: int, work: Work, own: Own, share: int, n_shares: int) -> None:
    """Sum some groups of a dense table, over every `n_shares`-th shard."""
    start, count, is_first = _share_start(bins, work, share, n_shares), 0, True
    for shard in range(share, work.n_shards, n_shares):
        span = work.spans[span_at(work, shard, 0, work.orders[0].filled)]
        place, last = span & LOW, span >> 32
        while place < last:
            if count == CHUNK:
                _add_chunk(bins, first, end, own, count, work.histograms, start, is_first)
                count, is_first = 0, False
            taken = minimum(last - place, CHUNK - count)
            for i in range(0, taken, LANES):
                store(own.rows, count + i, load(work.members, place + i))
                store(own.words, count + i, gather_at(work.words, 0, 1, work.members, place + i))
            place, count = place + taken, count + taken
    _add_chunk(bins, first, end, own, count, work.histograms, start, is_first)


@helper
def fill_sparse(bins: Bins, work: Work, share: int, n_shares: int) -> None:
    """Sum the non-zeros of a sparse table, over every `n_shares`-th shard."""
    histogram, start = work.histograms, _share_start(bins, work, share, n_shares)
    for cell in range(start, start + slot_start(bins, 1), LANES):
        store(histogram, cell, 0)
    for shard in range(share, work.n_shards, n_shares):
        span = work.spans[span_at(work, shard, 0, work.orders[0].filled)]
        for place in range(span & LOW, span >> 32):
            row = work.members[place]
            gradient, hessian, _ = unpack(work.words[row])
            for i in range(bins.row_starts[row], bins.row_starts[row + 1]):
                cell = start + bins.row_cells[i]
                histogram[cell + GRADIENT] += gradient
                histogram[cell + HESSIAN] += hessian
                histogram[cell + ROWS] += 1


@inlined
def _sum_bins(histogram: np.ndarray, start: int, end: int) -> tuple[Lanes, Lanes, Lanes]:
    gradient = hessian = rows = full(0, np.int32)
    for cell in range(start, end, BIN_STEP):
        gradient, hessian = gradient + load(histogram, cell + GRADIENT), hessian + load(histogram, cell + HESSIAN)
        rows += load(histogram, cell + ROWS)
    return gradient, hessian, rows


@inlined
def _subtract(histogram: np.ndarray, cell: int, offset: int) -> None:
    store(histogram, cell + offset, load(histogram, cell + offset) - load(histogram, cell))


@helper
def complete_group(bins: Bins, work: Work, group: int) -> None:
    """Add the threads' shares and a sparse table's zeros, and take the result from the parent to get the sibling."""
    orders, histogram, filled = work.orders[0], work.histograms, _share_start(bins, work, 0, 1)
    start, end = filled + bins.group_cells[group], filled + bins.group_cells[group + 1]
    first = _share_start(bins, work, 0, orders.n_fills) - filled
    for share in range(1, orders.n_fills):
        so_far, offset = first if share == 1 else 0, _share_start(bins, work, share, orders.n_fills) - filled
        for cell in range(start, end, LANES):
            store(histogram, cell, load(histogram, cell + so_far) + load(histogram, cell + offset))
    if bins.is_sparse:
        node, (gradient, hessian, rows) = work.nodes[orders.filled], _sum_bins(histogram, start, end)
        for lane in range(LANES):
            cell = start + bins.strips[group * LANES + lane].zero_bin * BIN_STEP + lane
            histogram[cell + GRADIENT] += node.gradient - gradient[lane]
            histogram[cell + HESSIAN] += node.hessian - hessian[lane]
            histogram[cell + ROWS] += node.rows - rows[lane]
    if orders.derived != NONE:
        offset = slot_start(bins, work.nodes[orders.derived].slot) - filled
        for cell in range(start, end, BIN_STEP):
            _subtract(histogram, cell + GRADIENT, offset)
            _subtract(histogram, cell + HESSIAN, offset)
            _subtract(histogram, cell + ROWS, offset)
