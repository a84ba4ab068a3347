"""One member of an automatic ensemble: some features, and a learner on them."""

from dataclasses import KW_ONLY, asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from ensemblage.auto.features import FEATURES, Feature
from ensemblage.auto.learners import LEARNERS, Model, Trees
from ensemblage.auto.lesson import Effort, Lesson
from ensemblage.base.classes import Classes
from ensemblage.base.fitted import require_fitted, start_afresh
from ensemblage.base.training import Training, read_training
from ensemblage.columns import Matrix, Schema

_BLOCK = 2**15


def lesson_of(training: Training, seed: int) -> Lesson:
    n_classes, levels = training.classes.count if training.classes else 0, training.schema.level_counts
    return Lesson(training.matrix, levels, training.y[:, 0], n_classes, training.weights, training.groups, seed)


def _rows_to_check(training: Training, seed: int, X: Any, y: np.ndarray, weights: np.ndarray | None) -> Lesson | None:
    """Less those of a class that the member never sees."""
    matrix, classes = training.schema.convert(X, "the member"), training.classes
    check = replace(lesson_of(training, seed), matrix=matrix, y=y, weights=weights, groups=None)
    if classes:
        check = check.of_rows(np.flatnonzero(np.isin(y, classes.labels[0])))
        check = replace(check, y=classes.encode(check.y[:, None])[:, 0])
    if not len(check):
        raise ValueError("The rows to tune on have none of the classes that are learned.")
    return check


@dataclass(eq=False, repr=False)
class Member(BaseEstimator):
    """learner, settings : one of `LEARNERS` by name, and its settings.
    features : some of `FEATURES` by name, in the order in which they are applied.
    """

    learner: str = "booster"
    features: tuple[str, ...] = ()
    settings: dict[str, Any] | None = None
    _: KW_ONLY
    random_state: int = 0
    n_jobs: int | None = None

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, check: Any = None, effort: Any = None
    ) -> Self:
        """Settings that are open are tuned on `check`, which is X, y and weights; `settings_` has the outcome."""
        training = read_training(X, y, sample_weight, groups, classify=isinstance(self, ClassifierMixin))
        lesson, effort, steps = lesson_of(training, self.random_state), effort or Effort(), []
        check = check and _rows_to_check(training, self.random_state, *check)
        for name in self.features:
            effort.go_on()
            lesson, step = FEATURES[name](lesson)
            if step:
                steps.append(step)
                check = check and check.with_matrix(step(check.matrix), lesson.levels)
        settled, model = LEARNERS[self.learner](**self.settings or {}).fit(lesson, check, effort)
        return self._adopt(training.schema, training.classes, steps, model, asdict(settled))

    def _adopt(
        self, schema: Schema, classes: Classes | None, steps: list[Feature], model: Model, settings: dict[str, Any]
    ) -> Self:
        start_afresh(self, schema, classes)
        self.schema_, self.settings_, self._steps, self._model = schema, settings, steps, model
        if isinstance(model, Trees):
            model.model.n_jobs = self.n_jobs
        return self

    def _fitted(self) -> Schema:
        require_fitted(self, "schema_")
        return self.schema_

    @property
    def feature_importances_(self) -> np.ndarray:
        """Only trees on the table's own columns have any."""
        if self._steps or not isinstance(self._model, Trees):
            raise AttributeError("This member has no importances.")
        return self._model.model.feature_importances_

    def answers(self, matrix: Matrix) -> np.ndarray:
        """Probabilities by place, or numbers in one column."""
        if (n_rows := matrix.shape[0]) > _BLOCK:
            return np.vstack([self.answers(matrix[first : first + _BLOCK]) for first in range(0, n_rows, _BLOCK)])
        for step in self._steps:
            matrix = step(matrix)
        return self._model(matrix)


class MemberClassifier(ClassifierMixin, Member):
    _classes: Classes

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.answers(self._fitted().convert(X, "the member")).take(self._classes.places[0], axis=1)

    def predict(self, X: Any) -> np.ndarray:
        return self._classes.decode(self.answers(self._fitted().convert(X, "the member")).argmax(axis=1))


class MemberRegressor(RegressorMixin, Member):
    def predict(self, X: Any) -> np.ndarray:
        return self.answers(self._fitted().convert(X, "the member"))[:, 0]
