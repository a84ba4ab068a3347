"""Export to the dict that `shap.TreeExplainer` takes."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ensemblage.engine.summary import node_totals
from ensemblage.engine.table import LEAVES
from ensemblage.export.arrays import Nodes, dense_matrix, each_tree, nodes_of
from ensemblage.export.description import Description, Part, describe
from ensemblage.export.level_ranges import Plain, as_thresholds
from ensemblage.export.trees import Trees

_MOST_NODES = 2**15 - 1  # Given background rows, shap numbers a tree's nodes with 16 bits.
_MOST_GROWTH = 4  # Of a tree that thresholds take beyond that.
_LEAST_WEIGHT = 2.0**-60  # Of a tree's heaviest leaf. shap divides by products of shares of weight.

_NOT_SUMS = {
    "median": "its prediction is a median of its trees",
    "codes": "its trees answer for sets of classes",
    "embedding": "it predicts nothing",
}


class Terms(NamedTuple):
    """What is explained: `start`, plus a row of `leaves` from each tree."""

    start: np.ndarray
    leaves: sparse.csr_array


class _Tree(dict[str, np.ndarray]):
    """Hands out copies, since shap overwrites a tree's weights when it is given background rows."""

    def __getitem__(self, key: str) -> np.ndarray:
        return super().__getitem__(key).copy()


def to_shap(model: Any) -> dict[str, Any]:
    """A fitted tree model as the dict that `shap.TreeExplainer` takes. See `explain` for the short way.

    Contributions add up to a regressor's prediction, to a forest's probabilities, and to the raw scores of a booster.
    The explainer reads numbers, which `shap_inputs` makes of any table. Splits on categories become several
    thresholds, and a model whose trees would grow too much by that is refused.
    """
    whole = describe(model)
    dicts: list[dict[str, np.ndarray]] = []
    start = np.zeros(1)
    for part in whole.parts:
        _check_levels(whole, part)
        terms = terms_of(whole, part)
        dicts += threshold_trees(part.trees, terms, part.positions)
        start = start + terms.start
    if trouble := background_trouble(whole.name, dicts):
        warnings.warn(trouble, stacklevel=2)
    return {"trees": dicts, "base_offset": start, **_meaning(whole.parts[0].trees)}


def background_trouble(name: str, dicts: list[dict[str, np.ndarray]]) -> str | None:
    if (size := max(len(tree["features"]) for tree in dicts)) <= _MOST_NODES:
        return None
    return f"{name} gives shap a tree of {size:,} nodes. Pass no background rows: with them it takes {_MOST_NODES:,}."


def _check_levels(whole: Description, part: Part) -> None:
    """One matrix serves all parts, so they must give a level the same number."""
    for column, levels in part.trees.schema.levels.items():
        if whole.schema.levels.get(part.positions[column], ())[: len(levels)] != levels:
            found = f"{part.trees.name} reads {part.trees.schema.label(column)} otherwise than another member"
            raise ValueError(f"{found}, so they have no matrix in common. Use export.explain(model, X).")


def shap_inputs(model: Any, X: Any) -> np.ndarray:
    """A table as the matrix that an explainer of `to_shap(model)` reads, with a column for each of the model's."""
    whole = describe(model)
    return dense_matrix(whole.schema, X, whole.name)


def _meaning(trees: Trees) -> dict[str, str]:
    """What shap needs to know in order to explain a probability or a loss instead."""
    if trees.link == "shares":
        return {"tree_output": "probability"}
    if trees.link == "logit" and trees.leaves.shape[1] == 1 and trees.scale == 1:
        return {"tree_output": "log_odds", "objective": "binary_crossentropy"}
    return {"tree_output": "raw_value"} | ({"objective": "squared_error"} if trees.link == "identity" else {})


