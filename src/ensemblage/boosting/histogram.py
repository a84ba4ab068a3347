"""Gradient boosting with the parameters of scikit-learn's `HistGradientBoosting*`."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.metrics import check_scoring, get_scorer_names

from ensemblage.base import parameters as may_be
from ensemblage.base.constraints import MONOTONIC, TREE_LIMITS, interaction_sets, monotonic_directions, rows_meant
from ensemblage.base.foreign import take_rows, with_rows
from ensemblage.base.training import Training
from ensemblage.boosting.descent import Settings
from ensemblage.boosting.gradient import Fit, GradientBooster, Watch
from ensemblage.boosting.model import BoostedClassifier, BoostedRegressor
from ensemblage.engine.boosted.edges import MAX_BINS
from ensemblage.engine.boosted.state import HELD_OUT, IN_BAG
from ensemblage.engine.sampling import choose

_LEAF_ROWS, _SMALL_TABLE = 20, 100
_ROWS_TO_STOP_EARLY = 10_000
_SCORED_ROWS = 10_000
_COLUMNS_PER_PATH = {"no_interactions": 1, "pairwise": 2}
_SEQUENCE = may_be.Allowed("a sequence", lambda it: hasattr(it, "__len__") and not isinstance(it, str))


@dataclass(eq=False, repr=False, kw_only=True)
class HistGradientBoosting(GradientBooster):
    """Splits weigh rows by their hessians. See `GradientBooster` for the parameters that are not listed here.

    max_iter : the number of rounds. A round is one tree, or one per class if there are more than two.
    max_leaf_nodes, max_depth : limits on a tree's size. With limited leaves, the best splits are made first.
    min_samples_leaf : the fewest rows in a leaf. "auto" is 20, and below 100 rows falls with their square.
    l2_regularization : is added to each leaf's hessian, and so shrinks the values of small leaves.
    max_features : the share of the columns that is drawn at each node.
    max_bins : the most bins for a column of numbers.
    categorical_features : columns of numbers to read as categories, by position, name or mask. Their negative values
        count as missing. Text and categorical types are always categories.
    monotonic_cst : 1, -1 or 0 per column, or a dict by name: the prediction (for two classes, the probability of
        the second) may only rise with the column, only fall, or do either.
    interaction_cst : sets of columns, by position or name, within one of which each path of a tree must keep. The
        columns in no set make one more. Or "pairwise", or "no_interactions".
    early_stopping : True, False, or "auto" for when there are more than 10,000 rows or `fit` is given `X_val`.
    scoring : what early stopping watches: "loss", a scorer or its name, or None for `score`.
    validation_fraction : may also be a number of rows, or None to watch the training rows.
    """

    max_iter: int = 100
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_leaf: int | str = "auto"
    l2_regularization: float = 0.0
    max_features: float = 1.0
    max_bins: int = MAX_BINS
    categorical_features: Any = "from_dtype"
    monotonic_cst: Any = None
    interaction_cst: Any = None
    early_stopping: bool | str = "auto"
    scoring: Any = "loss"
    n_iter_no_change: int = 10
    tol: float = 1e-7

    _rounds_parameter = "max_iter"

    def _allowed_parameters(self) -> dict[str, may_be.Allowed]:
        scorer = may_be.Allowed("a scorer's name", lambda it: isinstance(it, str) and it in get_scorer_names())
        return {
            **super()._allowed_parameters(),
            **{name: TREE_LIMITS[name] for name in ("max_leaf_nodes", "max_depth")},
            "min_samples_leaf": may_be.integer(1) | may_be.one_of("auto"),
            "l2_regularization": may_be.number(0),
            "max_features": may_be.SHARE,
            "max_bins": may_be.integer(2, MAX_BINS),
            "categorical_features": _SEQUENCE | may_be.one_of("from_dtype") | may_be.NONE,
            "monotonic_cst": MONOTONIC,
            "interaction_cst": _SEQUENCE | may_be.one_of(*_COLUMNS_PER_PATH) | may_be.NONE,
            "early_stopping": may_be.BOOLEAN | may_be.one_of("auto"),
            "scoring": may_be.one_of("loss") | scorer | may_be.CALLABLE | may_be.NONE,
            "validation_fraction": may_be.PROPER_SHARE | may_be.integer(1) | may_be.NONE,
            "n_iter_no_change": may_be.integer(1),
        }

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Grow the trees, stopping early by `X_val` if it is given. Rows of weight zero are left out altogether."""
        self._boost(X, y, sample_weight, (X_val, y_val, sample_weight_val))
        return self

    @property
    def _named_categories(self) -> Any:
        return None if isinstance(self.categorical_features, str) else self.categorical_features

    def _settings(self, training: Training, n_rows: int) -> Settings:
        paths, min_leaf = self.interaction_cst, self.min_samples_leaf
        if isinstance(min_leaf, str):
            min_leaf = max(_LEAF_ROWS * min(n_rows, _SMALL_TABLE) ** 2 // _SMALL_TABLE**2, 1)
        if (level := getattr(self, "quantile", None)) is None and self.loss == "quantile":
            raise ValueError("loss='quantile' needs the parameter quantile, a number between 0 and 1.")
        return Settings(
            loss=self.loss,
            level=level or 0.9,
            learning_rate=self.learning_rate,
            subsample=self.subsample,
            is_newton=True,
            max_leaves=self.max_leaf_nodes,
            max_depth=self.max_depth,
            min_leaf=rows_meant(min_leaf, n_rows),
            column_share=self.max_features,
            l2=self.l2_regularization,
            max_bins=int(self.max_bins),
            directions=monotonic_directions(self.monotonic_cst, training),
            max_columns=_COLUMNS_PER_PATH[paths] if isinstance(paths, str) else 0,
            sets=interaction_sets(paths, training.schema) if _SEQUENCE.test(paths) else None,
        )

    def _stops_early(self, n_rows: int, has_validation: bool) -> bool:
        if isinstance(self.early_stopping, str):
            return has_validation or n_rows > _ROWS_TO_STOP_EARLY
        if has_validation and not self.early_stopping:
            raise ValueError("X_val and y_val serve early stopping alone, and early_stopping is False.")
        return bool(self.early_stopping)

    def _watch(self, fit: Fit, stops_early: bool) -> Watch | None:
        descent, names = fit.descent, ("train_score_", "validation_score_")
        for name in names:
            fit.history[name] = fit.history.get(name, []) if stops_early else []
        if not stops_early:
            return None
        by_loss = isinstance(self.scoring, str) and self.scoring == "loss"
        roles = [IN_BAG, HELD_OUT] if descent.n_learning < descent.n_rows else [IN_BAG]
        judges = [] if by_loss else [_judge(fit, check_scoring(self, self.scoring), role) for role in roles]
        tol = self.tol * (descent.objective.loss_unit if by_loss else 1)

        def has_stalled() -> bool:
            scores = -descent.losses()[roles] if by_loss else [judge() for judge in judges]
            watched = [fit.record(name, score) for name, score in zip(names, scores, strict=False)][-1]
            reference, *recent = watched[-1 - self.n_iter_no_change :]
            return len(recent) == self.n_iter_no_change and not any(score > reference + tol for score in recent)

        if not fit.history["train_score_"]:
            descent.prepare()
            has_stalled()
        return has_stalled

    @property
    def n_iter_(self) -> int:
        return self._count_rounds()

    @property
    def do_early_stopping_(self) -> bool:
        self._fitted()
        return bool(self._history["train_score_"].size)

    @property
    def is_categorical_(self) -> np.ndarray | None:
        is_category = self._fitted().level_counts > 0
        return is_category if is_category.any() else None


def _judge(fit: Fit, scorer: Callable[..., float], role: int) -> Callable[[], float]:
    """Scores the model so far on the held-out rows, or on a sample of the others, as the user gave them."""
    descent, training = fit.descent, fit.descent.training
    if role == HELD_OUT and (given := descent.validation):
        X, y, weights = take_rows(with_rows(given.X), given.rows), given.y, given.weights
        rows = np.arange(len(training.y), descent.n_rows)
    else:
        rows = np.arange(len(training.y))[descent.learning]
        if role == HELD_OUT:
            rows = np.setdiff1d(np.arange(len(training.y)), rows, assume_unique=True)
        else:
            rows = rows[choose(descent.seed, len(rows), min(len(rows), _SCORED_ROWS))]
        X, y = take_rows(with_rows(fit.X), training.given_rows(rows)), training.y[rows, 0]
        weights = None if training.weights is None else training.weights[rows]
    labels = training.classes.decode(y) if training.classes else y

    def judge() -> float:
        model = fit.so_far()
        model._known = X, descent.scores(rows)
        return scorer(model, X, labels, **({} if weights is None else {"sample_weight": weights}))

    return judge


@dataclass(eq=False, repr=False)
class HistGradientBoostingClassifier(HistGradientBoosting, BoostedClassifier):
    """Gradient-boosted trees for classes. See `HistGradientBoosting` for the shared parameters.

    class_weight : "balanced", or a dict of weights by label.
    """

    loss: str = "log_loss"
    _: KW_ONLY
    class_weight: Any = None

    def _allowed_parameters(self) -> dict[str, may_be.Allowed]:
        class_weight = may_be.one_of("balanced") | may_be.instance_of("a dict", dict) | may_be.NONE
        return {**super()._allowed_parameters(), "class_weight": class_weight}


@dataclass(eq=False, repr=False)
class HistGradientBoostingRegressor(HistGradientBoosting, BoostedRegressor):
    """Gradient-boosted trees for numbers. See `HistGradientBoosting` for the shared parameters.

    quantile : the one that loss="quantile" estimates. Under "huber", the share of the residuals that count as
        squared, by default 0.9.
    """

    loss: str = "squared_error"
    _: KW_ONLY
    quantile: float | None = None

    def _allowed_parameters(self) -> dict[str, may_be.Allowed]:
        return {**super()._allowed_parameters(), "quantile": may_be.PROPER_SHARE | may_be.NONE}
