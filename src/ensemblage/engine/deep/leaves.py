"""The values of leaves, from the real weights and targets of their rows."""

from typing import NamedTuple

import numpy as np

from ensemblage.engine.deep.absolute import sort_by_target
from ensemblage.engine.deep.members import real_weight_at, value_of
from ensemblage.engine.deep.state import ABSOLUTE, Draft, Rules, Targets
from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.lanes import view
from ensemblage.engine.native.machine import LOW, as_int, bare, pack
from ensemblage.engine.sorting import DIGITS
from ensemblage.engine.table import ENTRIES, LEAVES, TEST, NodeTable


class Index(NamedTuple):
    """Scratch for writing a table."""

    sources: np.ndarray  # By node, its place in the draft.
    splits: np.ndarray  # The nodes of the current tree that split.
    leaves: np.ndarray  # The nodes of all trees that do not.
    class_weights: np.ndarray  # Zero between uses.


@inlined
def write_averages(draft: Draft, tree: int, targets: Targets, n_rows: int, table: NodeTable, index: Index) -> None:
    """One tree's means or class shares. Each leaf is written as entries, which it gives back if its test can do."""
    members, entry = draft.members, table.starts[4 * tree + ENTRIES]
    for leaf in range(table.starts[4 * tree + LEAVES], table.starts[4 * tree + 4 + LEAVES]):
        node = index.leaves[leaf]
        start, size = as_int(draft.start[index.sources[node]]), draft.size[index.sources[node]]
        first, weight = entry, 0.0
        for output in range(targets.n_outputs):
            base, first_of_output, weight = output * n_rows, entry, 0.0
            if targets.counts_labels:
                for i in range(start, start + size):
                    label = table.entry_places[entry] = targets.labels[base + members.rows[i]]
                    entry += index.class_weights[label] == 0
                    own = real_weight_at(members, tree, i)
                    index.class_weights[label] += own
                    weight += own
                for i in range(first_of_output, entry):
                    table.entry_values[i] = index.class_weights[table.entry_places[i]] / weight
                    index.class_weights[table.entry_places[i]] = 0.0
            else:
                # Measured from one of them, equal values give their own value back without rounding.
                origin, shift = value_of(targets, members, base, start), 0.0
                for i in range(start, start + size):
                    own = real_weight_at(members, tree, i)
                    shift += own * (value_of(targets, members, base, i) - origin)
                    weight += own
                table.entry_places[entry] = output
                table.entry_values[entry] = (origin + shift / weight) * targets.value_unit
                entry += 1
        if targets.width == 1:
            entry, test = first, view(table.entry_values[first], np.int64)
        elif entry == first + 1:
            entry, test = first, as_int(table.entry_places[first])
        else:
            test = pack(entry - first, first - table.starts[4 * tree + ENTRIES])
        table.nodes[2 * node + TEST], table.leaf_rows[leaf], table.leaf_weights[leaf] = test, size, weight
    table.starts[4 * tree + 4 + ENTRIES] = entry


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


def revise_leaves(draft: Draft, targets: Targets, rules: Rules, n_rows: int, table: NodeTable, index: Index) -> None:
    """In a table of flat arrays, replace means by medians, or hold values within their monotonic bounds."""
    leaves = index.leaves[: table.starts[LEAVES - 4]]
    sources = index.sources[leaves]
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
