"""One number for the diversity of a whole ensemble of classifiers (Kuncheva and Whitaker 2003).

As in `pairwise`, members are compared by right and wrong if there is a `y`, and otherwise by label.
"""

import math
from typing import Any

import numpy as np

from ensemblage.diversity.counting import count_by_member, count_by_row
from ensemblage.diversity.labels import read_votes
from ensemblage.diversity.pairs import pairwise, ratio


def mean_pairwise(labels: Any, measure: str, y: Any = None) -> float:
    """The mean of `pairwise` over the pairs of different members for which it is not NaN.

    Higher is more diverse for "disagreement", and lower for the others.
    """
    matrix = pairwise(labels, measure, y)
    pairs = matrix[np.triu_indices(len(matrix), 1)]
    return float(ratio(np.nansum(pairs), np.count_nonzero(~np.isnan(pairs))))


def entropy(labels: Any, y: Any = None) -> float:
    """The mean size of a row's minority: 0 if all agree, and 1 if each row splits evenly. Higher is more diverse.

    More than two classes need `y`.
    """
    outcomes, n_outcomes = read_votes(labels, y).outcomes()
    if n_outcomes > 2:
        raise ValueError(f"entropy needs y for {n_outcomes} classes, to compare members by right and wrong.")
    minorities = len(outcomes) - count_by_row(outcomes, n_outcomes).most
    return float(ratio(minorities.mean(), len(outcomes) // 2))


def kohavi_wolpert_variance(labels: Any, y: Any = None) -> float:
    """Half the chance that two members, drawn with replacement, differ on a row. Higher is more diverse.

    It is at most 1/4 with `y` or two classes.
    """
    outcomes, n_outcomes = read_votes(labels, y).outcomes()
    return _count_differing(outcomes, n_outcomes) / (2 * len(outcomes) * outcomes.size)


def interrater_kappa(labels: Any, y: Any = None) -> float:
    """Fleiss' kappa: 1 if all members agree, and 0 if they agree as by chance. Lower is more diverse."""
    outcomes, n_outcomes = read_votes(labels, y).outcomes()
    totals = count_by_member(outcomes, n_outcomes).sum(axis=0).tolist()  # Python's integers cannot overflow.
    by_chance = (len(outcomes) - 1) * (outcomes.size**2 - sum(total**2 for total in totals))
    return 1 - _count_differing(outcomes, n_outcomes) * outcomes.size / by_chance if by_chance else math.nan


def _count_differing(outcomes: np.ndarray, n_outcomes: int) -> int:
    """Ordered pairs of members that differ, added over the rows."""
    return len(outcomes) * outcomes.size - int(count_by_row(outcomes, n_outcomes).squares.sum())