def terms_of(whole: Description, part: Part) -> Terms:
    trees = part.trees
    if reason := _NOT_SUMS.get(trees.link):
        raise TypeError(f"{trees.name} cannot be explained as a sum of trees: {reason}.")
    if whole.is_average and trees.link not in ("identity", "shares"):
        reason = "what is averaged is a curve of that sum. Explain the member by itself"
        raise TypeError(f"{trees.name} cannot be explained as a sum of trees: {reason}.")
    mixing, shift = _outputs_of_scores(trees)
    start = np.broadcast_to(trees.baseline / trees.total, mixing.shape[:1]) @ mixing + shift
    if whole.is_average:
        spread = part.weight * whole.spread(trees)
        start, mixing = start @ spread, mixing @ spread
    return Terms(start, trees.leaves @ (mixing / trees.total))


def _outputs_of_scores(trees: Trees) -> tuple[sparse.csr_array, Any]:
    """A matrix and a shift that give `predict_proba` from shares, and `decision_function` from other class scores."""
    mixing, shift = sparse.eye_array(trees.leaves.shape[1], format="csr"), 0.0
    if trees.classes is None:
        return mixing, shift
    places = np.concatenate(trees.classes.places)
    if mixing.shape[0] > 1:
        mixing = mixing[:, places]
    elif trees.link == "shares":
        mixing, shift = sparse.csr_array([2.0 * places - 1]), 1.0 - places
    else:
        mixing, shift = mixing * (-1 if places[0] else 1), places[0]  # The second label's share of a vote.
    if trees.link == "votes":
        factor, even = (4, 2) if len(places) <= 2 else (len(places) / (len(places) - 1), 1 / (len(places) - 1))
        return mixing * factor, shift * factor - even
    return mixing, 0.0 if trees.link == "logit" else shift


def each_tree_of(trees: Trees, terms: Terms) -> Iterator[tuple[Nodes, np.ndarray, np.ndarray]]:
    """Each tree's nodes, with their weights and values. shap works out the values of splits."""
    level_counts = trees.schema.level_counts
    for tree, first in zip(each_tree(trees.table), trees.table.starts[:-1, LEAVES], strict=True):
        nodes = nodes_of(tree, level_counts)
        values = np.zeros((len(tree.nodes), len(terms.start)))
        values[nodes.is_leaf] = terms.leaves[first : first + len(tree.leaf_rows)].toarray()
        weights = np.maximum(tree.leaf_weights, tree.leaf_weights.max() * _LEAST_WEIGHT)
        yield nodes, node_totals(tree, weights), values


def threshold_trees(trees: Trees, terms: Terms, positions: np.ndarray) -> Iterator[dict[str, np.ndarray]]:
    level_counts = trees.schema.level_counts
    for nodes, weights, values in each_tree_of(trees, terms):
        most_nodes = max(_MOST_NODES, _MOST_GROWTH * len(weights))
        if (plain := as_thresholds(nodes, weights, level_counts, most_nodes)) is None:
            labels = ", ".join(map(trees.schema.label, np.unique(nodes.columns[nodes.on_categories])[:5]))
            raise ValueError(
                f"shap's format has no splits on sets of categories, and as thresholds, those of {trees.name} on "
                f"{labels} take over {most_nodes:,} nodes in one tree. export.explain(model, X) has no such limit."
            )
        missing_right = nodes.missing_right | nodes.on_categories
        yield tree_dict(nodes._replace(columns=positions[nodes.columns], missing_right=missing_right), plain, values)


def tree_dict(nodes: Nodes, plain: Plain, values: np.ndarray) -> dict[str, np.ndarray]:
    is_leaf = nodes.is_leaf[plain.origins]
    return _Tree(
        children_left=np.where(is_leaf, -1, plain.left),
        children_right=np.where(is_leaf, -1, plain.left + 1),
        children_default=np.where(is_leaf, -1, plain.left + nodes.missing_right[plain.origins]),
        features=np.where(is_leaf, -1, nodes.columns[plain.origins]),
        thresholds=plain.thresholds,
        values=values[plain.origins],
        node_sample_weight=plain.weights,
    )
