"""How much worse each tree does on the rows that it never saw, when one column's values are shuffled among them.

Each such row borrows from another, its donor. A borrowed value changes nothing until a split sends it the other way
than the row's own, so the row walks down once, and forks there:

            age           The donor's age goes left, so a fork walks on to `a`, with that age and the rest its own.
           /   \\
          a    shop       The donor's shop goes the row's way, so shuffling shops costs this row nothing,
               /  \\       and neither does any column that is not on its path.
             row   b

The work therefore grows with a tree's depth, and not with the number of columns. Rows come in random order, so a donor
can be from the same block, which is laid out once for many trees.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ensemblage.engine.native.jit import helper, inlined, kernel
from ensemblage.engine.native.lanes import LANES, minimum, view, where
from ensemblage.engine.native.machine import LOW, as_int, bare, pack, prefetch, shift_down
from ensemblage.engine.native.memory import frozen
from ensemblage.engine.native.threads import count_tasks, stream
from ensemblage.engine.predict import Predictor
from ensemblage.engine.random import below, draw
from ensemblage.engine.rows import Rows, lay_out_dense, lay_out_sparse
from ensemblage.engine.table import COLUMN_SHIFT, ENTRIES, LINK, NODES, SIGN, TEST
from ensemblage.engine.values import SPARSE, Values, values_of
from ensemblage.engine.walk import BLOCK, CATEGORIES, NUMBERS, WIDE_SETS, Trees, Walkers, child_of, drop_arrivals

_CELLS_AT_ONCE, _FEWEST_ROWS = 2**18, 16
_RISES_AT_ONCE = 2**22
_LEVELS_BETWEEN_DROPS = 3
_PLACE_SHIFT = COLUMN_SHIFT - 1  # Keys are always doubled.
_SHUFFLING = 0x5BFF  # Sets these draws apart from those that grew the tree with the same seed.


class Trial(NamedTuple):
    """The rows that the trees are judged on, in random order."""

    n_outputs: int
    has_classes: bool
    targets: np.ndarray  # By row and output: numbers, or the places of classes.
    weights: np.ndarray  # By row.
    origins: np.ndarray  # By row, which of the fit's it is.
    seen: np.ndarray  # A bit by tree and row of the fit.
    seeds: np.ndarray  # By tree.


class Room(NamedTuple):
    unseen: np.ndarray  # The rows of the block that the tree never saw.
    own: Walkers  # Some of those rows.
    donors: np.ndarray  # By own walker: where its donor begins in `Rows`.
    errors: np.ndarray  # By own walker.
    partings: np.ndarray  # `pack(split, own walker)` where it and its donor went different ways.
    has_forked: np.ndarray  # By own walker and column. Zero between uses.
    forks: Walkers  # Their `rows` are own walkers.
    borrowed: np.ndarray  # By fork: `pack(column + 1, where its donor begins)`.


@inlined
def _move_own(trees: Trees, rows: Rows, tree: int, count: int, room: Room, way: int) -> int:
    """Returns the number of partings."""
    own, n_partings = room.own, 0
    for _ in range(_LEVELS_BETWEEN_DROPS):
        for i in range(count):
            node, number = as_int(own.nodes[i]), own.numbers[i]
            link, test = trees.nodes[2 * node + LINK], trees.nodes[2 * node + TEST]
            offset = shift_down(link, _PLACE_SHIFT)
            child = child_of(trees, rows, tree, node, link, test, own.places[i] + offset, way)
            other = child_of(trees, rows, tree, node, link, test, room.donors[number] + offset, way)
            own.nodes[i], room.partings[n_partings] = child, pack(node, number)
            n_partings += child != other
            prefetch(trees.nodes, 2 * child)
    return n_partings


@inlined
def _move_forks(trees: Trees, rows: Rows, tree: int, count: int, room: Room, way: int) -> None:
    forks = room.forks
    for _ in range(_LEVELS_BETWEEN_DROPS):
        for i in range(count):
            node, borrowed = as_int(forks.nodes[i]), room.borrowed[forks.numbers[i]]
            link, test = trees.nodes[2 * node + LINK], trees.nodes[2 * node + TEST]
            place = where(link >> COLUMN_SHIFT == borrowed >> 32, borrowed & LOW, as_int(forks.places[i]))
            child = child_of(trees, rows, tree, node, link, test, place + shift_down(link, _PLACE_SHIFT), way)
            forks.nodes[i] = child
            prefetch(trees.nodes, 2 * child)


@inlined
def _walk(trees: Trees, rows: Rows, n_columns: int, tree: int, n_own: int, room: Room, way: int) -> int:
    """Take the own walkers and then their forks to their leaves. Returns the number of forks."""
    own, forks, n_moving, n_forks = room.own, room.forks, n_own, as_int(0)
    while n_moving:
        for i in range(_move_own(trees, rows, tree, n_moving, room, way)):
            # A fork is always written, and counted only at the row's first parting on that column.
            split, number = room.partings[i] >> 32, room.partings[i] & LOW
            column = trees.nodes[2 * split + LINK] >> COLUMN_SHIFT
            forks.nodes[n_forks], forks.numbers[n_forks], forks.rows[n_forks] = split, n_forks, number
            forks.places[n_forks] = own.rows[number] * 2 * (n_columns + 1)
            room.borrowed[n_forks], cell = pack(column, room.donors[number]), number * n_columns + column - 1
            n_forks += room.has_forked[cell] == 0
            room.has_forked[cell] = 1
        n_moving = drop_arrivals(trees, own, n_moving)
    n_moving = n_forks
    while n_moving:
        _move_forks(trees, rows, tree, n_moving, room, way)
        n_moving = drop_arrivals(trees, forks, n_moving)
    return n_forks


@inlined
def _error(trees: Trees, tree: int, leaf: int, trial: Trial, row: int) -> float:
    """The squared error, averaged over outputs. For classes it is half the Brier score: 0 or 1 in a pure leaf."""
    test, at = trees.nodes[2 * leaf + TEST], row * trial.n_outputs
    if trees.width == 1:
        miss = view(test, np.float64) - trial.targets[at]
        return miss * miss
    if test <= LOW:
        return where(test == trial.targets[at], 0.0, 1.0)
    first, total = trees.starts[4 * tree + ENTRIES] + (test & LOW), 0.0
    for entry in range(first, first + (test >> 32)):
        place, value = trees.entry_places[entry], trees.entry_values[entry]
        if trial.has_classes:
            total += value * value / 2
            for output in range(trial.n_outputs):
                total -= where(place == trial.targets[at + output], value, 0.0)
        else:
            total += (value - trial.targets[at + place]) ** 2
    return total / trial.n_outputs + where(trial.has_classes, 0.5, 0.0)


@helper
def _judge_block(
    trees: Trees,
    rows: Rows,
    n_columns: int,
    trial: Trial,
    tree: int,
    low: int,
    count: int,
    rises: np.ndarray,
    room: Room,
) -> None:
    """On the `count` unseen rows of the block from `low`. Each one's donor is the same random step on, in a circle."""
    own, step = room.own, 1 + below(draw(trial.seeds[tree] ^ _SHUFFLING, low), count - 1)
    for first in range(0, count, BLOCK):
        n_own = minimum(count - first, BLOCK)
        for i in range(n_own):
            row, donor = room.unseen[first + i], first + i + step
            own.nodes[i], own.numbers[i], own.rows[i] = trees.starts[4 * tree + NODES], i, row
            own.places[i] = row * 2 * (n_columns + 1)
            room.donors[i] = room.unseen[where(donor < count, donor, donor - count)] * 2 * (n_columns + 1)
        if trees.has_wide_sets:
            n_forks = _walk(trees, rows, n_columns, tree, n_own, room, WIDE_SETS)
        elif trees.has_categories:
            n_forks = _walk(trees, rows, n_columns, tree, n_own, room, CATEGORIES)
        else:
            n_forks = _walk(trees, rows, n_columns, tree, n_own, room, NUMBERS)
        for i in range(n_own):
            room.errors[i] = _error(trees, tree, own.leaves[i], trial, low + own.rows[i])
        for fork in range(n_forks):
            number, column = room.forks.rows[fork], (room.borrowed[fork] >> 32) - 1
            row = low + own.rows[number]
            rise = _error(trees, tree, room.forks.leaves[fork], trial, row) - room.errors[number]
            rises[column] += rise * trial.weights[row]
            room.has_forked[number * n_columns + column] = 0


