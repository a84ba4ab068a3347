"""Send rows down the trees of a node table.

A walker is one row in one tree. A block of walkers moves a few levels at a time, so that there is no branch to
mispredict and their memory loads overlap. A block is many rows in one tree, or a few rows in many trees.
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
    minimum,
    store,
    view,
    where,
)
from ensemblage.engine.native.machine import LOW, bare, count_bits, pack, shift_down, unsigned_less
from ensemblage.engine.table import (
    ENTRIES,
    INLINE_LEVELS,
    LINK,
    NODES,
    OFFSET,
    SIGN,
    TEST,
    WIDE,
    WORDS,
    order_key,
)
from ensemblage.engine.values import SPARSE, Values, dense_value, first_at_least

BLOCK = 256


class Trees(NamedTuple):
    """The flat arrays of a node table that a walk reads."""

    n_trees: int
    width: int
    has_categories: bool
    starts: np.ndarray
    nodes: np.ndarray
    words: np.ndarray
    entry_places: np.ndarray
    entry_values: np.ndarray
    level_counts: np.ndarray


class Rows(NamedTuple):
    """Some rows, laid out so that a node's link gives the place to read and its test needs one comparison.

    A row has a key per column, after one that sends nothing right and so holds walkers in their leaves. Where
    values are missing each key is doubled: a missing value is the least key in the first copy and the greatest in
    the second, and a node reads the copy that sends it the way it learned. A category's key is the sign bit,
    against which the test is compared once it is shifted by the level.
    """

    keys: np.ndarray
    levels: np.ndarray


class Walkers(NamedTuple):
    nodes: np.ndarray
    places: np.ndarray
    numbers: np.ndarray
    rows: np.ndarray
    trees: np.ndarray
    leaves: np.ndarray


@inlined
def _lay_out_dense(values: Values, trees: Trees, first: int, end: int, doubled: int, rows: Rows) -> bool:
    """Returns False if it meets a missing value and is not `doubled`."""
    at = 0
    for row in range(first, end):
        rows.keys[at] = rows.keys[at + doubled] = 0
        complete = True
        for column in range(values.n_columns):
            value, at = dense_value(values, row, column), at + 1 + doubled
            key, is_present = order_key(value), value == value
            if doubled:
                if trees.has_categories:
                    is_category = trees.level_counts[column] > 0
                    level = np.int32(where(is_category, where(is_present, value, -1.0), 0.0))
                    rows.levels[at] = rows.levels[at + 1] = level
                    key, is_present = where(is_category, SIGN, key), is_present & (level < INLINE_LEVELS)
                rows.keys[at], rows.keys[at + 1] = where(is_present, key, 0), where(is_present, key, -1)
            else:
                rows.keys[at] = key
                complete &= is_present
        if not complete:
            return False
        at += 1 + doubled
    return True


@inlined
def _lay_out_sparse(values: Values, first: int, end: int, erase: bool, rows: Rows) -> None:
    """Write the non-zeros into doubled rows of zeros, or take them out again."""
    for row in range(first, end):
        at = 2 * (row - first) * (values.n_columns + 1)
        rows.keys[at] = rows.keys[at + 1] = 0
        for cell in range(values.row_starts[row], values.row_starts[row + 1]):
            value, place = where(erase, 0.0, values.doubles[cell]), at + 2 * (values.cell_columns[cell] + 1)
            key, is_present = order_key(value), value == value
            rows.keys[place], rows.keys[place + 1] = where(is_present, key, 0), where(is_present, key, -1)


@helper
def _is_listed(words: np.ndarray, start: int, count: int, level: int) -> bool:
    at = first_at_least(words, start, start + count, pack(level >> 5, 0))
    return at < start + count and words[at] >> 32 == level >> 5 and (words[at] >> (level & 31)) & 1 == 1


@inlined
def _step(nodes: np.ndarray, node: int, keys: np.ndarray, row: int, place_shift: int) -> int:
    link = nodes[2 * node + LINK]
    return node + (link & LOW) + unsigned_less(nodes[2 * node + TEST], keys[row + shift_down(link, place_shift)])


@inlined
def _step_with_categories(trees: Trees, node: int, rows: Rows, row: int, tree: int) -> int:
    link, test = trees.nodes[2 * node + LINK], trees.nodes[2 * node + TEST]
    place = row + (link >> 32)
    if link & WIDE:
        start = trees.starts[4 * tree + WORDS] + (test & LOW)
        return node + (link & OFFSET) + (_is_listed(trees.words, start, test >> 32, rows.levels[place]) ^ (link >> 32) & 1)
    return node + (link & LOW) + unsigned_less(test << (rows.levels[place] & 63), rows.keys[place])


@kernel
def walk(
    trees: Trees,
    values: Values,
    first: int,
    end: int,
    rows_at_once: int,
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
    doubled = np.int64(trees.has_categories or values.storage == SPARSE)
    for low in range(first, end, rows_at_once):
        high = minimum(low + rows_at_once, end)
        if values.storage == SPARSE:
            _lay_out_sparse(values, low, high, False, rows)
        else:
            while not _lay_out_dense(values, trees, low, high, doubled, rows):
                doubled = 1
        row_step, place_shift = (values.n_columns + 1) << doubled, 33 - doubled
        tree, row = 0, low
        while tree < trees.n_trees:
            count = 0
            while count < BLOCK and tree < trees.n_trees:
                root, last = trees.starts[4 * tree + NODES], minimum(row + BLOCK - count, high)
                for each in range(row, last, LANES):
                    chosen = (1 << minimum(last - each, LANES)) - 1
                    if skip_step:
                        first_byte, last_byte = each >> 3, minimum(each + LANES - 1, last - 1) >> 3
                        bits = skip[tree * skip_step + first_byte] | skip[tree * skip_step + last_byte] << 8
                        chosen &= ~(np.int64(bits) >> (each & 7))
                    eight = chosen_first(lane_numbers() + (each - low), chosen)
                    store(walkers.nodes, count, root)
                    store(walkers.places, count, eight * row_step)
                    store(walkers.numbers, count, lane_numbers() + count)
                    store(walkers.rows, count, eight)
                    store(walkers.trees, count, tree)
                    count += count_bits(chosen)
                tree, row = (tree + 1, low) if last == high else (tree, last)

            n_moving = count
            while n_moving:
                if trees.has_categories:
                    for i in range(n_moving):
                        node, place, number = np.int64(walkers.nodes[i]), np.int64(walkers.places[i]), walkers.numbers[i]
                        for _ in range(STEPS):
                            node = _step_with_categories(trees, node, rows, place, walkers.trees[number])
                        walkers.nodes[i] = walkers.leaves[number] = node
                else:
                    for i in range(n_moving):
                        node, place = np.int64(walkers.nodes[i]), np.int64(walkers.places[i])
                        for _ in range(STEPS):
                            node = _step(trees.nodes, node, rows.keys, place, place_shift)
                        walkers.nodes[i] = walkers.leaves[walkers.numbers[i]] = node
                kept = 0
                for i in range(0, n_moving, LANES):
                    nodes = load(walkers.nodes, i)
                    links = gather(trees.nodes, 0, nodes + nodes, LANES)
                    chosen = bits_of((astype(links, np.int32) != 0) & (lane_numbers() < n_moving - i))
                    store(walkers.nodes, kept, chosen_first(nodes, chosen))
                    store(walkers.places, kept, chosen_first(load(walkers.places, i), chosen))
                    store(walkers.numbers, kept, chosen_first(load(walkers.numbers, i), chosen))
                    kept += count_bits(chosen)
                n_moving = kept

            for walker in range(count):
                node, its_tree, its_row = np.int64(walkers.leaves[walker]), walkers.trees[walker], low + walkers.rows[walker]
                test = trees.nodes[2 * node + TEST]
                if wants_leaves:
                    leaves[its_row * trees.n_trees + its_tree] = node - trees.starts[4 * its_tree + NODES]
                elif trees.width == 1:
                    sums[its_row] += view(test, np.float64)
                elif test <= LOW:
                    sums[its_row * trees.width + test] += 1.0
                else:
                    entry = trees.starts[4 * its_tree + ENTRIES] + (test & LOW)
                    for i in range(entry, entry + (test >> 32)):
                        sums[its_row * trees.width + trees.entry_places[i]] += trees.entry_values[i]
        if values.storage == SPARSE:
            _lay_out_sparse(values, low, high, True, rows)
import os

STEPS=int(os.environ.get("STEPS",2))
