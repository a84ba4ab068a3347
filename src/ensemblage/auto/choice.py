"""From the members' out-of-fold predictions to the ensemble: greedy weights, and for classes a power."""

from typing import NamedTuple

import numpy as np

from ensemblage.combine.calibration import POWERS, best_power
from ensemblage.pool.combiners import Blend, Limits, learn
from ensemblage.pool.evidence import Evidence
from ensemblage.pool.metrics import METRICS

LEAST_CHANCE = 1e-7  # No class is ever ruled out, not even one that no member has seen.
_PRICE = 2.0  # What a power must gain in log-likelihood, over all rows, to be more than luck.


def calibrated(chances: np.ndarray, power: float) -> np.ndarray:
    raised = np.maximum(chances, LEAST_CHANCE) ** power
    return raised / raised.sum(axis=1, keepdims=True)


class Choice(NamedTuple):
    blend: Blend
    power: float | None  # None for numbers.

    def __call__(self, predictions: np.ndarray) -> np.ndarray:
        mean = self.blend(predictions)
        return mean if self.power is None else calibrated(mean, self.power)


def choose(limits: Limits, evidence: Evidence) -> Choice:
    blend = learn("greedy", limits, evidence)
    if not evidence.metric.for_classes:
        return Choice(blend, None)
    mean, target, shares = blend(evidence.predictions), evidence.target, evidence.weights / evidence.weights.sum()
    power = round(best_power(np.log(np.maximum(mean, LEAST_CHANCE)), target, shares, POWERS), 3)
    before, after = (METRICS["log_loss"].measure(calibrated(mean, own), target, shares).value for own in (1, power))
    return Choice(blend, power if (before - after) * len(target) > _PRICE else 1.0)
