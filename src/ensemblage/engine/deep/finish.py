"""Write grown trees into a node table: in level order, with real thresholds and exact leaf values."""

import numpy as np

from ensemblage.engine.deep.leaves import write_leaves
from ensemblage.engine.deep.state import Draft, Rules, Targets
from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.lanes import where
from ensemblage.engine.native.machine import LOW, bare
from ensemblage.engine.native.memory import scratch
from ensemblage.engine.random import draw, fraction
from ensemblage.engine.table import COLUMN_SHIFT, LEAVES, LINK, NODES, TEST, WORDS, NodeTable, blank_table, order_key
from ensemblage.engine.values import Values, value_at


@inlined
def _threshold(below: float, above: float, share: float) -> float:
    """A point in [below, above). A missing neighbour means that the split parts the missing values from the rest."""
    point = below * (1 - share) + above * share
    point = where((point >= below) & (point < above), point, below)
    return where(below != below, -np.inf, where(above != above, np.inf, point))


@kernel
def _write_splits(
    draft: Draft,
    values: Values,
    level_counts: np.ndarray,
    seeds: np.ndarray,
    random: bool,
    impurity_unit: float,
    table: NodeTable,
    sources: np.ndarray,
) -> None:
    """`sources` gets, for each node of the table, its place in the draft."""
    n_trees = len(seeds)
    draft, values, level_counts, seeds, table, sources = bare((draft, values, level_counts, seeds, table, sources))
    end = 0
    for tree in range(n_trees):
        root = node = end
        sources[root], end = draft.node_starts[tree], root + 1
        while node < end:
            source = sources[node]
            table.impurity[node] = draft.impurity[source] * impurity_unit
            sources[end] = draft.left[source]
            sources[end + 1] = draft.left[source] + 1
            is_split = draft.left[source] != 0
            table.nodes[2 * node + LINK] = where(is_split, draft.link[source] | (end - node), 0)
            table.nodes[2 * node + TEST] = draft.test[source]
            node, end = node + 1, end + 2 * is_split
        for node in range(root, end):
            column, test = (table.nodes[2 * node + LINK] >> COLUMN_SHIFT) - 1, table.nodes[2 * node + TEST]
            if column >= 0 and not level_counts[column]:
                # Given the rows on either side, a uniform threshold is uniform between them.
                share = fraction(draw(~seeds[tree], node - root)) if random else 0.5
                below, above = value_at(values, test & LOW, column), value_at(values, test >> 32, column)
                table.nodes[2 * node + TEST] = order_key(_threshold(below, above, share))
        table.starts[4 * (tree + 1) + NODES] = end
        table.starts[4 * (tree + 1) + LEAVES] = (end + tree + 1) // 2
        table.starts[4 * (tree + 1) + WORDS] = draft.word_starts[tree + 1]


def finish(
    draft: Draft, values: Values, level_counts: np.ndarray, targets: Targets, rules: Rules, seeds: np.ndarray
) -> NodeTable:
    n_trees, n_nodes, n_words = len(seeds), int(draft.node_starts[-1]), int(draft.word_starts[-1])
    n_leaves = (n_nodes + n_trees) // 2
    n_entries = (int(draft.members.starts[-1]) if targets.counts_labels else n_leaves) * targets.n_outputs
    table = blank_table(
        targets.width, n_trees, (n_nodes, n_leaves, n_words, n_entries + 1 if targets.width > 1 else 1), scratch
    )
    table.words[:] = draft.words[:n_words]
    flat = table._replace(starts=table.starts.reshape(-1), nodes=table.nodes.reshape(-1))
    sources = scratch(n_nodes + 2, np.int32)
    _write_splits(draft, values, level_counts, seeds, rules.random, targets.impurity_unit, flat, sources)
    write_leaves(draft, targets, rules, values.n_rows, flat, sources)
    return table.trees(0, n_trees)
