"""Read a node's values in one column, part its rows by them, and find a column in which they differ."""

import numpy as np

from ensemblage.engine.blind.state import Node, Picks, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import (
    LANES,
    astype,
    bits_of,
    chosen_first,
    full,
    gather_at,
    greatest,
    lane_numbers,
    load,
    maximum,
    minimum,
    store,
    where,
)
from ensemblage.engine.native.machine import as_int, count_bits
from ensemblage.engine.random import draw, fraction
from ensemblage.engine.values import SINGLE, SPARSE, Values, first_at_least, value_at


@inlined
def read_column(values: Values, node: Node, column: int, work: Work) -> tuple[float, float, int]:
    """Fill `work.cells`. Returns the least and the greatest value, and how many are not missing."""
    for i in range(node.size if values.storage == SPARSE else 0):
        work.cells[i] = value_at(values, as_int(work.rows[node.start + i]), column)
    low, high, n_present = full(np.inf, np.float64), full(-np.inf, np.float64), 0
    top = column * values.column_step
    for i in range(0, node.size, LANES):
        if values.storage == SPARSE:
            cells = load(work.cells, i)
        elif values.storage == SINGLE:
            cells = astype(gather_at(values.singles, top, values.row_step, work.rows, node.start + i), np.float64)
        else:
            cells = gather_at(values.doubles, top, values.row_step, work.rows, node.start + i)
        if node.size - i < LANES:
            cells = where(lane_numbers() < node.size - i, cells, np.nan)
        store(work.cells, i, cells)
        low, high = minimum(cells, low), maximum(cells, high)
        n_present += count_bits(bits_of(cells == cells))
    return -greatest(0.0 - low), greatest(high), n_present


@inlined
def partition(node: Node, threshold: float, missing_right: bool, work: Work) -> int:
    """Put the rows that go left first, keeping the order of each side, and return how many they are."""
    end, left, right = node.start + node.size, node.start, 0
    overrun = load(work.rows, end)
    for i in range(0, node.size, LANES):
        cells, rows = load(work.cells, i), load(work.rows, node.start + i)
        members = (1 << minimum(node.size - i, LANES)) - 1
        rights = members & (~bits_of(cells <= threshold) if missing_right else bits_of(cells > threshold))
        store(work.rows, left, chosen_first(rows, members ^ rights))
        store(work.right_rows, right, chosen_first(rows, rights))
        left, right = left + count_bits(members ^ rights), right + count_bits(rights)
    if node.size > LANES:  # A single vector is in order already, with its overrun behind it.
        for i in range(0, right, LANES):
            store(work.rows, left + i, load(work.right_rows, i))
        store(work.rows, end, overrun)
    return left - node.start


@helper
def _differ(values: Values, row: int, other: int, column: int) -> bool:
    first, second = value_at(values, row, column), value_at(values, other, column)
    return first != second and (first == first or second == second)


@inlined
def varying_column(values: Values, node: Node, columns: Picks, tree: int, work: Work) -> int:
    """Any of the tree's columns in which the rows differ, or -1.

    Each column has a random ticket and the lowest wins, so a sparse table, of which only the stored cells are
    visited, gives the same column as a dense one.
    """
    first, start, is_sparse = as_int(work.rows[node.start]), tree * columns.step, values.storage == SPARSE
    winner, lowest, end = -1, 1.0, start + columns.size
    for at in range(start, start if is_sparse else end):
        column = as_int(columns.items[at])
        ticket = fraction(draw(node.seed, column))
        for i in range(1, node.size if ticket < lowest else 0):
            if _differ(values, first, as_int(work.rows[node.start + i]), column):
                winner, lowest = column, ticket
                break
    for i in range(1, node.size if is_sparse else 0):
        row = as_int(work.rows[node.start + i])
        for holder in (row, first):
            for cell in range(values.row_starts[holder], values.row_starts[holder + 1]):
                column = values.cell_columns[cell]
                ticket = fraction(draw(node.seed, column))
                if ticket < lowest and _differ(values, first, row, column):
                    at = first_at_least(columns.items, start, end, column)
                    if at < end and columns.items[at] == column:
                        winner, lowest = column, ticket
    return winner
