"""Send rows down the trees of a node table.

A walker is one row in one tree. A block of walkers moves one level at a time, each fetching its next node while
the others step, so there is no branch to mispredict and no wait for memory. A block is many rows in one tree, or a
few rows in many trees.
"""

from typing import NamedTuple

import numpy as np

from ensemblage.engine.native.jit import helper, inlined, kernel
from ensemblage.engine.native.lanes import (
    LANES,
    astype,
    bits_of,
    chosen_first,
    gather,
    lane_numbers,
    load,
    maximum,
    minimum,
    store,
    view,
)
from ensemblage.engine.native.machine import LOW, as_int, bare, count_bits, pack, prefetch, shift_down, unsigned_less
from ensemblage.engine.rows import Rows, lay_out_dense, lay_out_sparse
from ensemblage.engine.table import COLUMN_SHIFT, ENTRIES, LINK, NODES, OFFSET, TEST, WIDE, WORDS
from ensemblage.engine.values import SPARSE, Values, first_at_least

BLOCK = 128
_LEVELS_BETWEEN_DROPS = 3
NUMBERS, CATEGORIES, WIDE_SETS = range(3)


class Trees(NamedTuple):
    """The flat arrays of a node table that a walk reads."""

    n_trees: int
    width: int
    n_sums: int  # By row.
    has_categories: bool
    has_wide_sets: bool
    has_long_rows: bool  # So long that a block's keys leave the cache, and are worth fetching ahead.
    starts: np.ndarray
    nodes: np.ndarray
    words: np.ndarray
    entry_places: np.ndarray
    entry_values: np.ndarray
    level_counts: np.ndarray
    outputs: np.ndarray  # By tree, which sum it adds to if the width is 1.


class Walkers(NamedTuple):
    # Of those that are still moving:
    nodes: np.ndarray
    places: np.ndarray  # Where the row begins in `Rows`.
    numbers: np.ndarray
    # By number:
    rows: np.ndarray
    trees: np.ndarray
    leaves: np.ndarray


@helper
def is_listed(words: np.ndarray, start: int, count: int, level: int) -> bool:
    at = first_at_least(words, start, start + count, pack(level >> 5, 0))
    return at < start + count and words[at] >> 32 == level >> 5 and (words[at] >> (level & 31)) & 1 == 1


@inlined
def child_of(trees: Trees, rows: Rows, tree: int, node: int, link: int, test: int, place: int, way: int) -> int:
    """Where a node with this `link` and `test` sends the key at `place`. A leaf holds on to it."""
    if way == WIDE_SETS and link & WIDE:
        start = trees.starts[4 * tree + WORDS] + (test & LOW)
        goes_right = is_listed(trees.words, start, test >> 32, rows.levels[place]) ^ (link >> 32) & 1
        return node + (link & OFFSET) + goes_right
    test <<= rows.levels[place] & 63 if way >= CATEGORIES else 0
    return node + (link & LOW) + unsigned_less(test, rows.keys[place])


@inlined
def _step(trees: Trees, rows: Rows, place_shift: int, walkers: Walkers, i: int, way: int) -> None:
    node = as_int(walkers.nodes[i])
    link, test = trees.nodes[2 * node + LINK], trees.nodes[2 * node + TEST]
    place = walkers.places[i] + shift_down(link, place_shift)
    child = child_of(trees, rows, walkers.trees[walkers.numbers[i]], node, link, test, place, way)
    walkers.nodes[i] = child
    prefetch(trees.nodes, 2 * child)


@helper
def _move(trees: Trees, rows: Rows, place_shift: int, walkers: Walkers, count: int, levels: int) -> None:
    """The way is a constant in each loop, so each has only the tests that it needs."""
    walkers.places[count] = 0  # An odd walker out takes an idle one along.
    for _ in range(levels):
        for i in range(count if trees.has_long_rows else 0):
            prefetch(rows.keys, walkers.places[i] + shift_down(trees.nodes[2 * walkers.nodes[i] + LINK], place_shift))
        if trees.has_wide_sets:
            for i in range(count):
                _step(trees, rows, COLUMN_SHIFT - 1, walkers, i, WIDE_SETS)
        elif trees.has_categories:
            for i in range(0, count, 2):
                _step(trees, rows, COLUMN_SHIFT - 1, walkers, i, CATEGORIES)
                _step(trees, rows, COLUMN_SHIFT - 1, walkers, i + 1, CATEGORIES)
        else:
            for i in range(0, count, 2):
                _step(trees, rows, place_shift, walkers, i, NUMBERS)
                _step(trees, rows, place_shift, walkers, i + 1, NUMBERS)


