"""Send blocks of rows through the trees of a plan, and add up their leaves.

A split is two operations for all 256 rows. The work that remains for each row is to look up its leaf's value.
"""

from typing import NamedTuple

import numpy as np

from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.lanes import LANES, Lanes, full, gather_at, load, minimum, store
from ensemblage.engine.native.machine import bare
from ensemblage.engine.native.memory import scratch
from ensemblage.engine.sieve.answers import Cells, answer_block
from ensemblage.engine.sieve.plan import Plan
from ensemblage.engine.sieve.sets import BLOCK, exchange
from ensemblage.engine.values import Values

_TREES_AT_ONCE = 16


class Room(NamedTuple):
    cells: Cells
    answers: np.ndarray
    sets: np.ndarray
    leaf_words: np.ndarray
    leaves: np.ndarray  # The same memory as bytes, by tree and `_place`.
    totals: np.ndarray  # By `_place`.


def make_room(plan: Plan) -> Room:
    sets = (6 + _TREES_AT_ONCE // 4) * BLOCK
    answers = sets + _TREES_AT_ONCE * plan.n_sets * LANES
    words = scratch(answers + plan.n_answers * LANES, np.int32)
    doubles, leaf_words = words[: 4 * BLOCK].view(np.float64), words[6 * BLOCK : sets]
    cells = Cells(words[4 * BLOCK : 5 * BLOCK].view(np.float32), doubles[:BLOCK], words[5 * BLOCK : 6 * BLOCK])
    return Room(cells, words[answers:], words[sets:answers], leaf_words, leaf_words.view(np.int8), doubles[BLOCK:])


@inlined
def _place(row: int) -> int:
    """Row 8i + j is bit i of lane j, which `_number_leaves` turns into byte i // 8 of that lane in vector i % 8."""
    return (row & 63) << 2 | row >> 6


@inlined
def _split_sets(plan: Plan, first_tree: int, n_trees: int, room: Room) -> None:
    size = plan.n_sets * LANES
    for tree in range(n_trees):
        store(room.sets, tree * size, -1)
    for new in range(1, plan.n_sets):
        for tree in range(n_trees):  # Trees take turns, since a split has to wait for its parent.
            move = (first_tree + tree) * plan.n_sets + new
            source = tree * size + plan.sources[move]
            rows = load(room.sets, source)
            right = rows & load(room.answers, plan.answers[move])
            store(room.sets, source, rows ^ right)
            store(room.sets, tree * size + new * LANES, right)


@inlined
def _number_leaves(sets: np.ndarray, first: int, n_sets: int, words: np.ndarray, at: int) -> None:
    """Write a byte for each row: the number of the set that it is in."""
    b0 = b1 = b2 = b3 = b4 = b5 = b6 = b7 = full(0, np.int32)  # The rows in whose number that bit is set.
    for eight in range(0, n_sets, 8):
        s = first + eight * LANES
        s1, s3, s5, s7 = load(sets, s + 8), load(sets, s + 24), load(sets, s + 40), load(sets, s + 56)
        s23, s67 = load(sets, s + 16) | s3, load(sets, s + 48) | s7
        upper = load(sets, s + 32) | s5 | s67
        b0, b1, b2 = b0 | s1 | s3 | s5 | s7, b1 | s23 | s67, b2 | upper
        rows = load(sets, s) | s1 | s23 | upper
        if eight & 8:
            b3 |= rows
        if eight & 16:
            b4 |= rows
        if eight & 32:
            b5 |= rows
        if eight & 64:
            b6 |= rows
    (b0, b4), (b1, b5) = exchange(b0, b4, 4, 0x0F0F0F0F), exchange(b1, b5, 4, 0x0F0F0F0F)
    (b2, b6), (b3, b7) = exchange(b2, b6, 4, 0x0F0F0F0F), exchange(b3, b7, 4, 0x0F0F0F0F)
    _store_four(words, at, b0, b1, b2, b3)
    _store_four(words, at + 4 * LANES, b4, b5, b6, b7)


@inlined
def _store_four(words: np.ndarray, at: int, a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> None:
    (a, c), (b, d) = exchange(a, c, 2, 0x33333333), exchange(b, d, 2, 0x33333333)
    (a, b), (c, d) = exchange(a, b, 1, 0x55555555), exchange(c, d, 1, 0x55555555)
    store(words, at, a)
    store(words, at + LANES, b)
    store(words, at + 2 * LANES, c)
    store(words, at + 3 * LANES, d)


@inlined
def _add_leaves(plan: Plan, first_tree: int, n_trees: int, room: Room) -> None:
    for place in range(0, BLOCK, 2 * LANES):
        low, high = load(room.totals, place), load(room.totals, place + LANES)
        for tree in range(n_trees):
            values, leaves = (first_tree + tree) * plan.n_sets, tree * BLOCK + place
            low += gather_at(plan.leaf_values, values, 1, room.leaves, leaves)
            high += gather_at(plan.leaf_values, values, 1, room.leaves, leaves + LANES)
        store(room.totals, place, low)
        store(room.totals, place + LANES, high)


@kernel
def sift(plan: Plan, values: Values, first: int, end: int, sums: np.ndarray, room: Room) -> None:
    """Add the trees, in order, to the `sums` of rows `first` to `end`."""
    plan, values, sums, room = bare((plan, values, sums, room))
    store(room.answers, 0, 0)
    for low in range(first, end, BLOCK):
        count, tree = minimum(end - low, BLOCK), 0
        answer_block(plan, values, low, count, room.cells, room.answers)
        for output in range(plan.n_outputs):
            at = low * plan.n_outputs + output
            for row in range(count):
                room.totals[_place(row)] = sums[at + row * plan.n_outputs]
            last = tree + (plan.n_trees - output + plan.n_outputs - 1) // plan.n_outputs
            while tree < last:
                n_trees = minimum(last - tree, _TREES_AT_ONCE)
                _split_sets(plan, tree, n_trees, room)
                for i in range(n_trees):
                    _number_leaves(room.sets, i * plan.n_sets * LANES, plan.n_sets, room.leaf_words, i * BLOCK // 4)
                _add_leaves(plan, tree, n_trees, room)
                tree += n_trees
            for row in range(count):
                sums[at + row * plan.n_outputs] = room.totals[_place(row)]
