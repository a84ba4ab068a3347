"""The values of leaves, from the real weights and targets of their rows."""

import numpy as np

from ensemblage.engine.deep.absolute import sort_by_target
from ensemblage.engine.deep.members import real_weight_at, value_of
from ensemblage.engine.deep.state import ABSOLUTE, Draft, Rules, Targets
from ensemblage.engine.native.jit import kernel
from ensemblage.engine.native.lanes import view
from ensemblage.engine.native.machine import LOW, as_int, bare, pack
from ensemblage.engine.sorting import DIGITS
from ensemblage.engine.table import ENTRIES, LEAVES, LINK, TEST, NodeTable


@kernel
def _write_averages(
    draft: Draft,
    targets: Targets,
    n_rows: int,
    table: NodeTable,
    leaves: np.ndarray,
    sources: np.ndarray,
    amounts: np.ndarray,
) -> None:
    """Means or class shares. `amounts` is zeroed scratch with a place for each class."""
    n_trees = len(draft.node_starts) - 1
    draft, targets, table, leaves, sources, amounts = bare((draft, targets, table, leaves, sources, amounts))
    entry = 0
    for tree in range(n_trees):
        tree_entry = entry
        for leaf in range(table.starts[4 * tree + LEAVES], table.starts[4 * (tree + 1) + LEAVES]):
            start, size = as_int(draft.start[sources[leaf]]), as_int(draft.size[sources[leaf]])
            leaf_entry, weight = entry, 0.0
            for base in range(0, targets.n_outputs * n_rows, n_rows):
                output_entry, weight = entry, 0.0
                if targets.counts_labels:
                    for i in range(start, start + size):
                        label = table.entry_places[entry] = targets.labels[base + draft.members.rows[i]]
                        entry += amounts[label] == 0
                        own = real_weight_at(draft.members, tree, i)
                        amounts[label], weight = amounts[label] + own, weight + own
                    for i in range(output_entry, entry):
                        table.entry_values[i] = amounts[table.entry_places[i]] / weight
                        amounts[table.entry_places[i]] = 0.0
                else:
                    # Measured from one of them, equal values give their own value back without rounding.
                    origin, shift = value_of(targets, draft.members, base, start), 0.0
                    for i in range(start, start + size):
                        own = real_weight_at(draft.members, tree, i)
                        shift, weight = (
                            shift + own * (value_of(targets, draft.members, base, i) - origin),
                            weight + own,
                        )
                    table.entry_places[entry] = entry - leaf_entry
                    table.entry_values[entry] = (origin + shift / weight) * targets.value_unit
                    entry += 1
            if targets.width == 1:
                entry, test = leaf_entry, view(table.entry_values[leaf_entry], np.int64)
            elif entry == leaf_entry + 1:
                entry, test = leaf_entry, as_int(table.entry_places[leaf_entry])
            else:
                test = pack(entry - leaf_entry, leaf_entry - tree_entry)
            table.nodes[2 * leaves[leaf] + TEST], table.leaf_rows[leaf], table.leaf_weights[leaf] = (test, size, weight)
        table.starts[4 * (tree + 1) + ENTRIES] = entry


@kernel
def _find_medians(
    draft: Draft,
    targets: Targets,
    n_rows: int,
    table: NodeTable,
    sources: np.ndarray,
    keys: np.ndarray,
    spare: np.ndarray,
    medians: np.ndarray,
) -> None:
    """Weighted, by leaf and output. Where a gap has half the weight on each side, the median is its middle."""
    n_trees = len(draft.node_starts) - 1
    draft, targets, table, sources, keys, spare = bare((draft, targets, table, sources, keys, spare))
    for tree in range(n_trees):
        for leaf in range(table.starts[4 * tree + LEAVES], table.starts[4 * (tree + 1) + LEAVES]):
            start, size = as_int(draft.start[sources[leaf]]), as_int(draft.size[sources[leaf]])
            sort_by_target(targets, n_rows, draft.members, start, size, keys, spare)
            half = table.leaf_weights[leaf] / 2
            for output in range(targets.n_outputs):
                lower = low = high = 0.0
                for i in range(output * size, (output + 1) * size):
                    place = start + (keys[i] & LOW)
                    value = value_of(targets, draft.members, output * n_rows, place)
                    low = value if lower < half * (1 - 1e-12) else low
                    high = value if lower <= half * (1 + 1e-12) else high
                    lower += real_weight_at(draft.members, tree, place)
                medians[leaf * targets.n_outputs + output] = (low + high) / 2 * targets.value_unit


def write_leaves(
    draft: Draft, targets: Targets, rules: Rules, n_rows: int, table: NodeTable, node_sources: np.ndarray
) -> None:
    """Fill in a table of flat arrays whose splits are written."""
    leaves = np.flatnonzero(table.nodes[LINK : 2 * table.starts[-4] : 2] == 0)
    sources = node_sources[leaves]
    _write_averages(draft, targets, n_rows, table, leaves, sources, np.zeros(targets.width))
    inline_values = table.nodes[TEST::2].view(np.float64)
    if targets.loss == ABSOLUTE:
        keys, spare = np.empty((2, len(draft.members.rows) * targets.n_outputs + DIGITS), np.int64)
        medians = np.empty(len(leaves)) if targets.width == 1 else table.entry_values
        _find_medians(draft, targets, n_rows, table, sources, keys, spare, medians)
        if targets.width == 1:
            inline_values[leaves] = medians
    if rules.is_monotonic:
        bounds = draft.bounds.reshape(-1, 2)[sources] * targets.value_unit
        inline_values[leaves] = np.clip(inline_values[leaves], *bounds.T)
