"""Members see the user's own labels. This serves those, such as XGBoost's, that take only 0, 1, 2 and so on."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils.metaestimators import available_if


def _member_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class Forwarding:
    """A wrapper that has the scores and the fitted attributes of its `estimator_`."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def _table(self, X: Any) -> Any:
        return X

    @_member_has("predict_proba")
    def predict_proba(self, X: Any, **params: Any) -> np.ndarray:
        return self.estimator_.predict_proba(self._table(X), **params)

    @_member_has("decision_function")
    def decision_function(self, X: Any, **params: Any) -> np.ndarray:
        return self.estimator_.decision_function(self._table(X), **params)

    def __getattr__(self, name: str) -> Any:
        """The member's other fitted attributes, such as `feature_importances_`."""
        if name.startswith("_") or not name.endswith("_") or "estimator_" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.estimator_, name)


class Relabelled(Forwarding, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fits `estimator_` on each label's position in `classes_`, and answers with the labels."""

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        classes, positions = np.unique(y, return_inverse=True)
        member = clone(self.estimator, safe=False)
        member.fit(X, positions, **params)
        return self._adopt(member, classes)

    def _adopt(self, member: Any, classes: np.ndarray) -> Self:
        self.estimator_, self.classes_ = member, classes
        return self

    def predict(self, X: Any, **params: Any) -> np.ndarray:
        return self.classes_[np.ravel(self.estimator_.predict(X, **params)).astype(np.intp)]


def fit_with_any_labels(member: Any, X: Any, y: np.ndarray, params: dict[str, Any]) -> Any:
    """`member`, fitted. If it refuses, it is offered numbered labels; if those are no cure, its first error stands."""
    try:
        member.fit(X, y, **params)
    except ValueError as refusal:
        labels = np.unique(y)
        if labels.dtype.kind in "iu" and np.array_equal(labels, np.arange(len(labels))):
            raise
        try:
            return Relabelled(member).fit(X, y, **params)
        except ValueError:
            raise refusal from None
    return member
