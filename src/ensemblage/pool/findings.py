"""All that a report tells, as counts and summaries. It holds none of the user's rows, so a model file can keep it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ensemblage import diversity
from ensemblage.pool.comparison import Comparison
from ensemblage.pool.evidence import Evidence
from ensemblage.pool.explanation import Explanation

RESIDUAL_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_BINS, _BIN_ROWS = 15, 30
_MOST_CLASSES = 200  # For a confusion matrix.


class Importance(NamedTuple):
    column: str
    loss: float  # How much worse the score gets when the column is shuffled,
    low: float  # with an interval.
    high: float


class Giveaway(NamedTuple):
    """A column that alone predicts the target almost perfectly. It may have been recorded after the fact."""

    column: str
    explained: float  # The share of a constant answer's squared error that it removes, by value or by rank.


@dataclass(eq=False)
class Findings:
    """The arrays are about the ensemble's predictions for rows that neither it nor its members had seen."""

    comparison: Comparison
    explanation: Explanation
    validation: str  # How rows were held out, in a sentence.
    labels: np.ndarray | None = None
    confusion: np.ndarray | None = None  # The weight of the rows, by true and predicted class.
    kappas: np.ndarray | None = None  # By pair of members, in the explanation's order,
    error_rates: np.ndarray | None = None  # and by member.
    # By bin: the mean probability, and the share of rows that bore it out. With two classes it is that of the second,
    # and otherwise that of the predicted class.
    calibration: np.ndarray | None = None
    residuals: np.ndarray | None = None  # By bin: the mean prediction, and RESIDUAL_QUANTILES of the target less it.
    importances: list[Importance] = field(default_factory=list)  # Of the leading columns, greatest first.
    giveaways: list[Giveaway] = field(default_factory=list)
    n_members: int | None = None  # Of the whole ensemble, if only its first members were studied.
    table_digest: int | None = None  # Of the table that the model was fitted on, if these are its own findings.

    def __repr__(self) -> str:
        return self.comparison.summary


def _bins(values: np.ndarray) -> list[np.ndarray]:
    """The rows of each bin, in rising order. Bins are about equally full, and equal values share one."""
    count = int(np.clip(len(values) // _BIN_ROWS, 1, _BINS))
    bins = np.quantile(values, np.arange(1, count) / count, method="lower").searchsorted(values)
    return [np.flatnonzero(bins == own) for own in np.unique(bins)]


def _of_numbers(rows: Evidence, predictions: np.ndarray) -> dict[str, Any]:
    def summarise(own: np.ndarray) -> list[float]:
        residuals, weights = rows.target[own] - predictions[own], rows.weights[own]
        quantiles = np.quantile(residuals, RESIDUAL_QUANTILES, weights=weights, method="inverted_cdf")
        return [np.average(predictions[own], weights=weights), *quantiles]

    return {"residuals": np.array(list(map(summarise, _bins(predictions))))}


def _of_classes(rows: Evidence, chances: np.ndarray) -> dict[str, Any]:
    count, predicted = chances.shape[1], chances.argmax(axis=1)
    claims = np.column_stack(
        [chances[:, 1], rows.target == 1] if count == 2 else [chances.max(axis=1), rows.target == predicted]
    )
    found = {
        "labels": rows.labels,
        "calibration": np.array([np.average(claims[own], 0, rows.weights[own]) for own in _bins(claims[:, 0])]),
    }
    if count <= _MOST_CLASSES:
        weights = rows.weights / rows.weights.mean()
        found["confusion"] = np.bincount(rows.target * count + predicted, weights, count**2).reshape(count, count)
    return found


def errors_of(rows: Evidence, predictions: np.ndarray) -> dict[str, Any]:
    """The fields of `Findings` that say how the ensemble errs."""
    return (_of_classes if rows.metric.for_classes else _of_numbers)(rows, predictions)


def agreement_of(rows: Evidence, order: Any = slice(None)) -> dict[str, Any]:
    """The fields of `Findings` that say how the members' labels agree. For numbers there are none."""
    if not rows.metric.for_classes:
        return {}
    votes = rows.predictions.argmax(axis=2)[order]
    error_rates = np.average(votes != rows.target, axis=1, weights=rows.weights)
    return {"kappas": diversity.pairwise(votes, "kappa"), "error_rates": error_rates}


def find(
    evidence: Evidence, predictions: np.ndarray, comparison: Comparison, explanation: Explanation, validation: str
) -> Findings:
    """`predictions` are the ensemble's, for the scored rows."""
    rows, order = evidence.scored, [evidence.names.index(row.name) for row in explanation]
    return Findings(comparison, explanation, validation, **errors_of(rows, predictions), **agreement_of(rows, order))
