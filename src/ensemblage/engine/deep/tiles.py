"""Gather a node's codes in up to eight drawn columns into a tile, one column per lane."""

from typing import NamedTuple

import numpy as np

from ensemblage.engine.codes import Codes
from ensemblage.engine.deep.state import Members, LOOK_AHEAD, Node, Tile, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import (
    LANES,
    Lanes,
    full,
    gather,
    greatest,
    load,
    maximum,
    minimum,
    store,
    unsigned_minimum,
    where,
)
from ensemblage.engine.native.machine import LOW, bit_length, pack, prefetch, unsigned_less
from ensemblage.engine.sorting import sort_by_high_half
from ensemblage.engine.values import first_at_least

_CACHED_CELLS = 2**18


class Extent(NamedTuple):
    """The least and the greatest code present in each lane, and -1 in `missing` where a code is missing."""

    low: Lanes
    high: Lanes
    missing: Lanes


@inlined
def _nothing() -> Extent:
    return Extent(full(-1, np.int32), full(-1, np.int32), full(0, np.int32))


@inlined
def _widen(extent: Extent, codes: Lanes) -> Extent:
    return Extent(unsigned_minimum(extent.low, codes), maximum(extent.high, codes), minimum(extent.missing, codes))


@helper
def extent_of(tile: Tile, work: Work) -> Extent:
    extent = _nothing()
    for i in range(tile.count):
        extent = _widen(extent, load(work.tile, tile.at + i * tile.stride))
    return extent


@inlined
def gather_dense(codes: Codes, members: Members, node: Node, tile: Tile, adjacent: bool, work: Work) -> Extent:
    """Fill the tile with `work.columns`. With a stride under 8, each row overwrites the last one's unused lanes."""
    offsets = load(work.columns, 0) * codes.column_step
    way = 0 if adjacent else (tile.width + 1) >> 1
    is_large = codes.n_rows * codes.row_step > _CACHED_CELLS and node.size > LOOK_AHEAD
    lowest, highest = -greatest(0 - offsets), greatest(offsets)
    extent, at = _nothing(), tile.at
    for i in range(node.start, node.start + node.size):
        base = members.rows[i] * codes.row_step
        if is_large:
            ahead = members.rows[i + LOOK_AHEAD] * codes.row_step
            prefetch(codes.cells, ahead + lowest)
            prefetch(codes.cells, ahead + highest)
        if way == 0:
            lanes = load(codes.cells, base + offsets[0])
        elif way == 1:
            lanes = gather(codes.cells, base, offsets, 2)
        elif way == 2:
            lanes = gather(codes.cells, base, offsets, 4)
        else:
            lanes = gather(codes.cells, base, offsets, LANES)
        store(work.tile, at, lanes)
        extent, at = _widen(extent, lanes), at + tile.stride
    return extent


@inlined
def _touch(place: int, count: int, work: Work) -> int:
    """Give the node's row at `place` a row of the tile, if it has none; returns how many there are."""
    if work.slots[place]:
        return count
    store(work.tile, count * LANES, 0)
    work.touched[count] = place
    work.slots[place] = count + 1
    return count + 1


@helper
def gather_sparse(
    codes: Codes, members: Members, node: Node, drawn: int, quota: int, every_row: bool, work: Work
) -> tuple[Tile, int, int]:
    """Fill the tile from `work.order[drawn:quota]`, passing over columns that are all zero in the node.

    Unless `every_row`, the rows that are zero in all lanes merge into one per channel, so the search costs what
    the non-zeros do. Returns the tile, the number of its rows that are unmerged, and the columns drawn so far.
    """
    width = count = 0
    for place in range(node.size * every_row):
        count = _touch(place, count, work)
    while drawn < quota and width < LANES:
        column = work.order[drawn]
        drawn += 1
        cell, end = codes.column_starts[column], codes.column_starts[column + 1]
        look_up, found = node.size * bit_length(end - cell) < end - cell, False
        for i in range(node.size if look_up else end - cell):
            if look_up:
                row = members.rows[node.start + i]
                place, at = i, first_at_least(codes.cell_rows, cell, end, row)
                is_here = at < end and codes.cell_rows[at] == row
            else:
                place, at = work.places[codes.cell_rows[cell + i]] - node.start, cell + i
                is_here = unsigned_less(place, node.size)
            if is_here:
                count, found = _touch(place, count, work), True
                work.tile[(work.slots[place] - 1) * LANES + width] = codes.cells[at] - codes.zero_codes[column]
        work.columns[width] = column
        width += found
    for i in range(count):
        work.slots[work.touched[i]] = 0
    if not width:
        return Tile(0, LANES, 0, 0, 0), 0, drawn
    terms_at, n_merged = work.term_step // 2, node.n_channels * (count < node.size)
    zeros = gather(codes.zero_codes, 0, load(work.columns, 0), LANES)
    for i in range(count + n_merged):
        store(work.tile, i * LANES, load(work.tile, i * LANES) + zeros if i < count else zeros)
    _merge_terms(node, count, n_merged, terms_at, work)
    return Tile(0, LANES, width, count + n_merged, terms_at), count, drawn


@inlined
def _merge_terms(node: Node, count: int, n_merged: int, at: int, work: Work) -> None:
    """Copy the pairs and terms of the touched rows; merged row k gets what remains of channel k's total."""
    rest = pack(work.totals[1], work.totals[0])
    for i in range(count):
        work.pairs[at + i] = work.pairs[work.touched[i]]
        rest -= work.pairs[at + i]
    for k in range(n_merged):
        work.pairs[at + count + k] = where(k == 0, rest, 0)
    first_channel = 1 if node.n_first else 2
    for term in range(work.n_terms):
        source = term * work.term_step
        for k in range(n_merged):
            work.term_channels[source + at + count + k] = k
            work.term_amounts[source + at + count + k] = where((term == 0) & (k >= first_channel), work.totals[k], 0)
        for i in range(count):
            channel, amount = work.term_channels[source + work.touched[i]], work.term_amounts[source + work.touched[i]]
            work.term_channels[source + at + i], work.term_amounts[source + at + i] = channel, amount
            if n_merged:
                work.term_amounts[at + count + channel] -= amount


@helper
def unmerge_lane(node: Node, n_touched: int, lane: int, work: Work) -> None:
    """Write one lane of a sparse tile into the second tile, with a code for each of the node's rows."""
    for i in range(0, node.size, LANES):
        store(work.tile, work.tile_size + i, work.tile[n_touched * LANES + lane])
    for i in range(n_touched):
        work.tile[work.tile_size + work.touched[i]] = work.tile[i * LANES + lane]


@helper
def rank_within_node(tile: Tile, first_key: int, work: Work) -> None:
    """Replace codes by their ranks among the node's own, so that each can have a bucket to itself."""
    for at in range(tile.at, tile.at + tile.width):
        count = 0
        for i in range(tile.count):
            code = work.tile[at + i * tile.stride]
            work.keys[first_key + count] = pack(code, i)
            count += code >= 0
        sort_by_high_half(work.keys, first_key, count, work.spare)
        rank = previous = -1
        for i in range(first_key, first_key + count):
            rank += work.keys[i] >> 32 != previous
            previous = work.keys[i] >> 32
            work.tile[at + (work.keys[i] & LOW) * tile.stride] = rank
