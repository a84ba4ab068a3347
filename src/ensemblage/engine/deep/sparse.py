"""Tiles from a sparse table, at a cost that follows the non-zeros."""

from ensemblage.engine.codes import Codes
from ensemblage.engine.deep.state import Members, Node, Rare, Tile, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import LANES, gather, load, store, where
from ensemblage.engine.native.machine import bit_length, pack, unsigned_less
from ensemblage.engine.values import first_at_least


@inlined
def _touch(place: int, count: int, work: Work, rare: Rare) -> int:
    """Give the node's row at `place` a row of the tile, if it has none; returns how many there are."""
    if rare.slots[place]:
        return count
    store(work.tile, count * LANES, 0)
    rare.touched[count] = place
    rare.slots[place] = count + 1
    return count + 1


@helper
def gather_sparse(
    codes: Codes,
    members: Members,
    node: Node,
    drawn: int,
    quota: int,
    max_features: int,
    every_row: bool,
    work: Work,
    rare: Rare,
) -> tuple[Tile, int, int]:
    """Fill the tile from `work.order[drawn:quota]`, passing over columns that are all zero in the node.

    Unless `every_row`, the rows that are zero in all lanes merge into one per channel, so the search costs what
    the non-zeros do. Returns the tile, the number of its rows that are unmerged, and the columns drawn so far.
    """
    width = count = 0
    # Listing a small node's columns from its rows is quicker than looking for its rows in each drawn column.
    marks = node.size * codes.row_starts[codes.n_rows] < 16 * max_features * codes.n_rows
    for i in range(node.start, node.start + node.size * (marks and not drawn)):
        for cell in range(codes.row_starts[members.rows[i]], codes.row_starts[members.rows[i] + 1]):
            rare.column_marks[codes.row_columns[cell]] = node.seed
    for place in range(node.size * every_row):
        count = _touch(place, count, work, rare)
    while drawn < quota and width < LANES:
        column = work.order[drawn]
        drawn += 1
        if marks and rare.column_marks[column] != node.seed:
            continue
        cell, end = codes.column_starts[column], codes.column_starts[column + 1]
        look_up, found = node.size * bit_length(end - cell) < end - cell, False
        for i in range(node.size if look_up else end - cell):
            if look_up:
                row = members.rows[node.start + i]
                place, at = i, first_at_least(codes.cell_rows, cell, end, row)
                is_here = at < end and codes.cell_rows[at] == row
            else:
                place, at = rare.places[codes.cell_rows[cell + i]] - node.start, cell + i
                is_here = unsigned_less(place, node.size)
            if is_here:
                count, found = _touch(place, count, work, rare), True
                work.tile[(rare.slots[place] - 1) * LANES + width] = codes.cells[at] - codes.zero_codes[column]
        work.columns[width] = column
        width += found
    for i in range(count):
        rare.slots[rare.touched[i]] = 0
    if not width:
        return Tile(0, LANES, 0, 0, 0), 0, drawn
    terms_at, n_merged = work.term_step // 2, node.n_channels * (count < node.size)
    zeros = gather(codes.zero_codes, 0, load(work.columns, 0), LANES)
    for i in range(count + n_merged):
        store(work.tile, i * LANES, load(work.tile, i * LANES) + zeros if i < count else zeros)
    _merge_terms(node, count, n_merged, terms_at, work, rare)
    return Tile(0, LANES, width, count + n_merged, terms_at), count, drawn


@inlined
def _merge_terms(node: Node, count: int, n_merged: int, at: int, work: Work, rare: Rare) -> None:
    """Copy the pairs and terms of the touched rows; merged row k gets what remains of channel k's total."""
    rest = pack(work.totals[1], work.totals[0])
    for i in range(count):
        work.pairs[at + i] = work.pairs[rare.touched[i]]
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
            place = source + rare.touched[i]
            channel, amount = work.term_channels[place], work.term_amounts[place]
            work.term_channels[source + at + i], work.term_amounts[source + at + i] = channel, amount
            if n_merged:
                work.term_amounts[at + count + channel] -= amount


@helper
def unmerge_lane(node: Node, n_touched: int, lane: int, work: Work, rare: Rare) -> None:
    """Write one lane of a sparse tile into the second tile, with a code for each of the node's rows."""
    for i in range(0, node.size, LANES):
        store(work.tile, work.tile_size + i, work.tile[n_touched * LANES + lane])
    for i in range(n_touched):
        work.tile[work.tile_size + rare.touched[i]] = work.tile[i * LANES + lane]


@inlined
def place_rows(members: Members, start: int, size: int, rare: Rare) -> None:
    for i in range(start, start + size):
        rare.places[members.rows[i]] = i
