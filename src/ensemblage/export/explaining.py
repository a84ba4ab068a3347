"""From a model and a table as it is to a `shap.Explanation`."""

from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

from ensemblage.base.tree_model import without_lone_output
from ensemblage.columns import Schema
from ensemblage.columns.opening import open_table
from ensemblage.engine.table import NODES
from ensemblage.export.arrays import dense_matrix, nodes_of
from ensemblage.export.description import describe
from ensemblage.export.level_ranges import Plain
from ensemblage.export.shap import Terms, background_trouble, each_tree_of, terms_of, threshold_trees, tree_dict
from ensemblage.export.trees import Trees


def explain(model: Any, X: Any, background: Any = None) -> Any:
    """Each column's Shapley value for each row of `X`, as a `shap.Explanation` with the table's names and values.

    They add up to the same output as those of `to_shap`. A column that is left out is averaged over the training rows
    that reached each split, or else over all rows of the table `background`.
    """
    shap, whole = import_module("shap"), describe(model)
    matrix, all_terms = dense_matrix(whole.schema, X, whole.name), [terms_of(whole, part) for part in whole.parts]
    n_outputs = len(all_terms[0].start)
    values, starts = np.zeros((*matrix.shape, n_outputs)), np.zeros((len(matrix), n_outputs))
    for (trees, _, positions), terms in zip(whole.parts, all_terms, strict=True):
        own = matrix if trees.schema == whole.schema else dense_matrix(trees.schema, X, trees.name)
        if background is None:
            added, start = _by_paths(shap, trees, terms, own)
        else:
            added, start = _by_background(shap, trees, terms, own, dense_matrix(trees.schema, background, trees.name))
        values[:, positions] += added
        starts += start
    labels = [str(label) for own in whole.classes.labels for label in own] if whole.classes else None
    return shap.Explanation(
        without_lone_output(values),
        without_lone_output(starts),
        _cells(whole.schema, X) if whole.schema.special else matrix,
        feature_names=whole.schema.names and [str(name) for name in whole.schema.names],
        output_names=labels if n_outputs > 1 else None,
    )


def _cells(schema: Schema, X: Any) -> np.ndarray:
    """The user's own values, in the model's order of columns."""
    table = open_table(X)
    table = schema.align(table, "") if table.names and schema.names else table
    cells = np.empty(table.shape, object)
    for index in range(table.shape[1]):
        values, codes = table.column(index).distinct()
        cells[:, index] = np.fromiter(values, object)[codes]
    return cells


def _values(explainer: Any, matrix: np.ndarray) -> np.ndarray:
    """By row, column and output."""
    return explainer.shap_values(matrix).reshape(*matrix.shape, -1)


def _by_paths(shap: Any, trees: Trees, terms: Terms, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All that shap asks of a split is its column, its weights, and which way the row goes.

    So rows with the same categories are explained together, as if each level were 0, by the trees as they are but for
    the thresholds of their splits on sets: 1 where these rows go left, and -1 where they go right.
    """
    dicts = [
        tree_dict(nodes, Plain(np.arange(len(weights)), nodes.left, nodes.thresholds, weights), values)
        for nodes, weights, values in each_tree_of(trees, terms)
    ]
    explainer = shap.TreeExplainer({"trees": dicts, "base_offset": terms.start})
    if not (columns := list(trees.schema.levels)):
        return _values(explainer, matrix), explainer.expected_value
    places, usual, turned = _splits_on_sets(trees, explainer.model.thresholds.shape[1])
    counts = trees.schema.level_counts[columns]
    combinations, groups = np.unique(np.nan_to_num(matrix[:, columns], nan=-1).astype(int), axis=0, return_inverse=True)
    blanked, values = matrix.copy(), np.empty((*matrix.shape, len(terms.start)))
    blanked[:, columns] = 0
    by_group = np.split(groups.argsort(), np.bincount(groups).cumsum()[:-1])
    for levels, rows in zip(combinations, by_group, strict=True):
        thresholds = usual.copy()
        thresholds[turned[(counts.cumsum() - counts + levels)[levels >= 0]].indices] *= -1
        explainer.model.thresholds.put(places, thresholds)
        values[rows] = _values(explainer, blanked[rows])
    return values, explainer.expected_value


def _splits_on_sets(trees: Trees, stride: int) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
    """Their places among shap's thresholds; their thresholds for a missing level; and which each level turns.

    The last is by level, column after column, and by split.
    """
    level_counts, roots = trees.schema.level_counts, trees.table.starts[:, NODES]
    nodes = nodes_of(trees.table, level_counts)
    splits = np.flatnonzero(nodes.on_categories)
    owners, apart = roots.searchsorted(splits, "right") - 1, nodes.apart[splits].tocoo()
    levels = (level_counts.cumsum() - level_counts)[nodes.columns[splits][apart.row]] + apart.col
    turned = sparse.csr_array((apart.data, (levels, apart.row)), (level_counts.sum(), len(splits)))
    return owners * stride + splits - roots[owners], np.where(nodes.missing_right[splits], -1.0, 1.0), turned


def _by_background(
    shap: Any, trees: Trees, terms: Terms, matrix: np.ndarray, background: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Here shap rounds thresholds and leaves to float32, so it is given ranks, and leaves that are centred."""
    dicts = [dict(tree) for tree in threshold_trees(trees, terms, np.arange(matrix.shape[1]))]
    if trouble := background_trouble(trees.name, dicts):
        raise ValueError(trouble)
    cells, start = np.vstack([matrix, background]), terms.start.copy()
    ladders = [np.unique(column) for column in cells.T]  # NaN comes last.
    for tree in dicts:
        start += (centre := np.median(tree["values"][tree["features"] < 0], axis=0))
        tree["values"] -= centre
        for column in np.unique(tree["features"])[1:]:
            own = tree["features"] == column
            tree["thresholds"][own] = ladders[column].searchsorted(tree["thresholds"][own], "right") - 0.5
    ranks = np.where(np.isnan(cells), np.nan, np.column_stack(list(map(np.searchsorted, ladders, cells.T))))
    masker = shap.maskers.Independent(ranks[len(matrix) :], max_samples=len(background))
    explainer = shap.TreeExplainer({"trees": dicts, "base_offset": start}, masker)
    return _values(explainer, ranks[: len(matrix)]), explainer.expected_value
