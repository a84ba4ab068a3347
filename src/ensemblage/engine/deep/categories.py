"""Splits on sets of categories.

In each node the levels are put in order of their mean target, which makes the best set a threshold (Fisher 1958),
and the column is then searched like any other. But many levels can fit any target by luck. So the column's gain is
multiplied by its trust, sqrt(1 - 1/F), where F is the analysis-of-variance ratio of the levels, taken one standard
deviation down. The full shrinkage, without the root, puts a useful column off until its levels are too thinly
spread to learn.
"""

import math

import numpy as np

from ensemblage.engine.codes import MISSING, Codes
from ensemblage.engine.deep.state import Draft, Node, Split, Tree, Work
from ensemblage.engine.deep.tiles import gather_column
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import (
    LANES,
    Lanes,
    astype,
    bits_of,
    full,
    gather,
    greatest,
    lane_numbers,
    load,
    load_each,
    maximum,
    minimum,
    store,
    total,
    union,
    where,
)
from ensemblage.engine.native.machine import LOW, count_bits, pack, trailing_zeros
from ensemblage.engine.sorting import sort_by_high_half
from ensemblage.engine.table import INLINE_LEVELS, WIDE

NO_TRUST = 1e-15  # Still splits a node that nothing else can.

# Codes in this range are evenly spaced too, so random splits can read them.
LOWEST_SCORE, HIGHEST_SCORE = 0x70000000, 0x700FFFFF


@inlined
def _renumber(at: int, stride: int, size: int, work: Work) -> int:
    """Number the levels that the node holds from 0, and return how many there are."""
    n_met = 0
    for i in range(at, at + size * stride, stride):
        level = work.tile[i]
        if level >= 0:
            is_new = work.level_numbers[level] == 0
            work.levels_met[n_met] = level
            n_met += is_new
            work.level_numbers[level] = where(is_new, n_met, work.level_numbers[level])
            work.tile[i] = work.level_numbers[level] - 1
    for i in range(n_met):
        work.level_numbers[work.levels_met[i]] = 0
    return n_met


@inlined
def _sum_by_level(at: int, stride: int, size: int, n_levels: int, work: Work) -> None:
    """Into `work.level_sums`, after the missing. A few sums stay in registers, as in memory they wait on each other."""
    if n_levels >= 2 * LANES:
        for i in range(size):
            work.level_sums[work.tile[at + i * stride] + 1] += work.pairs[i]
        return
    for first in range(0, n_levels + 1, LANES):
        weights = amounts = full(0, np.int32)
        for i in range(size):
            is_its = load_each(work.tile, at + i * stride) == lane_numbers() + (first - 1)
            weights += where(is_its, load_each(work.pair_halves, 2 * i), 0)
            amounts += where(is_its, load_each(work.pair_halves, 2 * i + 1), 0)
        store(work.level_sums, first, astype(amounts, np.int64) << 32 | astype(weights, np.int64))


@inlined
def _level_sums(level: int, work: Work) -> tuple[Lanes, Lanes]:
    """The weights and targets of eight levels."""
    pairs = load(work.level_sums, level + 1)
    return astype(astype(pairs, np.int32), np.float32), astype(astype(pairs >> 32, np.int32), np.float32)


