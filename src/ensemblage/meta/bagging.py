"""Bagging for classes and for numbers, which differ in what they ask of the members."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from ensemblage.base.tree_model import without_lone_output
from ensemblage.forests.tree import DecisionTreeClassifier, DecisionTreeRegressor
from ensemblage.meta import answers
from ensemblage.meta.any_members import AnyMembers
from ensemblage.meta.bagging_base import Bagging


def _members_decide(model: Bagging) -> bool:
    return hasattr(getattr(model, "estimator_", model.estimator), "decision_function")


class BaggingClassifier(ClassifierMixin, Bagging):
    """The mean of its members' probabilities, or their plurality vote if they have none (Breiman 1996).

    The default member is a decision tree. See `Bagging` for the parameters.
    """

    _tree = DecisionTreeClassifier()

    def predict(self, X: Any, **params: Any) -> np.ndarray:
        """The most likely class of each row.

        A tie in a vote is drawn from the seed and the row's content. One between probabilities goes to the class that
        weighed more in training, as in a forest.
        """
        sums = self._sums(X, "predict", params)
        return self._classes.predictions(*sums)

    def predict_proba(self, X: Any, **params: Any) -> np.ndarray:
        """By row and class, in the order of `classes_`."""
        sums = self._sums(X, "predict_proba", params)
        return self._classes.probabilities(*sums)[0]

    def predict_log_proba(self, X: Any, **params: Any) -> np.ndarray:
        if hasattr(self._fitted().estimator, "predict_log_proba") and isinstance(self._members, AnyMembers):
            total = self._combine(answers.log_probabilities, np.logaddexp, X, "predict_log_proba", params)
            return total - np.log(len(self))
        with np.errstate(divide="ignore"):
            return np.log(self._classes.probabilities(*self._sums(X, "predict_log_proba", params))[0])

    @available_if(_members_decide)
    def decision_function(self, X: Any, **params: Any) -> np.ndarray:
        """The mean of the members' own. A member gives its lowest score to a class that it never saw."""
        return without_lone_output(self._combine(answers.decisions, np.add, X, "decision_function", params) / len(self))

    def predict_one(self, record: Any) -> Any:
        """`predict` for one dict or 1-D array."""
        sums = self._sums_of_one(record)
        return self._classes.predictions(*sums)[0]

    def predict_proba_one(self, record: Any) -> np.ndarray:
        """`predict_proba` for one dict or 1-D array."""
        sums = self._sums_of_one(record)
        return self._classes.probabilities(*sums)[0][0]

    def _combine(self, answer: Any, add: np.ufunc, X: Any, method: str, params: dict[str, Any]) -> np.ndarray:
        members: Any = self._fitted()
        return members.combine(answer, add, self._read(X), self.n_jobs, self._route(method, params))

    def _callees(self) -> dict[str, str]:
        soft = "predict_proba" if hasattr(self._member(), "predict_proba") else "predict"
        log = "predict_log_proba" if hasattr(self._member(), "predict_log_proba") else soft
        same = {name: name for name in ("fit", "decision_function")}
        return same | {"predict": soft, "predict_proba": soft, "predict_log_proba": log}


class BaggingRegressor(RegressorMixin, Bagging):
    """The mean of its members' predictions. The default member is a decision tree. See `Bagging` for the parameters."""

    _tree = DecisionTreeRegressor()

    def predict(self, X: Any, **params: Any) -> np.ndarray:
        """By row, and by output if there are several."""
        return without_lone_output(np.divide(*self._sums(X, "predict", params)))

    def predict_one(self, record: Any) -> Any:
        """`predict` for one dict or 1-D array."""
        return without_lone_output(np.divide(*self._sums_of_one(record)))[0]

    def _callees(self) -> dict[str, str]:
        return {"fit": "fit", "predict": "predict"}
