"""Ridge and logistic regression."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from ensemblage.auto.learners.layers import Layers
from ensemblage.auto.lesson import Effort, Lesson, best_of, loss_on

_PENALTIES = (3.0, 0.1, 100.0)


@dataclass(frozen=True)
class Linear:
    penalty: float | None = None

    def _solve(self, lesson: Lesson, penalty: float) -> Layers:
        inputs = lesson.matrix.astype(np.float64)
        if not lesson.n_classes:
            model = Ridge(penalty).fit(inputs, lesson.targets[:, 0], lesson.weights)
            return Layers.of([model.coef_[:, None]], [np.atleast_1d(model.intercept_)], lesson.scale)
        model = LogisticRegression(C=1 / penalty, tol=1e-3, max_iter=2000).fit(inputs, lesson.y, lesson.weights)
        return Layers.of([model.coef_.T], [model.intercept_], None)

    def fit(self, lesson: Lesson, check: Lesson | None, effort: Effort) -> tuple[Self, Layers]:
        if self.penalty or check is None:
            return self, self._solve(lesson, self.penalty or _PENALTIES[0])
        tries = ((replace(self, penalty=penalty), self._solve(lesson, penalty)) for penalty in _PENALTIES)
        return best_of(((loss_on(check, own[1](check.matrix)), own) for own in tries), effort)