@kernel
def _judge(
    trees: Trees, values: Values, trial: Trial, start: int, rises: np.ndarray, rows: Rows, room: Room, stop: np.ndarray
) -> None:
    """Add to `rises`, which is by tree from `start`, and by column."""
    seen_step = len(trial.seen) // trees.n_trees
    trees, values, trial, rows, room, stop = bare((trees, values, trial, rows, room, stop))
    for low in range(0, values.n_rows, rows.at_once):
        high = minimum(low + rows.at_once, values.n_rows)
        if values.storage == SPARSE:
            lay_out_sparse(values, low, high, 1, False, rows)
        else:
            lay_out_dense(values, trees.level_counts, trees.has_categories, low, high, 1, rows)
        for tree in range(start, start + len(rises)):
            if stop[0]:
                return
            count = as_int(0)
            for row in range(low, high):
                origin, room.unseen[count] = trial.origins[row], row - low
                count += ~(as_int(trial.seen[tree * seen_step + (origin >> 3)]) >> (origin & 7)) & 1
            if count > 1:
                _judge_block(trees, rows, values.n_columns, trial, tree, low, count, bare(rises[tree - start]), room)
        if values.storage == SPARSE:
            lay_out_sparse(values, low, high, 1, True, rows)


def _make_room(n_rows: int, n_columns: int) -> Room:
    n_cells = min(n_rows, BLOCK) * n_columns
    own, forks = (Walkers(*np.zeros((6, size + 2 * LANES), np.int32)) for size in (BLOCK, n_cells))
    unseen, donors, errors = np.empty(n_rows, np.int32), np.empty(BLOCK, np.int32), np.empty(BLOCK)
    partings, borrowed = np.empty(BLOCK * _LEVELS_BETWEEN_DROPS, np.int64), np.empty(n_cells + 1, np.int64)
    return Room(unseen, own, donors, errors, partings, np.zeros(n_cells, np.uint8), forks, borrowed)


