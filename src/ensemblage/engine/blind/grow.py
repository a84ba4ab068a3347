"""Grow blind trees level by level, which is the order of the node table.

A node's impurity is the usual length of a path that isolates one of its rows. A leaf's value is that plus its depth.
"""

import numpy as np

from ensemblage.engine.blind.columns import varying_column
from ensemblage.engine.blind.split import Split, try_split, weight_of
from ensemblage.engine.blind.state import MOST_GUARDS, Data, Node, Picks, Rules, Work
from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.lanes import view
from ensemblage.engine.native.machine import as_int, bare, pack
from ensemblage.engine.random import below, draw, fraction
from ensemblage.engine.table import LEAVES, LINK, NODES, TEST, WIDE, WORDS, NodeTable

_GUESSES = 8  # At a column that varies, before all are searched.
_GUARDED_ROWS = 16  # That a smaller node lacks a level is no surprise.
_EMPTY_WEIGHT = 2.0**-1000  # Readers of the table divide by a leaf's weight.


@inlined
def _is_new_to_path(column: int, index: int, work: Work) -> bool:
    while index:
        index = as_int(work.parents[index])
        if work.columns[index] == column:
            return False
    return True


@inlined
def _find_split(
    data: Data,
    rules: Rules,
    columns: Picks,
    tree: int,
    index: int,
    node: Node,
    may_guard: bool,
    min_weight: float,
    words: np.ndarray,
    n_words: int,
    work: Work,
) -> Split:
    parent = work.parents[index]
    for attempt in range(_GUESSES + 1):
        turn = Node(node.start, node.size, draw(node.seed, attempt))
        if attempt == _GUESSES:
            column = varying_column(data.values, Node(node.start, node.size, ~node.seed), columns, tree, work)
            if column < 0:
                break
        elif not attempt and index and work.sizes[parent] == node.size:
            column = as_int(work.columns[parent])  # A guard does not use up its column's turn.
        else:
            column = as_int(columns.items[tree * columns.step + below(turn.seed, columns.size)])
        guards = may_guard and data.level_counts[column] > 0 and _is_new_to_path(column, index, work)
        split = try_split(data, rules, turn, column, guards, min_weight, words, n_words, work)
        if split.link:
            work.columns[index] = column
            return split
    return Split(0, 0, 0)


@inlined
def _add_child(parent: int, index: int, start: int, size: int, work: Work) -> None:
    work.starts[index], work.sizes[index], work.parents[index] = start, size, parent
    work.depths[index] = work.depths[parent] + (size < work.sizes[parent])


@kernel
def grow_trees(
    data: Data,
    rules: Rules,
    seeds: np.ndarray,
    rows: Picks,
    columns: Picks,
    table: NodeTable,
    work: Work,
    stop: np.ndarray,
) -> bool:
    """Grow one tree per seed into a flat table. Gives up, with False, once `stop[0]` is set or the words run out."""
    n_trees, most_words = len(seeds), len(table.words) - len(work.slot_rows) // 32 - 1
    data, seeds, rows, columns, table, work, stop = bare((data, seeds, rows, columns, table, work, stop))
    root = n_leaves = n_words = as_int(0)
    for tree in range(n_trees):
        for i in range(rows.size):
            work.rows[i] = rows.items[tree * rows.step + i]
        work.starts[0], work.sizes[0], work.depths[0], work.parents[0] = 0, rows.size, 0, 0
        min_weight = rules.min_weight_share * weight_of(data, as_int(0), rows.size, work)
        index, end, n_guards = as_int(0), as_int(1), 0
        while index < end:
            if stop[0] or n_words > most_words:
                return False
            node = Node(as_int(work.starts[index]), as_int(work.sizes[index]), draw(seeds[tree], index))
            at, depth, split = 2 * (root + index), work.depths[index], Split(0, 0, 0)
            has_room = node.size >= rules.min_split and depth < rules.max_depth and end < 2 * rules.max_leaves - 1
            if has_room and fraction(node.seed) < rules.split_chance:
                may_guard = rules.isolates and node.size >= _GUARDED_ROWS and n_guards < MOST_GUARDS
                split = _find_split(
                    data, rules, columns, tree, index, node, may_guard, min_weight, table.words, n_words, work
                )
            remaining = table.impurity[root + index] = data.usual_lengths[node.size]
            if split.link:
                table.nodes[at + LINK], table.nodes[at + TEST] = split.link | (end - index), split.test
                if split.link & WIDE:
                    table.nodes[at + TEST] = pack(split.test, n_words - table.starts[4 * tree + WORDS])
                    n_words += split.test
                _add_child(index, end, node.start, split.left_size, work)
                _add_child(index, end + 1, node.start + split.left_size, node.size - split.left_size, work)
                n_guards += split.left_size == 0 or split.left_size == node.size
                end += 2
            else:
                table.nodes[at + LINK], table.nodes[at + TEST] = 0, view(depth + remaining, np.int64)
                weight = weight_of(data, node.start, node.size, work)
                table.leaf_rows[n_leaves], table.leaf_weights[n_leaves] = node.size, weight or _EMPTY_WEIGHT
                n_leaves += 1
            index += 1
        root, after = root + end, 4 * tree + 4
        table.starts[after + NODES], table.starts[after + LEAVES], table.starts[after + WORDS] = root, n_leaves, n_words
    return True
