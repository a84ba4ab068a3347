"""Send blocks of rows through the trees of a plan, and add up their leaves.

A split is two operations for the whole block, so most of what is left is to look up each row's leaf value.
"""

from typing import NamedTuple

import numpy as np

from ensemblage.engine.native.gathers import gather_by_bytes
from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.lanes import LANES, Lanes, full, load, minimum, store
from ensemblage.engine.native.machine import bare
from ensemblage.engine.native.memory import scratch
from ensemblage.engine.sieve.answers import Cells, answer_block
from ensemblage.engine.sieve.plan import Plan
from ensemblage.engine.sieve.sets import BLOCK, exchange
from ensemblage.engine.values import Values

_TREES_AT_ONCE = 16  # Between a load and a store of the totals.
_WORDS = BLOCK // 4  # That hold a byte for each row.


class Room(NamedTuple):
    cells: Cells
    totals: np.ndarray  # By `_place`.
    leaves: np.ndarray  # A byte by tree and `_place`.
    nodes: np.ndarray  # The set of each node of two trees.
    answers: np.ndarray


def make_room(plan: Plan) -> Room:
    """Cut from one allocation, which matters to a small batch."""
    nodes = 7 * BLOCK + _TREES_AT_ONCE * _WORDS
    answers = nodes + 4 * plan.n_leaves * LANES
    words = scratch(answers + plan.questions.n_answers * LANES, np.int32)
    doubles, singles = words[: 4 * BLOCK].view(np.float64), words[4 * BLOCK : 5 * BLOCK].view(np.float32)
    cells = Cells(singles, doubles[:BLOCK], words[5 * BLOCK : 6 * BLOCK], words[6 * BLOCK : 7 * BLOCK])
    return Room(cells, doubles[BLOCK:], words[7 * BLOCK : nodes], words[nodes:answers], words[answers:])


@inlined
def _place(row: int) -> int:
    """Row 8i + j is bit i of lane j, which `_number_leaves` turns into byte i // 8 of that lane in vector i % 8."""
    return (row & 63) << 2 | row >> 6


@inlined
def _split(plan: Plan, tree: int, k: int, room: Room, root: int) -> None:
    rows = load(room.nodes, root + plan.split_sets[tree * plan.n_leaves + k])
    right = rows & load(room.answers, plan.answer_sets[tree * plan.n_leaves + k])
    store(room.nodes, root + (2 * k + 1) * LANES, rows ^ right)
    store(room.nodes, root + (2 * k + 2) * LANES, right)


@inlined
def _four_leaves(plan: Plan, first: int, nodes: np.ndarray, root: int) -> tuple[Lanes, Lanes, Lanes]:
    """Of the rows in these leaves: those in an odd one, those in the last two, and all."""
    a, b = load(nodes, root + plan.leaf_sets[first]), load(nodes, root + plan.leaf_sets[first + 1])
    c, d = load(nodes, root + plan.leaf_sets[first + 2]), load(nodes, root + plan.leaf_sets[first + 3])
    return b | d, c | d, a | b | (c | d)


@inlined
def _finish_transpose(a: Lanes, b: Lanes, c: Lanes, d: Lanes, words: np.ndarray, at: int) -> None:
    (a, c), (b, d) = exchange(a, c, 2, 0x33333333), exchange(b, d, 2, 0x33333333)
    (a, b), (c, d) = exchange(a, b, 1, 0x55555555), exchange(c, d, 1, 0x55555555)
    store(words, at, a)
    store(words, at + LANES, b)
    store(words, at + 2 * LANES, c)
    store(words, at + 3 * LANES, d)


@inlined
def _number_leaves(plan: Plan, tree: int, room: Room, root: int, at: int) -> None:
    """Write each row's leaf as a byte: collect the rows in whose number each bit is set, and transpose those sets."""
    b0 = b1 = b2 = b3 = b4 = b5 = b6 = b7 = full(0, np.int32)
    for leaf in range(0, plan.n_leaves, 8):
        odd, late, lower = _four_leaves(plan, tree * plan.n_leaves + leaf, room.nodes, root)
        b0, b1 = b0 | odd, b1 | late
        odd, late, upper = _four_leaves(plan, tree * plan.n_leaves + leaf + 4, room.nodes, root)
        b0, b1, b2, rows = b0 | odd, b1 | late, b2 | upper, lower | upper
        b3, b4 = b3 | rows & -(leaf >> 3 & 1), b4 | rows & -(leaf >> 4 & 1)
        if leaf >= 32:
            b5, b6, b7 = b5 | rows & -(leaf >> 5 & 1), b6 | rows & -(leaf >> 6 & 1), b7 | rows & -(leaf >> 7)
    (b0, b4), (b1, b5) = exchange(b0, b4, 4, 0x0F0F0F0F), exchange(b1, b5, 4, 0x0F0F0F0F)
    (b2, b6), (b3, b7) = exchange(b2, b6, 4, 0x0F0F0F0F), exchange(b3, b7, 4, 0x0F0F0F0F)
    _finish_transpose(b0, b1, b2, b3, room.leaves, at)
    _finish_transpose(b4, b5, b6, b7, room.leaves, at + 4 * LANES)


@inlined
def _find_leaves(plan: Plan, first_tree: int, n_trees: int, room: Room) -> None:
    """Two trees take turns, since a split has to wait for its parent. An odd tree out is paired with itself."""
    second_root = 2 * plan.n_leaves * LANES
    store(room.nodes, 0, -1)
    store(room.nodes, second_root, -1)
    for i in range(n_trees):
        for k in range(0 if i & 1 else plan.n_leaves - 1):
            _split(plan, first_tree + i, k, room, 0)
            _split(plan, first_tree + minimum(i + 1, n_trees - 1), k, room, second_root)
        _number_leaves(plan, first_tree + i, room, (i & 1) * second_root, i * _WORDS)


@inlined
def _add_leaves(plan: Plan, first_tree: int, n_trees: int, room: Room) -> None:
    for place in range(0, BLOCK, 2 * LANES):
        low, high = load(room.totals, place), load(room.totals, place + LANES)
        for tree in range(n_trees):
            values, at = (first_tree + tree) * plan.n_leaves, tree * _WORDS + (place >> 2)
            low += gather_by_bytes(plan.leaf_values, values, room.leaves[at], room.leaves[at + 1])
            high += gather_by_bytes(plan.leaf_values, values, room.leaves[at + 2], room.leaves[at + 3])
        store(room.totals, place, low)
        store(room.totals, place + LANES, high)


@kernel
def sift(plan: Plan, values: Values, first: int, end: int, sums: np.ndarray, room: Room) -> None:
    """Add the trees, in order, to the `sums` of rows `first` to `end`."""
    plan, values, sums, room = bare((plan, values, sums, room))
    store(room.answers, 0, 0)
    for low in range(first, end, BLOCK):
        count, tree = minimum(end - low, BLOCK), 0
        answer_block(plan.questions, values, low, count, room.cells, room.answers)
        for output in range(plan.n_outputs):
            at = low * plan.n_outputs + output
            for row in range(count):
                room.totals[_place(row)] = sums[at + row * plan.n_outputs]
            last = tree + (plan.n_trees - output + plan.n_outputs - 1) // plan.n_outputs
            while tree < last:
                n_trees = minimum(last - tree, _TREES_AT_ONCE)
                _find_leaves(plan, tree, n_trees, room)
                _add_leaves(plan, tree, n_trees, room)
                tree += n_trees
            for row in range(count):
                sums[at + row * plan.n_outputs] = room.totals[_place(row)]
