"""How alike each two classifiers are."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ensemblage.diversity.counting import Counts, count_pairs
from ensemblage.diversity.labels import Votes, read_votes


def pairwise(labels: Any, measure: str, y: Any = None) -> np.ndarray:
    """A symmetric matrix of one measure, by pair of members. 0/0 is NaN.

    Parameters
    ----------
    labels : array-like of shape (n_members, n_rows)
        Predicted labels, of any type.
    measure : str
        "disagreement": the share of rows on which the two differ. Higher is more diverse.
        "correlation": Pearson's, from -1 to 1. Lower is more diverse.
        "q": Yule's Q, from -1 to 1. Lower is more diverse.
        "kappa": Cohen's; 1 for twins, 0 for agreement by chance. Lower is more diverse.
        "double_fault": the share of rows on which both are wrong. Lower is more diverse.
    y : array-like of shape (n_rows,), optional
        True labels, read by position. With them, members are compared by right and wrong, and without them by label.
        "double_fault" needs them, as do "correlation" and "q" for more than two classes.
    """
    if measure not in tuple(_MEASURES):
        raise ValueError(f"measure must be one of {', '.join(map(repr, _MEASURES))}. Got {measure!r} instead.")
    votes = read_votes(labels, y)
    if measure not in _defined(votes):
        classes = "" if measure == "double_fault" else f" for {len(votes.classes)} classes"
        raise ValueError(f"The measure {measure!r} needs y{classes}, to compare members by right and wrong.")
    return _MEASURES[measure](count_pairs(votes))


def all_pairwise(labels: Any, y: Any = None) -> dict[str, np.ndarray]:
    """By name, each matrix of `pairwise` that these arguments define, for the price of one.

    Higher is more diverse for "disagreement", and lower for the others.
    """
    votes = read_votes(labels, y)
    counts = count_pairs(votes)
    return {name: _MEASURES[name](counts) for name in _defined(votes)}


def _defined(votes: Votes) -> list[str]:
    if votes.truth is not None:
        return list(_MEASURES)
    return ["disagreement", "correlation", "q", "kappa"] if len(votes.classes) <= 2 else ["disagreement", "kappa"]


def ratio(above: Any, below: Any) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.divide(above, below)


def _two_by_two(counts: Counts) -> tuple[np.ndarray, ...]:
    """The rows with outcome 1 for both members, for the first only, for the second only, and for neither."""
    first, second = counts.totals[:, 1, None], counts.totals[:, 1]
    both = (first + second + counts.agreements - counts.n_rows) // 2
    return both, first - both, second - both, counts.agreements - both


def _disagreement(counts: Counts) -> np.ndarray:
    return (counts.n_rows - counts.agreements) / counts.n_rows


def _correlation(counts: Counts) -> np.ndarray:
    a, b, c, d = _two_by_two(counts)
    spreads = counts.totals.prod(axis=1).astype(np.float64)
    return ratio(a * d - b * c, np.sqrt(np.outer(spreads, spreads)))


def _q(counts: Counts) -> np.ndarray:
    a, b, c, d = _two_by_two(counts)
    return ratio(a * d - b * c, a * d + b * c)


def _kappa(counts: Counts) -> np.ndarray:
    by_chance = counts.totals @ counts.totals.T
    return ratio(counts.n_rows * counts.agreements - by_chance, counts.n_rows**2 - by_chance)


def _double_fault(counts: Counts) -> np.ndarray:
    return _two_by_two(counts)[3] / counts.n_rows


_MEASURES: dict[str, Callable[[Counts], np.ndarray]] = {
    "disagreement": _disagreement,
    "correlation": _correlation,
    "q": _q,
    "kappa": _kappa,
    "double_fault": _double_fault,
}
