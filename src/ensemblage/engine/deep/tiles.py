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
    gather_at,
    greatest,
    load,
    maximum,
    minimum,
    store,
    unsigned_minimum,
)
from ensemblage.engine.native.machine import LOW, as_int, pack, prefetch
from ensemblage.engine.sorting import sort_by_high_half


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
    for i in range(tile.height):
        extent = _widen(extent, load(work.tile, tile.at + i * tile.stride))
    return extent


@inlined
def _gather_rows(
    codes: Codes, rows: np.ndarray, node: Node, tile: Tile, columns: Lanes, way: int, cells: np.ndarray
) -> Extent:
    """`way` is a constant at each call, so each gets a loop of its own: the lanes to fetch, or 0 for adjacent ones."""
    extent, at = _nothing(), tile.at
    for i in range(node.start, node.start + node.size):
        base = rows[i] * codes.n_columns
        if way == 0:
            lanes = load(codes.cells, base + columns[0])
        elif way == 2:
            lanes = gather(codes.cells, base, columns, 2)
        elif way == 4:
            lanes = gather(codes.cells, base, columns, 4)
        else:
            lanes = gather(codes.cells, base, columns, LANES)
        if way == 0 or way == LANES:  # Three columns cover most cache lines of a short row.
            ahead = rows[i + LOOK_AHEAD] * codes.n_columns
            prefetch(codes.cells, ahead + columns[0])
            if way:
                prefetch(codes.cells, ahead + columns[1])
                prefetch(codes.cells, ahead + columns[2])
            if way and codes.n_columns > 64:
                prefetch(codes.cells, ahead + columns[3])
                prefetch(codes.cells, ahead + columns[4])
                prefetch(codes.cells, ahead + columns[5])
                prefetch(codes.cells, ahead + columns[6])
                prefetch(codes.cells, ahead + columns[7])
        store(cells, at, lanes)
        extent, at = _widen(extent, lanes), at + tile.stride
    return extent


@inlined
def gather_column(codes: Codes, rows: np.ndarray, first: int, column: int) -> Lanes:
    """The codes of eight rows."""
    return gather_at(codes.cells, column, codes.n_columns, rows, first)


@inlined
def _gather_lone_column(
    codes: Codes, rows: np.ndarray, node: Node, tile: Tile, column: int, cells: np.ndarray
) -> Extent:
    """A lone column takes eight rows at a time. The last eight overlap those before."""
    extent = _nothing()
    for i in range(0, node.size, LANES):
        first = minimum(i, node.size - LANES)
        lanes = gather_column(codes, rows, node.start + first, column)
        store(cells, tile.at + first, lanes)
        extent = _widen(extent, lanes)
    low = -greatest(0 - (extent.low & 0x7FFFFFFF))
    return Extent(
        full(low, np.int32), full(greatest(extent.high), np.int32), full(-greatest(0 - extent.missing), np.int32)
    )


@inlined
def gather_dense(codes: Codes, members: Members, node: Node, tile: Tile, adjacent: bool, work: Work) -> Extent:
    """Fill the tile with `work.columns`. With a stride under 8, each row overwrites the last one's unused lanes."""
    columns = load(work.columns, 0)
    if tile.stride == 1:
        return _gather_lone_column(codes, members.rows, node, tile, as_int(work.columns[0]), work.tile)
    if adjacent:
        return _gather_rows(codes, members.rows, node, tile, columns, 0, work.tile)
    if tile.width <= 2:
        return _gather_rows(codes, members.rows, node, tile, columns, 2, work.tile)
    if tile.width <= 4:
        return _gather_rows(codes, members.rows, node, tile, columns, 4, work.tile)
    return _gather_rows(codes, members.rows, node, tile, columns, LANES, work.tile)


@helper
def rank_within_node(tile: Tile, first_key: int, work: Work) -> None:
    """Replace codes by their ranks among the node's own, so that each can have a bucket to itself."""
    for at in range(tile.at, tile.at + tile.width):
        count = 0
        for i in range(tile.height):
            code = work.tile[at + i * tile.stride]
            work.keys[first_key + count] = pack(code, i)
            count += code >= 0
        sort_by_high_half(work.keys, first_key, count, work.spare)
        rank = previous = -1
        for i in range(first_key, first_key + count):
            rank += work.keys[i] >> 32 != previous
            previous = work.keys[i] >> 32
            work.tile[at + (work.keys[i] & LOW) * tile.stride] = rank
