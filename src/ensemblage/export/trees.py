"""Each kind of tree model as one node table, what its leaves add up, and a link from the sums to its answers."""

from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logit

from ensemblage.base.classes import Classes
from ensemblage.base.tree_model import TreeClassifier, TreeRegressor
from ensemblage.boosting.adaboost import AdaBoostClassifier, AdaBoostRegressor
from ensemblage.boosting.model import BoostedModel
from ensemblage.columns import Schema
from ensemblage.engine.deep.answers import node_answers
from ensemblage.engine.summary import child_offsets
from ensemblage.engine.table import NodeTable
from ensemblage.export.arrays import leaves_of, one_value_each, trees_of_leaves
from ensemblage.forests import IsolationForest, RandomTreesEmbedding
from ensemblage.meta.bagging_base import Bagging
from ensemblage.meta.codes import OutputCodeClassifier, column_losses

Link = Literal["identity", "log", "shares", "logit", "votes", "codes", "median", "isolation", "embedding"]


class Trees(NamedTuple):
    """A row's scores are (`baseline` + the sum of its `leaves`) / `total`. By link, they become:

    identity   the prediction
    log        its logarithm
    shares     the classes' probabilities
    logit      their log odds, once multiplied by `scale`
    votes      the classes' shares of a vote, whose softmax at this `scale` gives probabilities
    codes      the classes' losses, likewise
    median     each tree's answer, of which the median by `weights` is the prediction
    isolation  the mean length of the row's paths; the row is flagged if minus its anomaly score is below `offset`
    embedding  an indicator for each leaf

    Scores are in the order of the classes' places, and of two classes only the second has one, except under "codes".
    """

    name: str  # The model, as a message calls it.
    schema: Schema
    classes: Classes | None
    table: NodeTable  # For its splits, and the weights of its leaves.
    leaves: sparse.csr_array  # By leaf and score.
    link: Link
    total: Any = 1.0
    baseline: Any = 0.0
    scale: float = 1.0
    weights: np.ndarray | None = None
    offset: float = 0.0


def trees_of(model: Any, name: str) -> Trees:
    for kinds, recipe in _RECIPES:
        if isinstance(model, kinds):
            return recipe(model, name)
    raise TypeError(f"{name} cannot be exported: {_full_name(model)} is not one of ensemblage's tree models.")


def _full_name(model: Any) -> str:
    return f"{type(model).__module__}.{type(model).__qualname__}"


def _mean(name: str, schema: Schema, classes: Classes | None, table: NodeTable) -> Trees:
    return Trees(name, schema, classes, table, leaves_of(table), "shares" if classes else "identity", table.n_trees)


def _forest(model: Any, name: str) -> Trees:
    table = model._fitted().table
    return _mean(name, model.schema_, model._classes, table)


def _booster(model: Any, name: str) -> Trees:
    trees, origin = _forest(model, name), model._origin
    if origin.layout is not None:
        raise TypeError(f"{name} cannot be exported: it starts from init={origin.init!r}, which is not in its trees.")
    width = len(origin.baseline)
    leaves = one_value_each(trees.leaves.data, trees_of_leaves(trees.table) % width, width)
    trees = trees._replace(leaves=leaves, link=origin.link, total=1.0, baseline=origin.baseline)
    return trees._replace(link="logit", scale=2.0) if origin.link == "half_logit" else trees


def _own_trees(model: Any, name: str) -> Trees:
    members: Any = model._fitted()
    if not hasattr(members, "table"):
        found = _full_name(model.estimator_)
        raise TypeError(f"{name} cannot be exported: its members are {found}, not ensemblage's decision trees.")
    return _mean(name, model.schema_, model._classes, members.table)


def _votes(model: Any, name: str) -> Trees:
    trees = _own_trees(model, name)
    table, weights = trees.table, model._members.weights[trees_of_leaves(trees.table)]
    places = node_answers(table, classify=True)[child_offsets(table) == 0].astype(np.int64)
    if table.width == 1:
        weights, places = weights * places, np.zeros_like(places)
    leaves = one_value_each(weights, places, table.width)
    return trees._replace(leaves=leaves, link="votes", total=model._totals[-1], scale=model._scales[-1])


def _median(model: Any, name: str) -> Trees:
    trees = _own_trees(model, name)
    leaves = one_value_each(trees.leaves.data, trees_of_leaves(trees.table), trees.table.n_trees)
    return trees._replace(leaves=leaves, link="median", total=1.0, weights=model._members.weights)


def _codes(model: Any, name: str) -> Trees:
    """A leaf holds what its answer costs each class."""
    trees = _own_trees(model, name)
    if_first, if_second = column_losses(logit(trees.leaves.data)[:, None], model.decoding)
    sides = model._book.T[trees_of_leaves(trees.table)]
    leaves = sparse.csr_array(np.select([sides < 0, sides > 0], [if_first, if_second]))
    total = np.count_nonzero(model._book, axis=1)
    return trees._replace(leaves=leaves, link="codes", total=total, scale=-model._sharpness)


def _isolation(model: Any, name: str) -> Trees:
    return _forest(model, name)._replace(link="isolation", offset=model.offset_)


def _embedding(model: Any, name: str) -> Trees:
    trees = _forest(model, name)
    return trees._replace(leaves=sparse.eye_array(trees.leaves.shape[0], format="csr"), link="embedding", total=1.0)


_RECIPES = (
    (TreeClassifier | TreeRegressor, _forest),
    (BoostedModel, _booster),
    (Bagging, _own_trees),
    (AdaBoostClassifier, _votes),
    (AdaBoostRegressor, _median),
    (OutputCodeClassifier, _codes),
    (IsolationForest, _isolation),
    (RandomTreesEmbedding, _embedding),
)
