"""Send rows down the trees one row at a time, for calls so small that setting up the walk would outlast it.

The steps are the walk's. All the walkers of a block share one row, so a walker is only its node.
"""

import numpy as np

from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.lanes import LANES, bits_of, load_some, minimum, view
from ensemblage.engine.native.machine import as_int, bare, shift_down
from ensemblage.engine.rows import Rows, lay_out_dense
from ensemblage.engine.table import COLUMN_SHIFT, LINK, NODES, TEST
from ensemblage.engine.values import DOUBLE, Values
from ensemblage.engine.walk import BLOCK, CATEGORIES, NUMBERS, WIDE_SETS, Trees, add_leaf, child_of

_NO_SINGLES = np.empty(0, np.float32)
_ABREAST = 4
_LEVELS_BETWEEN_DROPS = 3
# Where each part of the room begins, in words. The last holds the row's keys, and then its levels.
_MOVING, _NUMBERS, _LEAVES, _ROW = (part * (BLOCK + _ABREAST) for part in range(4))


def room_size(trees: Trees) -> int:
    return _ROW + 2 * (len(trees.level_counts) + 1) * (1 + trees.has_categories)


@inlined
def _child(trees: Trees, row: Rows, place_shift: int, tree: int, node: int, way: int) -> int:
    link, test = trees.nodes[2 * node + LINK], trees.nodes[2 * node + TEST]
    return child_of(trees, row, tree, node, link, test, shift_down(link, place_shift), way)


@inlined
def _step(trees: Trees, row: Rows, place_shift: int, first_tree: int, room: np.ndarray, i: int, way: int) -> None:
    room[_MOVING + i] = _child(trees, row, place_shift, first_tree + room[_NUMBERS + i], room[_MOVING + i], way)


@inlined
def _find_leaves(trees: Trees, row: Rows, shift: int, first_tree: int, count: int, room: np.ndarray, way: int) -> None:
    for i in range(count):
        root = trees.starts[4 * (first_tree + i) + NODES]
        room[_MOVING + i], room[_NUMBERS + i] = _child(trees, row, shift, first_tree + i, root, way), i
    while count:
        for idle in range(count, count + _ABREAST - 1):  # Copies of a walker fill the last rank.
            room[_MOVING + idle], room[_NUMBERS + idle] = room[_MOVING], room[_NUMBERS]
        for _ in range(_LEVELS_BETWEEN_DROPS):
            for i in range(0, count, _ABREAST):
                _step(trees, row, shift, first_tree, room, i, way)
                _step(trees, row, shift, first_tree, room, i + 1, way)
                _step(trees, row, shift, first_tree, room, i + 2, way)
                _step(trees, row, shift, first_tree, room, i + 3, way)
        kept = 0
        for i in range(count):
            node, number = room[_MOVING + i], room[_NUMBERS + i]
            room[_LEAVES + number], room[_MOVING + kept], room[_NUMBERS + kept] = node, node, number
            kept += trees.nodes[2 * node + LINK] != 0
        count = kept


@inlined
def _add_leaves(trees: Trees, first_tree: int, count: int, room: np.ndarray, sums: np.ndarray, at: int) -> None:
    if trees.n_sums == 1:
        total = sums[at]  # In a register, since each addition waits for the last.
        for i in range(count):
            total += view(trees.nodes[2 * room[_LEAVES + i] + TEST], np.float64)
        sums[at] = total
    else:
        for i in range(count):
            add_leaf(trees, first_tree + i, room[_LEAVES + i], sums, at)


@inlined
def _is_bounded(cells: np.ndarray, count: int) -> bool:
    infinities = 0
    for at in range(0, count, LANES):
        eight = load_some(cells, at, count - at)
        infinities |= bits_of((eight == np.inf) | (eight == -np.inf))
    return infinities == 0


@kernel
def walk_singly(trees: Trees, room: np.ndarray, cells: np.ndarray, sums: np.ndarray) -> bool:
    """Add the trees, in order, to the `sums` of the rows that lie end to end in `cells`.

    Returns whether the cells are free of infinities, since asking NumPy would add a microsecond.
    """
    n_columns = len(trees.level_counts)
    n_rows, row = len(cells) // n_columns, Rows(1, room[_ROW:], room[_ROW + 2 * (n_columns + 1) :])
    trees, singles, cells, sums, room, row = bare((trees, _NO_SINGLES, cells, sums, room, row))
    values = Values(as_int(DOUBLE), n_rows, n_columns, singles, cells, n_columns, as_int(1), room, room)
    doubled = as_int(trees.has_categories)
    for index in range(n_rows):
        while not lay_out_dense(values, trees.level_counts, trees.has_categories, index, index + 1, doubled, row):
            doubled = 1
        for first in range(0, trees.n_trees, BLOCK):
            count = minimum(trees.n_trees - first, BLOCK)
            if trees.has_wide_sets:
                _find_leaves(trees, row, COLUMN_SHIFT - 1, first, count, room, WIDE_SETS)
            elif trees.has_categories:
                _find_leaves(trees, row, COLUMN_SHIFT - 1, first, count, room, CATEGORIES)
            else:
                _find_leaves(trees, row, COLUMN_SHIFT - doubled, first, count, room, NUMBERS)
            _add_leaves(trees, first, count, room, sums, index * trees.n_sums)
    return _is_bounded(cells, n_rows * n_columns)
