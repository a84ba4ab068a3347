"""Boosters and forests."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from ensemblage import boosting, forests
from ensemblage.auto.lesson import Effort, Lesson
from ensemblage.columns import Encoded, Matrix

_MOST_ROUNDS, _FEWEST_ROUNDS = 3_000, 10
PATIENCE = 3.0  # In rounds times the learning rate.
_TREES, _TREES_AT_ONCE = 100, 10
_LEAST_VOTE = 1e-4  # A forest's 0 means "rare".


@dataclass(frozen=True, eq=False)
class Trees:
    model: Any
    smoothing: float = 0.0

    def __call__(self, matrix: Matrix) -> np.ndarray:
        table = Encoded(self.model.schema_, matrix)
        if not isinstance(self.model, ClassifierMixin):
            return self.model.predict(table)[:, None]
        chances = self.model.predict_proba(table)
        return chances * (1 - self.smoothing) + self.smoothing / chances.shape[1] if self.smoothing else chances


@dataclass(frozen=True)
class Booster:
    rate: float = 0.1
    leaves: int = 31
    depth: int | None = None
    leaf_rows: int = 10
    columns: float = 0.5
    subsample: float = 1.0
    l2: float = 1.0
    bins: int = 255
    absolute: bool = False  # Whether it lowers the absolute error.
    rounds: int | None = None
    rows: int | None = None  # That the rounds were tuned on. More rows bear more rounds.

    def _estimator(self, lesson: Lesson, threads: int) -> Any:
        kind = boosting.HistGradientBoostingClassifier if lesson.n_classes else boosting.HistGradientBoostingRegressor
        model = kind(
            learning_rate=self.rate,
            max_leaf_nodes=self.leaves,
            max_depth=self.depth,
            min_samples_leaf=max(min(self.leaf_rows, len(lesson) // 20), 1),
            max_features=self.columns,
            subsample=self.subsample,
            l2_regularization=self.l2,
            max_bins=self.bins,
            random_state=lesson.seed,
            n_jobs=threads,
        )
        return model.set_params(loss="absolute_error") if self.absolute else model

    def fit(self, lesson: Lesson, check: Lesson | None, effort: Effort) -> tuple[Self, Trees]:
        model, patience = self._estimator(lesson, effort.threads), round(PATIENCE / self.rate)
        rounds = _MOST_ROUNDS
        if self.rounds and self.rows:
            rounds = patience = max(round(self.rounds * (len(lesson) / self.rows) ** 0.7), 1)
        model.set_params(max_iter=rounds, n_iter_no_change=patience, early_stopping=check is not None)

        def is_over(n_rounds: int) -> bool:
            effort.go_on()
            return not self.rounds and n_rounds >= _FEWEST_ROUNDS and effort.seconds_left() <= 0

        given = (
            (None, None, None)
            if check is None
            else (Encoded(lesson.table.schema, check.matrix), check.y, check.weights)
        )
        model._boost(lesson.table, lesson.y, lesson.weights, given, until=is_over)
        if not self.rounds:
            rounds = int(model.validation_score_[1:].argmax()) + 1
        model._keep_rounds(rounds)
        return self if self.rounds else replace(self, rounds=rounds, rows=len(lesson)), Trees(model)


@dataclass(frozen=True)
class Forest:
    random_splits: bool = False
    columns: float = 0.33
    leaf_rows: int = 1
    trees: int | None = None

    def fit(self, lesson: Lesson, check: Lesson | None, effort: Effort) -> tuple[Self, Trees]:
        name = ("ExtraTrees" if self.random_splits else "RandomForest") + (
            "Classifier" if lesson.n_classes else "Regressor"
        )
        limits = {"max_features": self.columns, "min_samples_leaf": self.leaf_rows}
        model = getattr(forests, name)(0, warm_start=True, random_state=lesson.seed, n_jobs=effort.threads, **limits)
        given, before = (lesson.table, lesson.y, lesson.weights), effort.seconds_left()
        model.set_params(n_estimators=min(_TREES_AT_ONCE, self.trees or _TREES)).fit(*given)
        wanted, left = self.trees or _TREES, effort.seconds_left()
        if not self.trees and left < before:
            wanted = min(int(_TREES_AT_ONCE * before / (before - left)), wanted)
        while len(model) < wanted:
            effort.go_on()
            model.set_params(n_estimators=min(len(model) + 3 * _TREES_AT_ONCE, wanted)).fit(*given)
        return replace(self, trees=len(model)), Trees(model, _LEAST_VOTE)
