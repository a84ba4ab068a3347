"""Sum a node's gradients, hessians and rows by bin.

Rows are taken a chunk at a time and a group at a time. That way their words add up in 16 KB, which stays in the
first-level cache, and only the chunk's totals are unpacked into the histogram.
"""

import numpy as np

from ensemblage.engine.boosted.bins import BIN_STEP, GRADIENT, HESSIAN, ROWS, SLAB, Bins, word_place
from ensemblage.engine.boosted.gradients import span_at
from ensemblage.engine.boosted.state import CHUNK, LOOK_AHEAD, NONE, ROW_BITS, SUM_BITS, Own, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import LANES, Lanes, astype, full, gather_at, load, minimum, store
from ensemblage.engine.native.machine import LOW, prefetch


@inlined
def slot_start(bins: Bins, slot: int) -> int:
    return slot * bins.group_cells[bins.n_groups]


@inlined
def share_start(bins: Bins, work: Work, share: int) -> int:
    """Where the filled node's histogram begins, or a further thread's share of it."""
    return slot_start(bins, work.n_slots + share if share else work.nodes[work.orders[0].filled].slot)


@inlined
def _unpack(words: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The gradient, hessian and rows, of a word or of lanes of them."""
    high, low = astype(words >> 32, np.int32), astype(words, np.int32)
    hessian = (high & (2 ** (32 - SUM_BITS) - 1)) << (32 - ROW_BITS) | (low >> ROW_BITS) & (2 ** (32 - ROW_BITS) - 1)
    return high >> (32 - SUM_BITS), hessian, low & (2**ROW_BITS - 1)


@inlined
def _add_two(cells: np.ndarray, row_bytes: int, lane: int, word: int) -> None:
    cells[((row_bytes >> 8 * lane) & 0xFF) * LANES + lane] += word
    cells[((row_bytes >> 8 * lane + 8) & 0xFF) * LANES + lane + 1] += word


@inlined
def _add_rows(row_words: np.ndarray, at: int, step: int, width: int, own: Own, count: int, is_cold: bool) -> None:
    for i in range(count):
        if is_cold:
            prefetch(row_words, at + own.rows[i + LOOK_AHEAD] * step)
        row_bytes, word = row_words[at + own.rows[i] * step], own.words[i]
        _add_two(own.cells, row_bytes, 0, word)
        if width > 2:
            _add_two(own.cells, row_bytes, 2, word)
            if width > 4:
                _add_two(own.cells, row_bytes, 4, word)
                _add_two(own.cells, row_bytes, 6, word)


@helper
def _add_chunk(
    bins: Bins, first: int, end: int, own: Own, count: int, histogram: np.ndarray, start: int, is_first: bool
) -> None:
    for group in range(first, end):
        (at, step), width = word_place(bins, group), bins.n_strips - group * LANES
        if width > 4 and group != first and group % SLAB:
            _add_rows(bins.row_words, at, step, LANES, own, count, False)
        else:
            _add_rows(bins.row_words, at, step, width, own, count, True)
        cell = 0
        for to in range(start + bins.group_cells[group], start + bins.group_cells[group + 1], BIN_STEP):
            gradient, hessian, rows = _unpack(load(own.cells, cell))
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
    start, count, is_first = share_start(bins, work, share), 0, True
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
    histogram, start = work.histograms, share_start(bins, work, share)
    for cell in range(start, start + slot_start(bins, 1), LANES):
        store(histogram, cell, 0)
    for shard in range(share, work.n_shards, n_shares):
        span = work.spans[span_at(work, shard, 0, work.orders[0].filled)]
        for place in range(span & LOW, span >> 32):
            row = work.members[place]
            gradient, hessian, _ = _unpack(work.words[row])
            for i in range(bins.row_starts[row], bins.row_starts[row + 1]):
                cell = start + bins.row_cells[i]
                histogram[cell + GRADIENT] += gradient
                histogram[cell + HESSIAN] += hessian
                histogram[cell + ROWS] += 1


@inlined
def sum_bins(histogram: np.ndarray, start: int, end: int) -> tuple[Lanes, Lanes, Lanes]:
    gradient = hessian = rows = full(0, np.int32)
    for cell in range(start, end, BIN_STEP):
        gradient, hessian = gradient + load(histogram, cell + GRADIENT), hessian + load(histogram, cell + HESSIAN)
        rows += load(histogram, cell + ROWS)
    return gradient, hessian, rows


@helper
def complete_group(bins: Bins, work: Work, group: int) -> None:
    """Add the threads' shares and a sparse table's zeros, and take the result from the parent to get the sibling."""
    orders, histogram, filled = work.orders[0], work.histograms, share_start(bins, work, 0)
    start, end = filled + bins.group_cells[group], filled + bins.group_cells[group + 1]
    for share in range(1, orders.n_fills):
        offset = share_start(bins, work, share) - filled
        for cell in range(start, end, LANES):
            store(histogram, cell, load(histogram, cell) + load(histogram, cell + offset))
    if bins.is_sparse:
        node, (gradient, hessian, rows) = work.nodes[orders.filled], sum_bins(histogram, start, end)
        for lane in range(LANES):
            cell = start + bins.strips[group * LANES + lane].zero_bin * BIN_STEP + lane
            histogram[cell + GRADIENT] += node.gradient - gradient[lane]
            histogram[cell + HESSIAN] += node.hessian - hessian[lane]
            histogram[cell + ROWS] += node.rows - rows[lane]
    if orders.derived != NONE:
        offset = slot_start(bins, work.nodes[orders.derived].slot) - filled
        for cell in range(start, end, BIN_STEP):
            for channel in (GRADIENT, HESSIAN, ROWS):
                at = cell + channel
                store(histogram, at + offset, load(histogram, at + offset) - load(histogram, at))
