"""Find a node's split: draw columns, and search them eight at a time."""

import numpy as np

from ensemblage.engine.codes import MISSING, Codes
from ensemblage.engine.deep.absolute import absolute_gains
from ensemblage.engine.deep.categories import HIGHEST_SCORE, LOWEST_SCORE, NO_TRUST, order_levels
from ensemblage.engine.deep.gains import VETO, Best, best_cuts, deviance_gains
from ensemblage.engine.deep.limits import Limits
from ensemblage.engine.deep.sparse import gather_sparse, unmerge_lane
from ensemblage.engine.deep.state import (
    ABSOLUTE,
    DEVIANCE,
    SMALL_NODE,
    TILE_MARGIN,
    Members,
    Node,
    Rare,
    Rules,
    Split,
    Tile,
    Tree,
    Work,
)
from ensemblage.engine.deep.sums import random_cut, send_missing_right, sum_by_comparing, sum_by_histogram
from ensemblage.engine.deep.tiles import Extent, extent_of, gather_dense, rank_within_node
from ensemblage.engine.native.jit import inlined
from ensemblage.engine.native.lanes import (
    LANES,
    Lanes,
    bits_of,
    full,
    gather,
    greatest,
    lane_numbers,
    load,
    maximum,
    minimum,
    store,
    where,
)
from ensemblage.engine.native.machine import as_int, bit_length, trailing_zeros
from ensemblage.engine.random import below, draw, draw_lanes


@inlined
def _draw_columns(seed: int, drawn: int, quota: int, n_columns: int, order: np.ndarray) -> None:
    for i in range(drawn, quota):
        other = i + below(draw(seed, i), n_columns - i)
        order[i], order[other] = order[other], order[i]


@inlined
def _bucket_bits(node: Node, work: Work) -> int:
    """Each bucket costs a pass over the channels, so the number follows the rows per channel."""
    wanted = bit_length(node.size) - bit_length(node.n_scored)
    return minimum(maximum(wanted, work.fewest_bucket_bits), work.most_bucket_bits)


@inlined
def _sum_candidates(rules: Rules, node: Node, tile: Tile, extent: Extent, first: int, work: Work) -> int:
    """Returns the number of candidates."""
    if not rules.random and node.size > SMALL_NODE:
        return sum_by_histogram(node, tile, extent, _bucket_bits(node, work), work)
    store(work.cuts, 0, MISSING)
    if rules.random:
        store(work.cuts, LANES, random_cut(extent, draw_lanes(~node.seed, load(work.columns, 0))))
        end = 2
    else:
        end = minimum(tile.height, node.size) + 1  # A sparse tile's merged rows all hold the same codes.
        for i in range(end - 1):
            store(work.cuts, (i + 1) * LANES, load(work.tile, tile.at + i * tile.stride))
    sum_by_comparing(node, tile, first, end, work)
    return end


@inlined
def _search_tile(
    loss: int, rules: Rules, limits: Limits, node: Node, tile: Tile, extent: Extent, work: Work, rare: Rare | None
) -> tuple[Best, Lanes]:
    """Each lane's best cut, and 1 where its missing codes go right."""
    any_missing = bits_of((extent.missing < 0) & (lane_numbers() < tile.width)) != 0
    first = 1 - any_missing
    end = _sum_candidates(rules, node, tile, extent, first, work)
    best = Best(full(VETO, np.float32), full(0, np.int32), full(0, np.int32))
    missing_right = full(0, np.int32)
    for side in range(1 + any_missing):
        if side:
            send_missing_right(node, end, work)
        if rare is not None and loss == DEVIANCE:
            deviance_gains(node, first, end, work, rare.gains)
        if rare is not None and loss == ABSOLUTE:
            absolute_gains(node, tile, first, end, side == 1, work, rare)
        found = best_cuts(loss, rules, limits, node, first, end, work, rare)
        wins = found.gain > best.gain
        missing_right = where(wins, side, missing_right)
        best = Best(
            maximum(found.gain, best.gain),
            where(wins, found.cut, best.cut),
            where(wins, found.left_weight, best.left_weight),
        )
    # Where training saw no missing value, one that comes later follows the heavier side.
    right_is_heavier = where(best.left_weight < work.totals[0] - best.left_weight, full(1, np.int32), 0)
    return best, where(extent.missing < 0, missing_right, right_is_heavier)


