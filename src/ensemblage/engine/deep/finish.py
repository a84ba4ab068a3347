"""Write grown trees into a node table: in level order, with real thresholds and exact leaf values."""

import numpy as np

from ensemblage.engine.deep.leaves import Index, revise_leaves, write_averages
from ensemblage.engine.deep.state import ABSOLUTE, Draft, Rules, Targets
from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.lanes import where
from ensemblage.engine.native.machine import LOW, bare
from ensemblage.engine.native.memory import scratch
from ensemblage.engine.random import draw, fraction
from ensemblage.engine.table import COLUMN_SHIFT, LEAVES, LINK, NODES, TEST, WORDS, NodeTable, blank_table, order_key
from ensemblage.engine.thresholds import threshold_between
from ensemblage.engine.values import Values, value_at

_MANY_NODES = 2**13  # Fewer are written in less time than it takes to align their memory.


@inlined
def _put_in_level_order(draft: Draft, tree: int, impurity_unit: float, table: NodeTable, index: Index) -> None:
    root, n_leaves = table.starts[4 * tree + NODES], table.starts[4 * tree + LEAVES]
    index.sources[root], node, end = draft.node_starts[tree], root, root + 1
    while node < end:
        source = index.sources[node]
        left = draft.left[source]
        table.nodes[2 * node + LINK] = where(left != 0, draft.link[source] | (end - node), 0)
        table.nodes[2 * node + TEST] = draft.test[source]
        table.impurity[node] = draft.impurity[source] * impurity_unit
        # Written as both a split and a leaf; only the right list moves on.
        index.sources[end], index.sources[end + 1] = left, left + 1
        index.splits[(end - root) >> 1] = index.leaves[n_leaves] = node
        node, end, n_leaves = node + 1, end + 2 * (left != 0), n_leaves + (left == 0)
    table.starts[4 * tree + 4 + NODES], table.starts[4 * tree + 4 + LEAVES] = end, n_leaves
    table.starts[4 * tree + 4 + WORDS] = draft.word_starts[tree + 1]


@kernel
def _write_trees(
    draft: Draft,
    values: Values,
    level_counts: np.ndarray,
    targets: Targets,
    seeds: np.ndarray,
    random: bool,
    table: NodeTable,
    index: Index,
) -> None:
    n_trees = len(seeds)
    draft, values, level_counts, targets, seeds, table, index = bare(
        (draft, values, level_counts, targets, seeds, table, index)
    )
    for tree in range(n_trees):
        _put_in_level_order(draft, tree, targets.impurity_unit, table, index)
        for split in range((table.starts[4 * tree + 4 + NODES] - table.starts[4 * tree + NODES]) >> 1):
            at = 2 * index.splits[split]
            column, test = (table.nodes[at + LINK] >> COLUMN_SHIFT) - 1, table.nodes[at + TEST]
            if not level_counts[column]:
                # Given the rows on either side, a uniform threshold is uniform between them.
                share = fraction(draw(~seeds[tree], split)) if random else 0.5
                below, above = value_at(values, test & LOW, column), value_at(values, test >> 32, column)
                table.nodes[at + TEST] = order_key(threshold_between(below, above, share))
        write_averages(draft, tree, targets, values.n_rows, table, index)


def new_table(targets: Targets, n_trees: int, n_nodes: int, n_members: int, n_words: int) -> tuple[NodeTable, Index]:
    """Room for `write_table`, in flat arrays."""
    n_leaves = (n_nodes + n_trees) // 2
    n_entries = min(n_members * targets.n_outputs, n_leaves * targets.width)
    allocate = np.empty if n_nodes < _MANY_NODES else scratch
    table = blank_table(
        targets.width, n_trees, (n_nodes, n_leaves, n_words, 1 + n_entries * (targets.width > 1)), allocate
    )
    splits, leaves = np.empty((2, n_leaves), np.int32)
    index = Index(allocate(n_nodes + 2, np.int32), splits, leaves, np.zeros(targets.width))
    return table._replace(starts=table.starts.reshape(-1), nodes=table.nodes.reshape(-1)), index


def write_table(
    draft: Draft,
    values: Values,
    level_counts: np.ndarray,
    targets: Targets,
    rules: Rules,
    seeds: np.ndarray,
    table: NodeTable,
    index: Index,
) -> None:
    """All but the words, which the draft has in their final form."""
    _write_trees(draft, values, level_counts, targets, seeds, rules.random, table, index)
    if targets.loss == ABSOLUTE or rules.is_monotonic:
        revise_leaves(draft, targets, rules, values.n_rows, table, index)


def finish(
    draft: Draft, values: Values, level_counts: np.ndarray, targets: Targets, rules: Rules, seeds: np.ndarray
) -> NodeTable:
    n_nodes, n_members, n_words = (
        int(ends[-1]) for ends in (draft.node_starts, draft.members.starts, draft.word_starts)
    )
    table, index = new_table(targets, len(seeds), n_nodes, n_members, n_words)
    table.words[:] = draft.words[:n_words]
    write_table(draft, values, level_counts, targets, rules, seeds, table, index)
    return table._replace(starts=table.starts.reshape(-1, 4), nodes=table.nodes.reshape(-1, 2)).trees(0, len(seeds))
