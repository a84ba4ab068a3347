"""From a matrix of floats to the sums of its rows' leaves, through ONNX's TreeEnsemble."""

from itertools import pairwise

import numpy as np

from ensemblage.columns.codes import factorize_objects
from ensemblage.engine.table import NODES
from ensemblage.export.arrays import Nodes, nodes_of, trees_of_leaves
from ensemblage.export.onnx_graph import Graph, Output
from ensemblage.export.trees import Trees

_AT_MOST, _MEMBER = 0, 6  # Modes of a split.
_BYTES_PER_SPLIT = 48  # At most, with its leaf.

# NaN ends a set. No level is -1, but a set may not be empty, and onnxruntime wrongly joins sets of small numbers that
# lead to leaves of equal value in different classes.
_END_OF_SET = (-1, np.nan)

# Their sums are compared, so the last bit can decide a label.
_COMPARED = ("shares", "votes", "codes", "isolation")


def leaf_sums(graph: Graph, trees: Trees, matrix: str) -> str:
    """By row and score.

    The operator gives a leaf just one value, and a runtime's threads add them in any order. Where either will not do,
    it only finds each tree's leaf, and the sums are taken in the trees' order, as ours are.
    """
    leaves, table = trees.leaves, trees.table
    has_one_each = (np.diff(leaves.indptr) == 1).all()
    if has_one_each and (trees.link not in _COMPARED or (leaves.data % 1 == 0).all()):
        return _ensemble(graph, trees, matrix, leaves.data, leaves.indices, leaves.shape[1])
    if leaves.shape[1] == 1:
        by_tree = _ensemble(graph, trees, matrix, leaves.data, trees_of_leaves(table), table.n_trees)
        return graph.add("Gather", graph.add("CumSum", by_tree, 1), [-1], axis=1)
    numbers, values = _distinct_leaves(graph, trees)
    by_tree = graph.cast(_ensemble(graph, trees, matrix, numbers, trees_of_leaves(table), table.n_trees), np.int64)
    shape = graph.add("Concat", graph.add("Shape", matrix, end=1), [leaves.shape[1]], axis=0)
    zeros = Output(graph.add("ConstantOfShape", shape, value=np.zeros(1)), np.float64, leaves.shape[1:])
    return graph.fold(lambda sums, leaf: graph.add("Add", sums, graph.add("Gather", values, leaf)), zeros, by_tree)


def _distinct_leaves(graph: Graph, trees: Trees) -> tuple[np.ndarray, np.ndarray]:
    """Each leaf's row in a dense table, and that table. Most leaves of a classifier are pure, and share a few rows."""
    leaves = trees.leaves
    entries = np.column_stack([leaves.indices, leaves.data])
    content, ends = entries.tobytes(), leaves.indptr.astype(np.int64) * 2 * entries.itemsize
    numbers, distinct = factorize_objects([content[start:end] for start, end in pairwise(ends.tolist())])
    graph.reserve(len(distinct) * leaves.shape[1] * entries.itemsize)
    examples = np.empty(len(distinct), np.intp)
    examples[numbers] = np.arange(len(numbers))
    return numbers, leaves[examples].toarray()


def _ensemble(graph: Graph, trees: Trees, matrix: str, values: np.ndarray, places: np.ndarray, width: int) -> str:
    """`values` and `places` are by leaf."""
    graph.reserve(len(values) * _BYTES_PER_SPLIT)
    nodes, roots = nodes_of(trees.table, trees.schema.level_counts), trees.table.starts[:-1, NODES]
    is_listed = ~nodes.is_leaf
    is_listed[roots] = True  # A lone leaf is written as a split that leads to it both ways.
    listed, split_numbers = np.flatnonzero(is_listed), np.cumsum(is_listed) - 1
    numbers = np.where(nodes.is_leaf, np.cumsum(nodes.is_leaf) - 1, split_numbers)
    is_split, on_sets, missing_right = ~nodes.is_leaf[listed], nodes.on_categories[listed], nodes.missing_right[listed]
    swapped = on_sets & ~missing_right  # A set holds the levels that leave the missing values.
    if_true, if_false = nodes.left[listed] + swapped, nodes.left[listed] + (is_split & ~swapped)
    lists = {
        "tree_roots": split_numbers[roots],
        "nodes_featureids": nodes.columns[listed].clip(0),
        "nodes_missing_value_tracks_true": ~on_sets & ~missing_right,
        "nodes_truenodeids": numbers[if_true],
        "nodes_trueleafs": nodes.is_leaf[if_true],
        "nodes_falsenodeids": numbers[if_false],
        "nodes_falseleafs": nodes.is_leaf[if_false],
        "leaf_targetids": places,
    }
    return graph.add(
        "TreeEnsemble",
        matrix,
        n_targets=width,
        nodes_modes=np.where(on_sets, _MEMBER, _AT_MOST).astype(np.uint8),
        nodes_splits=nodes.thresholds[listed],
        leaf_weights=values.astype(np.float64),
        **{name: items.astype(np.int64) for name, items in lists.items()},
        **({"membership_values": _sets(graph, nodes)} if on_sets.any() else {}),
    )


def _sets(graph: Graph, nodes: Nodes) -> np.ndarray:
    """The splits' levels, one set after another."""
    sets = nodes.apart[np.flatnonzero(nodes.on_categories)]
    graph.reserve(8 * (sets.nnz + 2 * sets.shape[0]))
    ends = np.repeat(sets.indptr[1:], len(_END_OF_SET))
    return np.insert(sets.indices.astype(np.float64), ends, np.tile(_END_OF_SET, sets.shape[0]))
