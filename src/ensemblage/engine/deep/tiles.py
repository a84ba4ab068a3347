"""Gather a node's codes in up to eight drawn columns into a tile, one column per lane."""

from typing import NamedTuple

import numpy as np

from ensemblage.engine.codes import Codes
from ensemblage.engine.deep.state import LOOK_AHEAD, Members, Node, Tile, Work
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
)
from ensemblage.engine.native.machine import LOW, pack, prefetch
from ensemblage.engine.sorting import sort_by_high_half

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