@inlined
def _order_categories(codes: Codes, tree: Tree, node: Node, tile: Tile, extent: Extent, work: Work) -> Extent:
    """Give the tile's columns of categories an order, and set `work.trust`. Two levels are in order already."""
    store(work.trust, 0, 1.0)
    has_many = gather(codes.level_counts, 0, load(work.columns, 0), LANES) > 2
    unordered = has_many & (extent.high > extent.low) & (lane_numbers() < tile.width * (node.size > 2))
    lanes = bits_of(unordered)
    while lanes:
        lane = trailing_zeros(lanes)
        n_levels = extent.high[lane] + 1
        work.trust[lane] = order_levels(node, tile.at + lane, tile.stride, n_levels, tree.unevenness, work)
        lanes &= lanes - 1
    low, high = where(unordered, LOWEST_SCORE, extent.low), where(unordered, HIGHEST_SCORE, extent.high)
    return Extent(low, high, extent.missing)


@inlined
def _best_lane(scores: Lanes, seed: int, columns: Lanes) -> tuple[int, float, int]:
    """The lane, its score, and its priority, which does not depend on which columns share its tile."""
    score = greatest(scores)
    priorities = where(scores == score, draw_lanes(seed, columns), -1)
    priority = greatest(priorities)
    return trailing_zeros(bits_of(priorities == priority)), np.float64(score), as_int(priority)


@inlined
def find_split(
    codes: Codes,
    loss: int,
    rules: Rules,
    limits: Limits,
    members: Members,
    tree: Tree,
    node: Node,
    work: Work,
    rare: Rare | None,
) -> Split:
    """The best split among `max_features` columns. More are drawn for as long as none can part the rows."""
    split = Split(VETO, 0.0, 0, 0, 0, False, 0, 0)
    n_columns, quota, drawn, can_part = codes.n_columns, rules.max_features, 0, False
    draws_all = quota == n_columns
    if not draws_all:
        _draw_columns(node.seed, drawn, quota, n_columns, work.order)
    room, free_tile, n_touched = work.tile_size - TILE_MARGIN, 0, 0
    most_lanes = LANES if node.size * LANES <= room else room // node.size
    while drawn < quota:
        if rare is not None and codes.is_sparse:
            tile, n_touched, drawn = gather_sparse(
                codes, members, node, drawn, quota, rules.max_features, loss == ABSOLUTE, work, rare
            )
            extent = extent_of(tile, work)
        else:
            width = minimum(most_lanes, quota - drawn)
            # Overlapping rows save cache, but stall a load that follows the stores closely.
            tile = Tile(free_tile, where(node.size <= 64, LANES, width), width, node.size, 0)
            store(work.columns, 0, where(lane_numbers() < width, load(work.order, drawn), work.order[drawn]))
            extent = gather_dense(codes, members, node, tile, draws_all, work)
            drawn += width
        varies = (extent.high > extent.low) | ((extent.missing < 0) & (extent.high >= 0))
        varies &= lane_numbers() < tile.width
        if bits_of(varies):
            if work.has_categories:
                extent = _order_categories(codes, tree, node, tile, extent, work)
            if rules.exact and node.size > SMALL_NODE:
                rank_within_node(tile, node.size * node.n_scored * (loss == ABSOLUTE), work)
                extent = extent_of(tile, work)
            trust, columns = load(work.trust, 0), load(work.columns, 0)
            can_part |= bits_of(varies & (trust > NO_TRUST)) != 0
            best, missing_right = _search_tile(loss, rules, limits, node, tile, extent, work, rare)
            lane, score, priority = _best_lane(
                where(varies & (best.gain >= 0.0), best.gain * trust, VETO), node.seed, columns
            )
            if score > split.score or (score >= 0 and score == split.score and priority > split.priority):
                if rare is not None and codes.is_sparse:
                    unmerge_lane(node, n_touched, lane, work, rare)
                    at, stride = work.tile_size, 1
                else:
                    at, stride, free_tile = tile.at + lane, tile.stride, work.tile_size - free_tile
                gain, column, cut = np.float64(best.gain[lane]), as_int(columns[lane]), as_int(best.cut[lane])
                split = Split(score, gain, priority, column, cut, missing_right[lane] == 1, at, stride)
        if drawn == quota and not can_part:
            quota = minimum(quota + minimum(rules.max_features, LANES), n_columns)
            _draw_columns(node.seed, drawn, quota, n_columns, work.order)
    return split