def error_rises(predictor: Predictor, matrix: Any, trial: Trial, threads: int) -> Iterator[np.ndarray]:
    """For each tree in turn, by column: the weighted sum of the rises in error over its unseen rows of `matrix`."""
    trees, (n_rows, n_columns), stop = predictor._trees, matrix.shape, np.zeros(1, np.uint8)
    values = values_of(matrix, trees.has_categories)
    trial = Trial(trial.n_outputs, trial.has_classes, *map(frozen, trial[2:]))
    at_once = math.ceil(n_rows / math.ceil(n_rows / max(_CELLS_AT_ONCE // (n_columns + 1), _FEWEST_ROWS)))
    step = math.ceil(trees.n_trees / count_tasks(trees.n_trees * n_columns, n_columns, _RISES_AT_ONCE, threads))

    def judge_trees(start: int) -> np.ndarray:
        rises, n_keys = np.zeros((min(step, trees.n_trees - start), n_columns)), 2 * at_once * (n_columns + 1)
        rows = Rows(at_once, np.full(n_keys, SIGN), np.zeros(n_keys * trees.has_categories, np.int32))
        _judge(trees, values, trial, start, rises, rows, _make_room(at_once, n_columns), stop)
        return rises

    try:
        for rises in stream(judge_trees, range(0, trees.n_trees, step), threads):
            yield from rises
    finally:
        stop[0] = 1
