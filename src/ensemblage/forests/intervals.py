"""Quantiles and prediction intervals from a regression forest."""

import math
import warnings
from typing import Any, Self

import numpy as np

from ensemblage.base import parameters as may_be
from ensemblage.base.classes import Classes
from ensemblage.base.training import read_training
from ensemblage.base.tree_model import TreeRegressor
from ensemblage.columns import Schema
from ensemblage.engine import summary
from ensemblage.engine.branches import Branches, branches_of
from ensemblage.engine.quantiles import LeafTargets, leaf_targets, predict_quantiles
from ensemblage.engine.residents import leaves_by_tree
from ensemblage.engine.table import NodeTable
from ensemblage.forests.insights import check_argument

_MOSTLY_PURE = 0.9  # The share of the weight in leaves of one target, above which the others hardly matter.
_TREES_INSPECTED = 4


class Intervals(TreeRegressor):
    """A fully grown leaf holds one target, which is its value, so a default forest needs nothing but its trees."""

    criterion: str

    def _adopt(self, schema: Schema, classes: Classes | None, table: NodeTable, n_sums: int = 1) -> None:
        super()._adopt(schema, classes, table, n_sums)
        self._kept: LeafTargets | None = None
        self._purity: float | None = None  # Found when first needed, as are these.
        self._branches: Branches | None = None

    def predict_quantiles(self, X: Any, quantiles: Any = (0.05, 0.5, 0.95)) -> np.ndarray:
        """Quantiles of the target given each row (Meinshausen 2006): by row and quantile, or by row for just one.

        If leaves hold several targets, as with `min_samples_leaf` or `max_depth`, call `keep_targets` first.
        """
        levels = np.asarray(quantiles)
        is_numbers = levels.dtype.kind in "fiu" and levels.ndim <= 1 and levels.size
        if not (is_numbers and 0 <= levels.min() <= levels.max() <= 1):
            raise ValueError(f"quantiles must be a number from 0 to 1, or a list of them. Got {quantiles!r} instead.")
        return self._quantiles(X, levels.astype(np.float64).reshape(-1)).reshape(-1, *levels.shape)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """By row, the lower and upper end of the central interval that should hold this share of new targets."""
        check_argument("coverage", coverage, may_be.PROPER_SHARE)
        return self._quantiles(X, 0.5 + np.array([-0.5, 0.5]) * coverage)

    def keep_targets(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Note which of these targets fall in each leaf, and take quantiles from them until the trees change.

        These are usually the rows and weights of the fit. The model grows by 4 bytes per row and tree, or 12 with
        weights, and keeps `y` but not `X`.
        """
        self._check_single_output()
        training = read_training(X, y, sample_weight, classify=False, earlier=self)
        order, predictor = training.y[:, 0].argsort(kind="stable"), self._fitted()
        threads = self._threads(training.matrix)
        leaves = leaves_by_tree(predictor, training.matrix[order], threads)
        weights = None if training.weights is None else training.weights[order]
        self._kept = leaf_targets(predictor.table, leaves, training.y[order, 0], weights, threads)
        return self

    def _check_single_output(self) -> None:
        if (n_outputs := self._fitted().table.width) > 1:
            raise ValueError(f"Quantiles need a single output, and this forest has {n_outputs}; fit one to each.")

    def _quantiles(self, X: Any, levels: np.ndarray) -> np.ndarray:
        self._check_single_output()
        predictor, matrix = self._fitted(), self.schema_.convert(X, type(self).__name__)
        has_variances = self.criterion == "squared_error"
        pure = self._purity = _pure_share(predictor.table) if self._purity is None else self._purity
        if pure < _MOSTLY_PURE and self._kept is None:
            problem = f"{1 - pure:.0%} of the fitted rows share a leaf with other targets, which were not kept"
            if not has_variances:
                raise ValueError(f"{problem}. Call keep_targets(X, y) with the rows of the fit first.")
            advice = "For exact quantiles, call keep_targets(X, y) with the rows of the fit"
            warnings.warn(f"{problem}, so they are taken to be normal within each leaf. {advice}.", stacklevel=3)
        return predict_quantiles(
            predictor, matrix, levels, self._kept, has_variances, self._find_branches, self._threads(matrix)
        )

    def _find_branches(self) -> Branches:
        self._branches = self._branches or branches_of(self._predictor.table, self.criterion == "squared_error")
        return self._branches

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {**state, "_branches": None} if "_branches" in state else state


def _pure_share(table: NodeTable) -> float:
    """The share of a tree's weight in leaves of a single target, on average over a few trees."""
    shares = []
    for index in range(0, table.n_trees, math.ceil(table.n_trees / _TREES_INSPECTED)):
        tree = table.trees(index, index + 1)
        is_mixed = tree.impurity[summary.child_offsets(tree) == 0] > 0
        shares.append(1 - np.average(is_mixed, weights=tree.leaf_weights))
    return float(np.mean(shares))
