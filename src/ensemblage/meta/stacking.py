"""Stacked generalisation (Wolpert 1992), for classes and for numbers."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from ensemblage.base import parameters as may_be
from ensemblage.base.tree_model import without_lone_output
from ensemblage.meta import answers
from ensemblage.meta.least_squares import FLOOR
from ensemblage.meta.readings import METHODS, Reading
from ensemblage.meta.stacking_base import Stacking


def _second_learner_has(method: str) -> Any:
    def check(model: Stacking) -> bool:
        final = getattr(model, "final_estimator_", model.final_estimator)
        return final is None or bool(getattr(final, method))

    return available_if(check)


@dataclass(eq=False, repr=False)
class StackingClassifier(ClassifierMixin, Stacking):
    """A second learner on the members' out-of-fold probabilities. See `Stacking` for the other parameters.

    stack_method : what the members give: "predict_proba", "decision_function" or "predict"; "auto", the first of
        those that a member has; or "predict_log_proba", which suits a logistic second learner.

    The default second learner is `MultiResponseLinearRegression` if it gets only probabilities or votes, and otherwise
    a logistic regression.
    """

    estimators: Any
    final_estimator: Any = None
    _: KW_ONLY
    cv: Any = None
    stack_method: str = "auto"
    n_jobs: int | None = None
    passthrough: bool = False
    verbose: int = 0

    _allowed: ClassVar = Stacking._allowed | {"stack_method": may_be.one_of("auto", *METHODS)}

    def _conclude(self, inputs: Any, method: str) -> np.ndarray:
        """Aligned with `classes_`, of which the out-of-fold rows may have lacked some."""
        reading = Reading.of(self.final_estimator_, method, len(self._classes.labels))
        found = reading.answer(self.final_estimator_, inputs, self._labels, None)
        known: Any = getattr(self.final_estimator_, "classes_", self.classes_)
        if method != "predict_proba" or len(known) == len(self.classes_):
            return found
        return (found + FLOOR) / (1 + FLOOR * len(self.classes_))  # A class that is known to exist is not impossible.

    def predict(self, X: Any, **params: Any) -> np.ndarray:
        """`params` go to the second learner's `predict`."""
        labels = np.asarray(self._predict(X, params))
        return labels if len(self._classes.labels) > 1 else labels.ravel()

    def predict_one(self, record: Any) -> Any:
        """`predict` for one dict or 1-D array."""
        inputs = self._inputs_of_one(record)
        found = answers.numbers(self.final_estimator_, inputs, None, None)[0]
        return found if len(self._classes.labels) > 1 else found[0]

    @_second_learner_has("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        """By row and class, in the order of `classes_`. For multilabel targets, the chance of each label."""
        return self._conclude(self._inputs(self._read(X)), "predict_proba")

    @_second_learner_has("predict_proba")
    def predict_proba_one(self, record: Any) -> np.ndarray:
        """`predict_proba` for one dict or 1-D array."""
        return self._conclude(self._inputs_of_one(record), "predict_proba")[0]

    @_second_learner_has("decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        return without_lone_output(self._conclude(self._inputs(self._read(X)), "decision_function"))


@dataclass(eq=False, repr=False)
class StackingRegressor(RegressorMixin, Stacking):
    """A second learner on the members' out-of-fold predictions. See `Stacking` for the parameters.

    With `passthrough`, the default second learner is a ridge regression.
    """

    estimators: Any
    final_estimator: Any = None
    _: KW_ONLY
    cv: Any = None
    n_jobs: int | None = None
    passthrough: bool = False
    verbose: int = 0

    def predict(self, X: Any, **params: Any) -> Any:
        """`params`, such as `return_std`, go to the second learner's `predict`."""
        return self._predict(X, params)

    def predict_one(self, record: Any) -> float:
        """`predict` for one dict or 1-D array."""
        inputs = self._inputs_of_one(record)
        return answers.numbers(self.final_estimator_, inputs, None, None)[0, 0]
