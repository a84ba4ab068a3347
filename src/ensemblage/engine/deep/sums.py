"""Choose a tile's candidate cuts, and sum each channel over the rows at or below each.

Candidate 0 always cuts between the missing codes and the rest. Small nodes try every row's code and random splits
one, and both compare each row with each cut. Other nodes spread their own range of codes over a histogram, so the
resolution grows as nodes narrow.
"""

import numpy as np

from ensemblage.engine.codes import MISSING, spaced_code, spaced_position
from ensemblage.engine.deep.categories import LOWEST_SCORE
from ensemblage.engine.deep.state import USUAL_BUCKET_BITS, Node, Tile, Work
from ensemblage.engine.deep.tiles import Extent
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import (
    LANES,
    Lanes,
    astype,
    full,
    greatest,
    lane_numbers,
    load,
    load_each,
    maximum,
    minimum,
    scatter_add,
    store,
    total,
    view,
    where,
)


@inlined
def random_cut(extent: Extent, bits: Lanes) -> Lanes:
    """Uniform between the least and the greatest value, given 24 random bits."""
    low, high = spaced_position(extent.low), spaced_position(extent.high)
    cut = spaced_code(low + (high - low) * (astype(bits, np.float32) * 2.0**-24))
    return maximum(minimum(cut, extent.high - 1), extent.low)


@inlined
def _clear(first: int, end: int, work: Work) -> None:
    for at in range(first * LANES, end * LANES, LANES):
        store(work.sums, at, 0)


@inlined
def _store_pair(at: int, weight: Lanes, amount: Lanes, work: Work) -> None:
    store(work.sums, at, weight)
    store(work.sums, at + LANES, amount)


@inlined
def _add_class_weights(node: Node, first: int, end: int, work: Work) -> None:
    for candidate in range(first, end):
        at, weight = candidate * node.n_channels * LANES, full(0, np.int32)
        for channel in range(1, node.n_first + 1):
            weight += load(work.sums, at + channel * LANES)
        store(work.sums, at, weight)


@inlined
def _compare_terms(node: Node, tile: Tile, first: int, end: int, work: Work) -> None:
    step = node.n_channels * LANES
    # With a single cut, rows take turns at four copies of the sums, or each would wait for the one before.
    turns = 3 if end - first == 1 and tile.height > 64 else 0
    _clear(first * node.n_channels, (end + turns) * node.n_channels, work)
    for terms_at in range(tile.terms_at, work.n_terms * work.term_step, work.term_step):
        if end - first == 1:
            cut = load(work.cuts, first * LANES)
            for i in range(tile.height):
                at = work.term_channels[terms_at + i] * LANES + (first + (i & turns)) * step
                amount = where(
                    load(work.tile, tile.at + i * tile.stride) > cut, 0, load_each(work.term_amounts, terms_at + i)
                )
                store(work.sums, at, load(work.sums, at) + amount)
            continue
        for i in range(tile.height):
            codes, amount = load(work.tile, tile.at + i * tile.stride), load_each(work.term_amounts, terms_at + i)
            at = work.term_channels[terms_at + i] * LANES + first * step
            for candidate in range(first, end):
                store(work.sums, at, load(work.sums, at) + where(codes > load(work.cuts, candidate * LANES), 0, amount))
                at += step
    for at in range((first + turns) * step - LANES, first * step - LANES, -LANES):
        store(work.sums, at, load(work.sums, at) + load(work.sums, at + step))


