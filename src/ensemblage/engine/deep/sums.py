"""Choose a tile's candidate cuts, and sum each channel over the rows at or below each.

Candidate 0 always cuts between the missing codes and the rest. Small nodes try every row's code and random splits
one, and both compare each row with each cut. Other nodes spread their own range of codes over a histogram, so the
resolution grows as nodes narrow.
"""

import numpy as np

from ensemblage.engine.codes import MISSING, spaced_code, spaced_position
from ensemblage.engine.deep.state import Node, Tile, Work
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
    maximum,
    minimum,
    scatter_add,
    store,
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
def _add_class_weights(node: Node, first: int, end: int, work: Work) -> None:
    for candidate in range(first, end):
        at, weight = candidate * node.n_channels * LANES, full(0, np.int32)
        for channel in range(1, node.n_first + 1):
            weight += load(work.sums, at + channel * LANES)
        store(work.sums, at, weight)


@inlined
def sum_by_comparing(node: Node, tile: Tile, first: int, end: int, work: Work) -> None:
    """For the candidates `first` to `end`, whose cuts are set."""
    step = node.n_channels * LANES
    if work.n_terms:
        _clear(first * node.n_channels, end * node.n_channels, work)
    for term in range(work.n_terms):
        terms_at = term * work.term_step + tile.terms_at
        for i in range(tile.count):
            codes, amount = load(work.tile, tile.at + i * tile.stride), full(work.term_amounts[terms_at + i], np.int32)
            at = work.term_channels[terms_at + i] * LANES + first * step
            for candidate in range(first, end):
                store(work.sums, at, load(work.sums, at) + where(codes > load(work.cuts, candidate * LANES), 0, amount))
                at += step
    if node.n_first:
        _add_class_weights(node, first, end, work)
        return
    for candidate in range(first, end):
        cut = load(work.cuts, candidate * LANES)
        weight = amount = full(0, np.int32)
        for i in range(tile.count):
            is_above = load(work.tile, tile.at + i * tile.stride) > cut
            weight += where(is_above, 0, full(work.pair_halves[2 * (tile.terms_at + i)], np.int32))
            amount += where(is_above, 0, full(work.pair_halves[2 * (tile.terms_at + i) + 1], np.int32))
        store(work.sums, candidate * step, weight)
        store(work.sums, candidate * step + LANES, amount)


@inlined
def _bit_length(number: Lanes) -> Lanes:
    """Clearing each bit that follows a set one keeps the conversion from rounding up to a power of two."""
    return maximum((view(astype(number & ((number >> 1) ^ -1), np.float32), np.int32) >> 23) - 126, 0)


@helper
def sum_by_histogram(node: Node, tile: Tile, extent: Extent, bucket_bits: int, work: Work) -> int:
    """With at most `2**bucket_bits` buckets for the codes present; returns the number of candidates."""
    low = maximum(extent.low, 0)
    span = where(lane_numbers() < tile.width, maximum(extent.high - low, 0), 0)
    shift = maximum(_bit_length(span) - bucket_bits, 0)
    end, step = greatest(span >> shift) + 2, node.n_channels * LANES
    for candidate in range(end):
        store(work.cuts, candidate * LANES, low + (minimum(full(candidate, np.int32), (span >> shift) + 1) << shift) - 1)
    if work.n_terms:
        _clear(0, end * node.n_channels, work)
        for term in range(work.n_terms):
            terms_at, lanes = term * work.term_step + tile.terms_at, lane_numbers() + step
            for i in range(tile.count):
                bucket = maximum((load(work.tile, tile.at + i * tile.stride) - low) >> shift, MISSING)
                channel, amount = work.term_channels[terms_at + i], work.term_amounts[terms_at + i]
                scatter_add(work.sums, channel * LANES, bucket * step + lanes, amount, tile.width)
        for at in range(step, end * step, LANES):
            store(work.sums, at, load(work.sums, at) + load(work.sums, at - step))
    if node.n_first:
        _add_class_weights(node, 0, end, work)
        return end
    lanes = lane_numbers() + LANES
    for i in range(tile.count):
        bucket = maximum((load(work.tile, tile.at + i * tile.stride) - low) >> shift, MISSING)
        scatter_add(work.buckets, 0, bucket * LANES + lanes, work.pairs[tile.terms_at + i], tile.width)
    pairs = full(0, np.int64)
    for candidate in range(end):
        pairs += load(work.buckets, candidate * LANES)
        store(work.buckets, candidate * LANES, 0)
        store(work.sums, candidate * step, astype(pairs, np.int32))
        store(work.sums, candidate * step + LANES, astype(pairs >> 32, np.int32))
    return end


@helper
def send_missing_right(node: Node, n_candidates: int, work: Work) -> None:
    """Take the missing rows out of every candidate's sums."""
    step = node.n_channels * LANES
    for channel in range(0, step, LANES):
        missing = load(work.sums, channel)
        for candidate in range(n_candidates):
            store(work.sums, candidate * step + channel, load(work.sums, candidate * step + channel) - missing)
