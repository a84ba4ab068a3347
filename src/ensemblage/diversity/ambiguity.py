"""The error-ambiguity decomposition of Krogh and Vedelsby (1995)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemblage.combine.inputs import read_shares
from ensemblage.diversity.residuals import read_outputs


@dataclass(frozen=True, eq=False)
class ErrorAmbiguity:
    """`error = member_error - ambiguity`, overall and in each row. Higher ambiguity is more diverse.

    Attributes
    ----------
    error : float
        The mean squared error of the members' weighted average.
    member_error, ambiguity : float
        The weighted means of `member_errors` and `member_ambiguities`.
    member_errors, member_ambiguities, weights : ndarray of shape (n_members,)
        Each member's mean squared distance from the target and from the average, and its share of the average.
    row_errors, row_member_errors, row_ambiguities : ndarray of shape (n_rows,)
        The three terms in each row.
    """

    error: float
    member_error: float
    ambiguity: float
    member_errors: np.ndarray
    member_ambiguities: np.ndarray
    weights: np.ndarray
    row_errors: np.ndarray
    row_member_errors: np.ndarray
    row_ambiguities: np.ndarray

    def __repr__(self) -> str:
        terms = f"error {self.error:.6g} = member_error {self.member_error:.6g} - ambiguity {self.ambiguity:.6g}"
        return f"ErrorAmbiguity({terms}; {len(self.weights):,} members, {len(self.row_errors):,} rows)"


def error_ambiguity(
    predictions: Any, y: Any, weights: Any = None, *, sample_weight: Any = None, classes: Any = None
) -> ErrorAmbiguity:
    """Split the squared error of an average into its members' error less their spread. More spread is more diverse.

    Parameters
    ----------
    predictions : array-like of shape (n_members, n_rows) or (n_members, n_rows, n_classes)
        Numbers, or class probabilities. For those the error is the Brier score, summed over the classes.
    y : array-like of shape (n_rows,)
        The target, read by position.
    weights : array-like of shape (n_members,), optional
        Scaled to sum to 1. Equal by default.
    sample_weight : array-like of shape (n_rows,), optional
        Weights for the means over rows.
    classes : array-like of shape (n_classes,), optional
        The label of each column of probabilities. By default, the sorted labels of `y`.
    """
    predictions, perfect = read_outputs(predictions, y, classes)
    weights = read_shares(weights, len(predictions))
    shares = read_shares(sample_weight, len(perfect), "sample_weight", "rows")
    # Measured from one member, the average keeps its digits however far from zero the target lies.
    origin = predictions[weights.argmax()].astype(np.float64)
    average = sum(weight * (own - origin) for weight, own in zip(weights, predictions, strict=True))
    member_errors, row_member_errors = _mean_squares(predictions, perfect, 0, weights, shares)
    member_ambiguities, row_ambiguities = _mean_squares(predictions, origin, average, weights, shares)
    row_errors = _squares(origin - perfect + average)
    return ErrorAmbiguity(
        error=float(shares @ row_errors),
        member_error=float(weights @ member_errors),
        ambiguity=float(weights @ member_ambiguities),
        member_errors=member_errors,
        member_ambiguities=member_ambiguities,
        weights=weights,
        row_errors=row_errors,
        row_member_errors=row_member_errors,
        row_ambiguities=row_ambiguities,
    )


def _squares(distances: np.ndarray) -> np.ndarray:
    return np.einsum("ro,ro->r", distances, distances)


def _mean_squares(
    predictions: np.ndarray, origin: np.ndarray, offset: Any, weights: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean squared distance from `origin + offset`, by member and by row."""
    by_member, by_row = np.empty(len(weights)), np.zeros(len(shares))
    for member, own in enumerate(predictions):
        squares = _squares(own - origin - offset)
        by_member[member] = shares @ squares
        by_row += weights[member] * squares
    return by_member, by_row
