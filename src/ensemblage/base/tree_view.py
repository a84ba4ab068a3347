"""One tree of a node table, read through the attributes of scikit-learn's `tree_`."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config

from ensemblage.base.classes import Classes
from ensemblage.columns import Schema
from ensemblage.engine import summary
from ensemblage.engine.predict import Predictor
from ensemblage.engine.table import LINK, MISSING_RIGHT, TEST, NodeTable, thresholds_of

NO_CHILD, UNDEFINED = -1, -2


class TreeView:
    """Arrays by node, in level order. A row goes left if its value is at most the `threshold`.

    A split on categories has a threshold of NaN; `left_categories` names its set. Writing to the arrays does not
    change the model, so they are read-only.
    """

    def __init__(self, tree: NodeTable, schema: Schema, classes: Classes | None) -> None:
        self._tree, self._schema, self._classes = tree, schema, classes
        offsets, columns = summary.child_offsets(tree), summary.split_columns(tree)
        is_split = offsets > 0
        self.node_count = self.capacity = len(offsets)
        self.n_leaves = len(tree.leaf_rows)
        self.n_features = schema.n_columns
        self.n_classes = np.array([len(labels) for labels in classes.labels] if classes else [1] * tree.width)
        self.n_outputs, self.max_n_classes = len(self.n_classes), int(self.n_classes.max())
        self.children_left = np.where(is_split, np.arange(len(offsets)) + offsets, NO_CHILD)
        self.children_right = np.where(is_split, self.children_left + 1, NO_CHILD)
        self.feature = np.where(is_split, columns, UNDEFINED)
        self.is_categorical = is_split & (schema.level_counts[columns] > 0)
        self.threshold = np.where(is_split, thresholds_of(tree.nodes[:, TEST]), UNDEFINED)
        self.threshold[self.is_categorical] = np.nan
        self.missing_go_to_left = (is_split & (tree.nodes[:, LINK] & MISSING_RIGHT == 0)).astype(np.uint8)
        self.impurity = tree.impurity.view()
        self.n_node_samples = summary.node_totals(tree, tree.leaf_rows).astype(np.intp)
        self.weighted_n_node_samples = summary.node_totals(tree, tree.leaf_weights)
        for attribute in vars(self).values():
            if isinstance(attribute, np.ndarray):
                attribute.setflags(write=False)

    @cached_property
    def value(self) -> np.ndarray:
        """By node, output and class. A split has the weighted mean of its leaves."""
        leaves = summary.leaf_values(self._tree)
        means = summary.node_totals(self._tree, leaves * self._tree.leaf_weights[:, None])
        means /= self.weighted_n_node_samples[:, None]
        means[self.children_left == NO_CHILD] = leaves
        value = np.zeros((self.node_count, self.n_outputs, self.max_n_classes))
        for output, shares in enumerate(self._classes.shares(means, 1) if self._classes else means.T[:, :, None]):
            value[:, output, : shares.shape[1]] = shares
        value.setflags(write=False)
        return value

    @property
    def max_depth(self) -> int:
        return len(summary.level_starts(self._tree)) - 2

    def apply(self, X: Any) -> np.ndarray:
        return Predictor(self._tree, self._schema.level_counts).leaves(self._schema.convert(X, "tree_"), 1)[:, 0]

    def decision_path(self, X: Any) -> Any:
        return path_matrix(self._tree, self.apply(X)[:, None])

    def predict(self, X: Any) -> np.ndarray:
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values

    def compute_node_depths(self) -> np.ndarray:
        """The root's is 1."""
        sizes = np.diff(summary.level_starts(self._tree))
        return np.repeat(np.arange(1, len(sizes) + 1), sizes)

    def compute_feature_importances(self, normalize: bool = True) -> np.ndarray:
        decreases = summary.impurity_decreases(self._tree, self.n_features)
        return normalised(decreases) if normalize else decreases

    def left_categories(self, node: int) -> list[Any]:
        """The categories that a split sends left. Unseen ones go where missing values do."""
        if not self.is_categorical[node]:
            raise ValueError(f"Node {node} does not split on categories.")
        levels = self._schema.levels[self.feature[node]]
        goes_left = np.full(len(levels), bool(self.missing_go_to_left[node]))
        goes_left[summary.levels_apart(self._tree, np.array([node]), self._schema.level_counts)[1]] ^= True
        return [level for level, left in zip(levels, goes_left, strict=True) if left]


def sparse_rows(*arguments: Any) -> Any:
    """A CSR array or matrix, whichever scikit-learn is configured to give."""
    return (sparse.csr_array if get_config().get("sparse_interface") == "sparray" else sparse.csr_matrix)(*arguments)


def path_matrix(table: NodeTable, leaves: np.ndarray) -> Any:
    """Sparse, by row and node, with 1 on the way to each of the row's `leaves`."""
    nodes, row_starts = summary.paths(table, leaves)
    return sparse_rows((np.ones(len(nodes), np.intp), nodes, row_starts), (len(leaves), len(table.nodes)))


def normalised(amounts: np.ndarray) -> np.ndarray:
    """Summing to 1, or all zero."""
    return amounts / (amounts.sum() or 1)