@inlined
def drop_arrivals(trees: Trees, walkers: Walkers, count: int) -> int:
    """Note where each walker is, keep those that are not in a leaf, and return how many they are."""
    for i in range(count):
        walkers.leaves[walkers.numbers[i]] = walkers.nodes[i]
    kept = 0
    for i in range(0, count, LANES):
        nodes = load(walkers.nodes, i)
        offsets = astype(gather(trees.nodes, LINK, nodes + nodes, LANES), np.int32)
        moving = bits_of((offsets != 0) & (lane_numbers() < count - i))
        store(walkers.nodes, kept, chosen_first(nodes, moving))
        store(walkers.places, kept, chosen_first(load(walkers.places, i), moving))
        store(walkers.numbers, kept, chosen_first(load(walkers.numbers, i), moving))
        kept += count_bits(moving)
    return kept


@inlined
def _unskipped(skip: np.ndarray, at: int, row: int, count: int) -> int:
    """A bit for each of up to eight rows from `row`, whose bits begin at byte `at`."""
    bits = as_int(skip[at + (row >> 3)]) | as_int(skip[at + ((row + count - 1) >> 3)]) << 8
    return ~(bits >> (row & 7))


@inlined
def add_leaf(trees: Trees, tree: int, leaf: int, sums: np.ndarray, at: int) -> None:
    """To the row whose sums begin at `at`."""
    test = trees.nodes[2 * leaf + TEST]
    if trees.width == 1:
        sums[at + trees.outputs[tree]] += view(test, np.float64)
    elif test <= LOW:
        sums[at + test] += 1.0
    else:
        first = trees.starts[4 * tree + ENTRIES] + (test & LOW)
        for entry in range(first, first + (test >> 32)):
            sums[at + trees.entry_places[entry]] += trees.entry_values[entry]


@inlined
def _add_leaves(trees: Trees, walkers: Walkers, count: int, first_row: int, sums: np.ndarray) -> None:
    if trees.n_sums == 1:
        for i in range(count):
            sums[first_row + walkers.rows[i]] += view(trees.nodes[2 * walkers.leaves[i] + TEST], np.float64)
        return
    for i in range(count):
        add_leaf(trees, walkers.trees[i], walkers.leaves[i], sums, (first_row + walkers.rows[i]) * trees.n_sums)


@kernel
def walk(
    trees: Trees,
    values: Values,
    first: int,
    end: int,
    skip: np.ndarray,
    sums: np.ndarray,
    leaves: np.ndarray,
    rows: Rows,
    walkers: Walkers,
) -> None:
    """For rows `first` to `end`, write the `leaves` by row and tree if there is room, or else add to the `sums`.

    `skip` is empty, or has a bit by tree and row that is set where that tree leaves the row out. Each row's sum
    runs through the trees in order, so it is the same in any batch.
    """
    wants_leaves, skip_step = len(leaves) > 0, len(skip) // trees.n_trees
    trees, values, skip, sums, leaves, rows, walkers = bare((trees, values, skip, sums, leaves, rows, walkers))
    is_sparse = values.storage == SPARSE
    doubled, first_levels = as_int(trees.has_categories), _LEVELS_BETWEEN_DROPS
    for cell in range(values.row_starts[first], values.row_starts[end]) if is_sparse else range(0):
        doubled |= values.doubles[cell] != values.doubles[cell]
    for low in range(first, end, rows.at_once):
        high = minimum(low + rows.at_once, end)
        if is_sparse:
            lay_out_sparse(values, low, high, doubled, False, rows)
        else:
            while not lay_out_dense(values, trees.level_counts, trees.has_categories, low, high, doubled, rows):
                doubled = 1
        tree, row, row_step = 0, low, (values.n_columns + 1) << doubled
        while tree < trees.n_trees:
            count = 0
            while count < BLOCK and tree < trees.n_trees:
                n_rows = minimum(high - row, LANES)
                chosen = (1 << n_rows) - 1
                if skip_step:
                    chosen &= _unskipped(skip, tree * skip_step, row, n_rows)
                eight = chosen_first(lane_numbers() + (row - low), chosen)
                store(walkers.nodes, count, trees.starts[4 * tree + NODES])
                store(walkers.places, count, eight * row_step)
                store(walkers.numbers, count, lane_numbers() + count)
                store(walkers.rows, count, eight)
                store(walkers.trees, count, tree)
                count += count_bits(chosen)
                tree, row = (tree + 1, low) if row + n_rows == high else (tree, row + n_rows)

            n_moving, levels = count, first_levels
            while n_moving:
                _move(trees, rows, COLUMN_SHIFT - doubled, walkers, n_moving, levels)
                kept = drop_arrivals(trees, walkers, n_moving)
                if n_moving == count:  # Learn how far a block goes before enough have arrived to be worth dropping.
                    first_levels = maximum(first_levels + (1 if (count - kept) * 3 < count else -1), 1)
                n_moving, levels = kept, _LEVELS_BETWEEN_DROPS

            if wants_leaves:
                for i in range(count):
                    root = trees.starts[4 * walkers.trees[i] + NODES]
                    leaves[(low + walkers.rows[i]) * trees.n_trees + walkers.trees[i]] = walkers.leaves[i] - root
            else:
                _add_leaves(trees, walkers, count, low, sums)
        if is_sparse:
            lay_out_sparse(values, low, high, doubled, True, rows)
