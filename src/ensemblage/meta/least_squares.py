"""Least squares with coefficients that are not negative: the default second learners of a stack."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.optimize import nnls
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from ensemblage.base import parameters as may_be
from ensemblage.base.classes import Classes
from ensemblage.base.fitted import require_fitted, start_afresh
from ensemblage.base.outputs import check_outputs
from ensemblage.base.training import Training, read_training
from ensemblage.columns import Schema
from ensemblage.combine.calibration import POWERS, best_power

_LARGEST_SHARE = 1e150  # Before it is raised to a power.
FLOOR = 1e-5  # Added to each response, so that a class which every member rules out costs a finite log loss.
_RIDGE = 1e-5  # Its square is a penalty that only chooses among fits that are equally good.
_SLACK = 1e-4  # Within this, members' probabilities add up to 1.


def _dense(matrix: Any, schema: Schema) -> np.ndarray:
    if schema.special:
        raise ValueError(f"Members' predictions are numbers, but {schema.label(schema.special[0][0])} is not.")
    if sparse.issparse(matrix):
        raise TypeError("Members' predictions are dense, so sparse input is not supported.")
    if (gaps := np.isnan(matrix)).any():
        raise ValueError(f"Members' predictions have no gaps, but {schema.label(gaps.nonzero()[1][0])} has NaN.")
    return np.asarray(matrix, np.float64)


def _solve(inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Coefficients by target and input. All targets share one factoring, after which the rows play no part."""
    if weights is not None:
        roots = np.sqrt(weights / weights.max())[:, None]
        inputs, targets = inputs * roots, targets * roots
    units = abs(inputs).max(axis=0)
    units[units == 0] = 1
    unit, width = abs(targets).max() or 1.0, inputs.shape[1]
    reduced: Any = np.linalg.qr(np.hstack([inputs / units, targets / unit]), mode="r")[:width]
    columns = reduced[:, :width]
    equations = np.vstack([columns, np.diag(_RIDGE * np.linalg.norm(columns, axis=0))])
    sides = np.vstack([reduced[:, width:], np.zeros((width, targets.shape[1]))])
    solutions = [nnls(equations, side, maxiter=50 * width)[0] for side in sides.T]
    return np.array(solutions) * (unit / units)


def _solve_with_intercept(inputs: np.ndarray, targets: np.ndarray, weights: Any) -> tuple[np.ndarray, np.ndarray]:
    shares = None if weights is None else weights / weights.max()
    centre, means = (np.average(values, axis=0, weights=shares) for values in (inputs, targets))
    # Rounding would leave a trace of a constant column, which could then be given any coefficient.
    coef = _solve((inputs - centre) * (np.ptp(inputs, axis=0) > 0), targets - means, weights)
    return coef, means - coef @ centre


class LeastSquares(BaseEstimator):
    """The responses are `_slopes @ row + _offsets`."""

    _classes: Any

    def _read_training(self, X: Any, y: Any, sample_weight: Any) -> tuple[np.ndarray, Training]:
        if isinstance(X, np.ndarray) and X.dtype == object:
            X = X.astype(np.float64)
        training = read_training(X, y, sample_weight, classify=isinstance(self, ClassifierMixin))
        check_outputs(y, training, several=False)
        return _dense(training.matrix, training.schema), training

    def _adopt(self, schema: Schema, classes: Classes | None, slopes: np.ndarray, offsets: np.ndarray) -> Self:
        start_afresh(self, schema, classes)
        # A sparse product adds each row's terms in one order, whereas BLAS's depends on the batch.
        self._schema, self._slopes, self._offsets = schema, sparse.csr_array(slopes), offsets
        return self

    def _fitted(self) -> Schema:
        require_fitted(self, "_schema")
        return self._schema

    def _respond(self, matrix: Any) -> np.ndarray:
        """By row and target."""
        responses = np.add((self._slopes @ _dense(matrix, self._schema).T).T, self._offsets, order="C")
        if np.count_nonzero(abs(responses) < (_LARGEST_SHARE if self._classes else np.inf)) < responses.size:
            raise ValueError(f"X has values too large for the coefficients of this {type(self).__name__}.")
        return responses

    def _responses(self, X: Any) -> np.ndarray:
        return self._respond(self._fitted().convert(X, type(self).__name__))

    def _responses_of_one(self, record: Any) -> np.ndarray:
        return self._respond(self._fitted().convert_record(record))