@inlined
def _compare_pairs(node: Node, tile: Tile, first: int, end: int, work: Work) -> None:
    """Two candidates share each pass over the rows."""
    step = node.n_channels * LANES
    for candidate in range(first, end - 1, 2):
        cut, next_cut = load(work.cuts, candidate * LANES), load(work.cuts, (candidate + 1) * LANES)
        weight = amount = next_weight = next_amount = full(0, np.int32)
        for i in range(tile.height):
            codes, at = load(work.tile, tile.at + i * tile.stride), 2 * (tile.terms_at + i)
            units, target = load_each(work.pair_halves, at), load_each(work.pair_halves, at + 1)
            weight, amount = weight + where(codes > cut, 0, units), amount + where(codes > cut, 0, target)
            next_weight += where(codes > next_cut, 0, units)
            next_amount += where(codes > next_cut, 0, target)
        _store_pair(candidate * step, weight, amount, work)
        _store_pair((candidate + 1) * step, next_weight, next_amount, work)
    if (end - first) % 2:
        cut, done = load(work.cuts, (end - 1) * LANES), 0
        weight = amount = full(0, np.int32)
        if tile.stride == 1:  # A lone column takes eight rows at a time.
            pairs, done = full(0, np.int64), tile.height - tile.height % LANES
            for i in range(0, done, LANES):
                pairs += where(load(work.tile, tile.at + i) > cut[0], 0, load(work.pairs, i))
            weight, amount = full(total(pairs), np.int32), full(total(pairs) >> 32, np.int32)
        for i in range(done, tile.height):
            is_above, at = load(work.tile, tile.at + i * tile.stride) > cut, 2 * (tile.terms_at + i)
            weight += where(is_above, 0, load_each(work.pair_halves, at))
            amount += where(is_above, 0, load_each(work.pair_halves, at + 1))
        _store_pair((end - 1) * step, weight, amount, work)


@inlined
def sum_by_comparing(node: Node, tile: Tile, first: int, end: int, work: Work) -> None:
    """For the candidates `first` to `end`, whose cuts are set."""
    if work.n_terms:
        _compare_terms(node, tile, first, end, work)
    if node.n_first:
        _add_class_weights(node, first, end, work)
    else:
        _compare_pairs(node, tile, first, end, work)


@inlined
def _bit_length(number: Lanes) -> Lanes:
    """Clearing each bit that follows a set one keeps the conversion from rounding up to a power of two."""
    return maximum((view(astype(number & ((number >> 1) ^ -1), np.float32), np.int32) >> 23) - 126, 0)


@helper
def sum_by_histogram(node: Node, tile: Tile, extent: Extent, bucket_bits: int, work: Work) -> int:
    """With at most `2**bucket_bits` buckets for the codes present; returns the number of candidates."""
    low = maximum(extent.low, 0)
    span = where(lane_numbers() < tile.width, maximum(extent.high - low, 0), 0)
    # The scores of even a few categories span every bucket that they are given.
    bits = minimum(where(low >= LOWEST_SCORE, full(USUAL_BUCKET_BITS, np.int32), bucket_bits), bucket_bits)
    shift = maximum(_bit_length(span) - bits, 0)
    end, step = greatest(span >> shift) + 2, node.n_channels * LANES
    for candidate in range(end):
        store(
            work.cuts, candidate * LANES, low + (minimum(full(candidate, np.int32), (span >> shift) + 1) << shift) - 1
        )
    if work.n_terms:
        _clear(0, end * node.n_channels, work)
        for term in range(work.n_terms):
            terms_at, lanes = term * work.term_step + tile.terms_at, lane_numbers() + step
            for i in range(tile.height):
                bucket = maximum((load(work.tile, tile.at + i * tile.stride) - low) >> shift, MISSING)
                channel, amount = work.term_channels[terms_at + i], work.term_amounts[terms_at + i]
                scatter_add(work.sums, channel * LANES, bucket * step + lanes, amount, tile.width)
        for at in range(step, end * step, LANES):
            store(work.sums, at, load(work.sums, at) + load(work.sums, at - step))
    if node.n_first:
        _add_class_weights(node, 0, end, work)
        return end
    lanes = lane_numbers() + LANES
    for i in range(tile.height):
        bucket = maximum((load(work.tile, tile.at + i * tile.stride) - low) >> shift, MISSING)
        scatter_add(work.buckets, 0, bucket * LANES + lanes, work.pairs[tile.terms_at + i], tile.width)
    pairs = full(0, np.int64)
    for candidate in range(end):
        pairs += load(work.buckets, candidate * LANES)
        store(work.buckets, candidate * LANES, 0)
        _store_pair(candidate * step, astype(pairs, np.int32), astype(pairs >> 32, np.int32), work)
    return end


@helper
def send_missing_right(node: Node, n_candidates: int, work: Work) -> None:
    """Take the missing rows out of every candidate's sums."""
    step = node.n_channels * LANES
    for channel in range(0, step, LANES):
        missing = load(work.sums, channel)
        for candidate in range(n_candidates):
            store(work.sums, candidate * step + channel, load(work.sums, candidate * step + channel) - missing)
