"""Gradient boosting with the parameters of scikit-learn's `GradientBoosting*`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor

from ensemblage.base import parameters as may_be
from ensemblage.base.constraints import TREE_LIMITS, columns_meant, rows_meant
from ensemblage.base.fitted import MemberSequence
from ensemblage.base.foreign import Layout, fit_keyword, take_rows, with_rows
from ensemblage.base.kernels import learning_from
from ensemblage.base.training import Training
from ensemblage.boosting.descent import Descent, Settings
from ensemblage.boosting.gradient import Fit, GradientBooster, Watch
from ensemblage.boosting.model import BoostedClassifier, BoostedRegressor, Origin
from ensemblage.boosting.objectives import to_predictions
from ensemblage.engine.boosted.state import OUT_OF_BAG
from ensemblage.engine.table import scaled
from ensemblage.forests import DecisionTreeRegressor

ROUND_PARAMETERS = (*TREE_LIMITS, "learning_rate")  # Those that `estimators_` reflects.


@dataclass(eq=False, repr=False, kw_only=True)
class GradientBoosting(MemberSequence, GradientBooster):
    """Each tree is fitted to the gradients by least squares, and its leaves then get the steps that suit the loss.

    See `GradientBooster` for the parameters that are not listed here, and `DeepTrees` for those that limit a tree.

    n_estimators : the number of rounds. A round is one tree, or one per class if there are more than two.
    init : where scores start: None for the best constant, "zero", or an estimator to fit first.
    n_iter_no_change : None for no early stopping.
    """

    n_estimators: int = 100
    max_depth: int | None = 3
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: int | float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    init: Any = None
    n_iter_no_change: int | None = None
    tol: float = 1e-4

    _rounds_parameter = "n_estimators"

    def _allowed_parameters(self) -> dict[str, may_be.Allowed]:
        method = "predict_proba" if is_classifier(self) else "predict"
        estimator = may_be.Allowed(f"an estimator with {method}", lambda it: hasattr(it, "fit") and hasattr(it, method))
        return {
            **super()._allowed_parameters(),
            **TREE_LIMITS,
            "init": estimator | may_be.one_of("zero") | may_be.NONE,
            "validation_fraction": may_be.PROPER_SHARE,
            "n_iter_no_change": may_be.integer(1) | may_be.NONE,
        }

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        monitor: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Grow the trees. Rows of weight zero are left out altogether.

        `monitor(round, model so far, {"X": X, "y": y})` is called after each round, and stops the fit if it is true.
        With `n_iter_no_change`, `X_val` takes the place of the held-out rows.
        """
        self._boost(X, y, sample_weight, (X_val, y_val, sample_weight_val), monitor)
        return self

    def _settings(self, training: Training, n_rows: int) -> Settings:
        if training.classes and training.classes.count < 2:
            raise ValueError("y has only 1 class among the rows that weigh something, and boosting needs two.")
        n_columns = training.schema.n_columns
        return Settings(
            loss=self.loss,
            level=getattr(self, "alpha", 0.9),
            learning_rate=self.learning_rate,
            subsample=self.subsample,
            is_newton=False,
            max_leaves=self.max_leaf_nodes,
            max_depth=self.max_depth,
            min_leaf=rows_meant(self.min_samples_leaf, n_rows),
            column_share=columns_meant(self.max_features, n_columns) / n_columns,
            min_split=rows_meant(self.min_samples_split, n_rows),
            min_weight_share=self.min_weight_fraction_leaf,
            min_gain=self.min_impurity_decrease,
            leaf_price=self.ccp_alpha,
        )

    def _stops_early(self, n_rows: int, has_validation: bool) -> bool:
        if has_validation and self.n_iter_no_change is None:
            raise ValueError("X_val and y_val serve early stopping alone, and n_iter_no_change is None.")
        return self.n_iter_no_change is not None

    def _first_origin(self, X: Any, descent: Descent) -> Origin:
        origin, training = super()._first_origin(X, descent), descent.training
        if self.init is None:
            return origin
        if isinstance(self.init, str):
            return origin._replace(baseline=np.zeros_like(origin.baseline))
        rows = np.arange(len(training.y))[descent.learning]
        X = with_rows(X) if len(rows) == training.n_given else take_rows(with_rows(X), training.given_rows(rows))
        y = training.classes.decode(training.y[rows, 0]) if training.classes else training.y[rows, 0]
        init, weights = learning_from(clone(self.init, safe=False), training.given_rows(rows), training.n_given), {}
        if training.weights is not None:
            if (keyword := fit_keyword(init, "sample_weight")) is None:
                raise ValueError(f"init, a {type(init).__name__}, does not take sample_weight.")
            weights[keyword] = training.weights[rows]
        init.fit(X, y, **weights)
        return origin._replace(init=init, layout=Layout.learn(X))

    def _watch(self, fit: Fit, stops_early: bool) -> Watch:
        descent, patience = fit.descent, self.n_iter_no_change or 0
        # scikit-learn reports these two losses whole, and halves the others.
        factor = 2 if self.loss in ("squared_error", "log_loss") and len(fit.origin.baseline) == 1 else 1
        history, last_out_of_bag = fit.history, np.nan
        if self.subsample < 1:
            descent.prepare()
            history.setdefault("oob_improvement_", [np.nan] * descent.n_rounds)
            last_out_of_bag = (history.setdefault("oob_scores_", [np.nan] * descent.n_rounds) or [np.nan])[-1]
            if np.isnan(last_out_of_bag):
                last_out_of_bag = factor * descent.losses()[OUT_OF_BAG]

        def has_stalled() -> bool:
            nonlocal last_out_of_bag
            in_bag, out_of_bag, held_out = factor * descent.losses()
            fit.record("train_score_", in_bag)
            if "oob_scores_" in history:  # NaN in the rounds of a warm start that left no row out.
                fit.record("oob_scores_", out_of_bag)
                fit.record("oob_improvement_", last_out_of_bag - out_of_bag)
                last_out_of_bag = out_of_bag
            if not stops_early:
                return False
            before = fit.record("validation_loss_", held_out)[-1 - patience : -1]
            return len(before) == patience and not held_out + self.tol * descent.objective.loss_unit < max(before)

        return has_stalled

    def _adopt_rounds(self, *state: Any) -> None:
        """Also note each round's parameters, since they may change before a warm start."""
        earlier = self._by_round if self.warm_start and hasattr(self, "schema_") else []
        super()._adopt_rounds(*state)
        present = {name: getattr(self, name) for name in ROUND_PARAMETERS}
        self._by_round: list[dict[str, Any]] = earlier + [present] * (self._count_rounds() - len(earlier))

    @property
    def n_estimators_(self) -> int:
        return self._count_rounds()

    @property
    def max_features_(self) -> int:
        n_columns = len(self._fitted().level_counts)
        return columns_meant(self._by_round[-1]["max_features"], n_columns)

    @property
    def oob_score_(self) -> float:
        """The loss of the rows that the last round left out. Earlier rounds saw them, so it flatters the model."""
        return self.oob_scores_[-1]

    @property
    def init_(self) -> Any:
        """The estimator whose predictions the first round starts from."""
        self._fitted()
        if self._origin.init is not None or isinstance(self.init, str):
            return self.init if self._origin.init is None else self._origin.init
        start = to_predictions(self._origin.link, self._origin.baseline[None])
        if self._classes is None:
            return DummyRegressor(strategy="constant", constant=start[0, 0]).fit(np.zeros((1, 1)), start[0])
        return DummyClassifier().fit(
            np.zeros((len(self.classes_), 1)), self.classes_, self._classes.shares(start, 1)[0][0]
        )

    def _by_class(self, by_tree: np.ndarray) -> np.ndarray:
        """The last axis split into rounds and `classes_`."""
        by_place = by_tree.reshape(*by_tree.shape[:-1], -1, self.n_trees_per_iteration_)
        return by_place[..., self._classes.places[0]] if self._classes and self._classes.count > 2 else by_place

    @cached_property
    def estimators_(self) -> np.ndarray:
        """Copies of the trees, by round and class. Each predicts its step before the learning rate shrinks it."""
        table, classes = self._fitted().table, self._classes
        sign = -1 if classes and classes.count == 2 and classes.places[0][0] else 1
        trees = np.empty(table.n_trees, object)
        for index in range(table.n_trees):
            grown_by = self._by_round[index // self.n_trees_per_iteration_]
            steps = scaled(table.trees(index, index + 1), sign / (grown_by["learning_rate"] or 1))
            trees[index] = DecisionTreeRegressor(**{name: grown_by[name] for name in TREE_LIMITS})
            trees[index]._adopt(self.schema_, None, steps)
        return self._by_class(trees)

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches in each round, and for a classifier in each of the round's trees."""
        leaves = self._leaves(X)
        return self._by_class(leaves) if self._classes else leaves

    def __len__(self) -> int:
        return self._count_rounds()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "estimators_"}


@dataclass(eq=False, repr=False, kw_only=True)
class GradientBoostingClassifier(GradientBoosting, BoostedClassifier):
    """Gradient-boosted trees for classes. See `GradientBoosting` for the parameters."""

    loss: str = "log_loss"

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """After each round, by row and class. Two classes have one column, which `decision_function` flattens."""
        for scores in super().staged_decision_function(X):
            yield scores.reshape(len(scores), self.n_trees_per_iteration_)


@dataclass(eq=False, repr=False, kw_only=True)
class GradientBoostingRegressor(GradientBoosting, BoostedRegressor):
    """Gradient-boosted trees for numbers. See `GradientBoosting` for the shared parameters.

    alpha : the quantile that loss="quantile" estimates. Under "huber", the share of the residuals that count as
        squared.
    """

    loss: str = "squared_error"
    alpha: float = 0.9

    def _allowed_parameters(self) -> dict[str, may_be.Allowed]:
        return {**super()._allowed_parameters(), "alpha": may_be.PROPER_SHARE}