class NonNegativeRegression(RegressorMixin, LeastSquares):
    """A free `intercept_` plus the columns times `coef_`, none of which is negative (Breiman 1996)."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        inputs, training = self._read_training(X, y, sample_weight)
        return self._adopt(training.schema, None, *_solve_with_intercept(inputs, training.y, training.weights))

    @property
    def coef_(self) -> np.ndarray:
        self._fitted()
        return self._slopes.toarray()[0]

    @property
    def intercept_(self) -> float:
        self._fitted()
        return self._offsets[0]

    def predict(self, X: Any) -> np.ndarray:
        return self._responses(X)[:, 0]

    def predict_one(self, record: Any) -> float:
        """`predict` for one dict or 1-D array."""
        return self._responses_of_one(record)[0, 0]


def _are_blocks(inputs: np.ndarray, n_classes: int) -> bool:
    """Whether the columns are, member after member, a probability for each class."""
    if inputs.shape[1] % n_classes:
        return False
    return bool(abs(inputs.reshape(len(inputs), -1, n_classes).sum(axis=2) - 1).max() < _SLACK)


@dataclass(eq=False, repr=False)
class MultiResponseLinearRegression(ClassifierMixin, LeastSquares):
    """Regresses each class's 0/1 indicator on members' probabilities, with no negative coefficient (Ting and Witten
    1999). The responses, scaled to add up to 1, are its probabilities.

    columns : with "own", a class uses just the members' probabilities of that class. X must then hold, member after
        member, a probability for each of the sorted classes; or for two classes, that of the second alone. With "all",
        each class uses every column and an intercept. "auto" is "own" if X has that form.
    calibrate : first raise the responses to the `power_` that gives the least log loss. A mean of members is less
        sure than it should be, and this mends that without changing any predicted class.

    After `fit`, `coef_` is by class and column. Where a lone column stands for two classes, the first class's
    coefficient is that of one minus the column.
    """

    columns: str = "auto"
    calibrate: bool = False

    _allowed: ClassVar = {"columns": may_be.one_of("auto", "own", "all"), "calibrate": may_be.BOOLEAN}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        may_be.check_parameters(self, self._allowed)
        inputs, training = self._read_training(X, y, sample_weight)
        assert training.classes
        indicators = (training.y == training.classes.places[0]).astype(np.float64)
        found = None if self.columns == "all" else self._from_own(inputs, indicators, training.weights)
        if found is None and self.columns == "own":
            raise ValueError("columns='own' needs X to hold, member after member, a probability for each class of y.")
        slopes, offsets = found or _solve_with_intercept(inputs, indicators, training.weights)
        self._adopt(training.schema, training.classes, slopes, offsets)
        self.power_ = 1.0
        if self.calibrate:
            logs = np.log(np.maximum(self._respond(inputs), 0) + FLOOR)
            self.power_ = best_power(logs, indicators.argmax(axis=1), training.weights, POWERS)
        return self

    @staticmethod
    def _from_own(inputs: np.ndarray, indicators: np.ndarray, weights: Any) -> tuple[np.ndarray, np.ndarray] | None:
        """Slopes and offsets, or None if the inputs are not probabilities."""
        count = indicators.shape[1]
        if inputs.min() < -_SLACK or inputs.max() > 1 + _SLACK:
            return None
        if _are_blocks(inputs, count):
            slopes = np.zeros((count, inputs.shape[1]))
            for own in range(count):
                slopes[own, own::count] = _solve(inputs[:, own::count], indicators[:, own, None], weights)
            return slopes, np.zeros(count)
        if count != 2:
            return None
        [first], [second] = _solve(1 - inputs, indicators[:, :1], weights), _solve(inputs, indicators[:, 1:], weights)
        return np.array([-first, second]), np.array([first.sum(), 0])

    @property
    def coef_(self) -> np.ndarray:
        self._fitted()
        return abs(self._slopes.toarray())

    def _winners(self, responses: np.ndarray) -> np.ndarray:
        by_place = self._classes.places[0].argsort()
        return by_place[np.maximum(responses.take(by_place, axis=1), 0).argmax(axis=1)]

    def _probabilities(self, responses: np.ndarray) -> np.ndarray:
        shares = (np.maximum(responses, 0) + FLOOR) ** self.power_
        shares /= shares.sum(axis=1, keepdims=True)
        winners = self._winners(responses)
        if (rows := (shares.argmax(axis=1) != winners).nonzero()[0]).size:  # So that `predict` is always the argmax.
            shares[rows, winners[rows]] = np.nextafter(shares[rows].max(axis=1), 1)
        return shares

    def predict_proba(self, X: Any) -> np.ndarray:
        """By row and class, in the order of `classes_`. None is ever 0."""
        return self._probabilities(self._responses(X))

    def predict_proba_one(self, record: Any) -> np.ndarray:
        """`predict_proba` for one dict or 1-D array."""
        return self._probabilities(self._responses_of_one(record))[0]

    def predict(self, X: Any) -> np.ndarray:
        """The class with the largest response. A tie goes to the class that weighed more in training."""
        winners = self._winners(self._responses(X))
        return self.classes_[winners]

    def predict_one(self, record: Any) -> Any:
        """`predict` for one dict or 1-D array."""
        winners = self._winners(self._responses_of_one(record))
        return self.classes_[winners[0]]

    def decision_function(self, X: Any) -> np.ndarray:
        """The logarithms of the probabilities; for two classes, the log odds of the second."""
        logs = np.log(self.predict_proba(X))
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # On columns that are not members' predictions.
        return tags
