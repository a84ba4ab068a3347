"""The parameters that shape a deep tree, and what they mean to the engine."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import is_classifier

from ensemblage.base import parameters as may_be
from ensemblage.base.constraints import (
    MONOTONIC,
    TREE_LIMITS,
    UNLIMITED,
    columns_meant,
    monotonic_directions,
    rows_meant,
)
from ensemblage.base.training import Training
from ensemblage.base.tree_model import TreeModel
from ensemblage.engine.deep.state import ABSOLUTE, DEVIANCE, SQUARED, Problem, Rules, Targets
from ensemblage.engine.deep.targets import class_targets, number_targets

CLASS_CRITERIA = {"gini": SQUARED, "entropy": DEVIANCE, "log_loss": DEVIANCE}
NUMBER_CRITERIA = {"squared_error": SQUARED, "absolute_error": ABSOLUTE, "poisson": DEVIANCE}
CLASS_WEIGHT = may_be.instance_of("a dict or a list of dicts", dict, list) | may_be.NONE

SHAPE_PARAMETERS = {**TREE_LIMITS, "monotonic_cst": MONOTONIC, "random_state": may_be.RANDOM_STATE}


@dataclass(eq=False, repr=False, kw_only=True)
class DeepTrees(TreeModel):
    """The parameters that trees and forests share. They mean what they do in scikit-learn.

    criterion : what a split lowers. "gini", "entropy" or "log_loss" for classes; "squared_error",
        "absolute_error" or "poisson" for numbers.
    max_depth, max_leaf_nodes : limits on a tree's size. With limited leaves, the best splits are made first.
    min_samples_split, min_samples_leaf : the fewest distinct rows in a node that splits, and in a leaf; a float is
        a share of all rows.
    min_weight_fraction_leaf : the least share of the weight in a leaf.
    max_features : the columns drawn at each node: a count, a share, "sqrt", "log2", or None for all.
    min_impurity_decrease : the least fall in impurity, weighted by the node's share, that earns a split.
    ccp_alpha : the price of a leaf in cost-complexity pruning.
    monotonic_cst : 1, -1 or 0 per column, or a dict by name: the prediction (for two classes, the probability of
        the second) may only rise with the column, only fall, or do either.
    random_state : the seed, which fixes the result bit for bit.
    """

    criterion: str
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: int | float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: Any = None
    random_state: Any = None

    def _allowed_parameters(self) -> dict[str, may_be.Allowed]:
        criteria = CLASS_CRITERIA if is_classifier(self) else NUMBER_CRITERIA
        return {"criterion": may_be.one_of(*criteria), **SHAPE_PARAMETERS}

    def _problem(self, training: Training, *, random: bool, exact: bool) -> Problem:
        n_rows, n_columns = training.matrix.shape
        min_leaf = rows_meant(self.min_samples_leaf, n_rows)
        directions = monotonic_directions(self.monotonic_cst, training)
        targets = _targets(self.criterion, training)
        unit = max(targets.impurity_unit, 5e-324)
        rules = Rules(
            random=random,
            exact=exact and not random,
            max_features=columns_meant(self.max_features, n_columns),
            max_depth=int(min(self.max_depth or UNLIMITED, UNLIMITED)),
            min_split=max(rows_meant(self.min_samples_split, n_rows), 2 * min_leaf),
            min_leaf=min_leaf,
            min_weight_share=float(self.min_weight_fraction_leaf),
            min_gain=float(self.min_impurity_decrease) / unit,
            max_leaves=int(min(self.max_leaf_nodes or 0, UNLIMITED)),
            is_monotonic=bool(directions.any()),
            directions=directions,
        )
        return Problem(training.matrix, training.schema.level_counts, targets, rules, float(self.ccp_alpha) / unit)


def _targets(criterion: str, training: Training) -> Targets:
    if training.classes:
        return class_targets(training.y, training.classes.count, CLASS_CRITERIA[criterion])
    if criterion == "poisson" and (training.y.min() < 0 or not training.y.any()):
        raise ValueError(
            f"criterion='poisson' needs y >= 0 with a positive sum, but its least value is {training.y.min()}."
        )
    return number_targets(training.y, NUMBER_CRITERIA[criterion])