@helper
def order_levels(node: Node, at: int, stride: int, n_levels: int, unevenness: float, work: Work) -> float:
    """Replace the levels at `work.tile[at::stride]` by their scores, and return the trust that those deserve."""
    if n_levels > 8 * node.size + 32:
        n_levels = _renumber(at, stride, node.size, work)
    _sum_by_level(at, stride, node.size, n_levels, work)
    missing = work.level_sums[0]
    weight = work.totals[0] - (missing & LOW)
    overall = (node.pair_total - (missing >> 32)) / weight
    n_met, between = 0, full(0.0, np.float32)
    lowest = highest = first = last = full(-np.inf, np.float32)
    for level in range(0, n_levels, LANES):
        weights, amounts = _level_sums(level, work)
        means = amounts / weights  # NaN for an absent level, which `maximum` passes over.
        numbers = astype(lane_numbers() + level, np.float32) + means * 0.0
        lowest, highest = maximum(0.0 - means, lowest), maximum(means, highest)
        first, last = maximum(0.0 - numbers, first), maximum(numbers, last)
        between += maximum((means - overall) * (means - overall) * weights, 0.0)
        n_met += count_bits(bits_of(weights > 0.0))
    low, high = -greatest(lowest), greatest(highest)
    # Levels that look alike may differ within a part of the node, so they can still be split, in their own order.
    alike = low == high
    if alike:
        low, high = -greatest(first), greatest(last)
    for level in range(0, n_levels, LANES):
        weights, amounts = _level_sums(level, work)
        means = astype(lane_numbers() + level, np.float32) if alike else amounts / weights
        shares = minimum(maximum((means - low) / (high - low), 0.0), 1.0)
        store(work.level_scores, level + 1, astype(shares * (HIGHEST_SCORE - LOWEST_SCORE), np.int32) + LOWEST_SCORE)
        store(work.level_sums, level + 1, 0)
    work.level_sums[0], work.level_scores[0] = 0, MISSING
    for i in range(at, at + node.size * stride, stride):
        work.tile[i] = work.level_scores[work.tile[i] + 1]
    if n_met <= 2:
        return 1.0
    # Two levels are no freer than a threshold. Each further one explains a row's share of the variance by chance.
    # Uneven weights make fewer rows count for more, unless a level is a single row anyway.
    freedom, uneven = n_met - 2, 1 + (unevenness - 1) * (1 - n_met / node.size)
    by_chance = uneven * (freedom + math.sqrt(2 * freedom)) / (node.size - 1)
    explained = total(between) / (node.pair_variance * work.totals[0])
    if not explained > by_chance:
        return NO_TRUST
    return maximum(math.sqrt((explained - by_chance) / (explained * (1 - by_chance))), NO_TRUST)


@inlined
def _list_level(level: int, is_apart: bool, n_words: int, work: Work) -> int:
    """Set the level's bit in `work.level_sums`, and list its word in `work.keys` if it is the first there."""
    work.keys[n_words] = pack(level >> 5, 0)
    n_words += is_apart & (work.level_sums[level >> 5] == 0)
    work.level_sums[level >> 5] |= is_apart << (level & 31)
    return n_words


@helper
def record_levels(codes: Codes, tree: Tree, node: Node, split: Split, draft: Draft, work: Work) -> tuple[int, int]:
    """The split's test and its WIDE flag. Levels that the node does not hold go with the missing values."""
    low_bits = high_bits = full(0, np.int32)
    n_words, offsets = 0, lane_numbers() * split.stride
    for i in range(0, node.size, LANES):
        scores = gather(work.tile, split.at + i * split.stride, offsets, LANES)
        levels = gather_column(codes, draft.members.rows, node.start + i, split.column)
        is_apart = (scores <= split.cut) if split.missing_right else (scores > split.cut)
        levels = where(is_apart & (lane_numbers() < node.size - i), levels, MISSING)
        bits = full(1, np.int32) << ((63 - levels) & 31)
        high_bits |= where(levels >> 5 == 0, bits, 0)
        low_bits |= where(levels >> 5 == 1, bits, 0)
        if bits_of(levels >= INLINE_LEVELS):
            for lane in range(LANES):
                n_words = _list_level(maximum(levels[lane], 0), levels[lane] >= INLINE_LEVELS, n_words, work)
    inline = pack(union(high_bits), union(low_bits) & LOW)
    if not n_words and inline != -1:  # A test of all ones would not be less than a missing value's key.
        return where(split.missing_right, inline, ~inline), 0
    while inline:
        n_words = _list_level(63 - trailing_zeros(inline), True, n_words, work)
        inline &= inline - 1
    sort_by_high_half(work.keys, 0, n_words, work.spare)
    first = draft.word_starts[tree.number + 1]
    for i in range(n_words):
        word = work.keys[i] >> 32
        draft.words[first + i] = pack(word, work.level_sums[word])
        work.level_sums[word] = 0
    draft.word_starts[tree.number + 1] += n_words
    return pack(n_words, first - draft.word_starts[tree.number]), WIDE
