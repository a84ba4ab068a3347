"""A mean of members is less sure than it should be. One power mends that, and changes no predicted class."""

from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

POWERS = (0.5, 2.0)  # Rows that are all answered rightly would ask for a power without end.


def best_power(logs: np.ndarray, target: np.ndarray, weights: np.ndarray | None, bounds: tuple[float, float]) -> float:
    """The factor on these log-probabilities that gives the least log loss, which is convex in it."""
    logs = logs - logs[np.arange(len(target)), target, None]

    @cache
    def slope(power: float) -> float:
        return np.average(np.einsum("ij,ij->i", softmax(power * logs, axis=1), logs), weights=weights)

    least, most = bounds
    return least if slope(least) >= 0 else most if slope(most) <= 0 else brentq(slope, least, most, xtol=1e-14)
