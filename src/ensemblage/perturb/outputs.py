"""Give each member other targets (Breiman 2000).

Both read only the targets of the rows in the bag, so nothing of an out-of-bag row reaches the member.
"""

from dataclasses import dataclass

import numpy as np

from ensemblage.perturb.bag import Bag
from ensemblage.perturb.settings import Settings, is_positive


def _chance_to_differ(labels: np.ndarray) -> float:
    return float(1 - np.square(np.bincount(labels) / len(labels)).sum())


@dataclass(frozen=True, repr=False)
class FlipLabels(Settings):
    """Let some rows trade labels at random, so that each class keeps its number of rows.

    rate : the share of the bag's rows that end with another label, on average.
    """

    rate: float = 0.1

    def __post_init__(self) -> None:
        self._require("rate", is_positive(self.rate) and self.rate < 1, "a float in (0, 1)")

    def perturb(self, bag: Bag, rng: np.random.Generator) -> Bag:
        if bag.classes is None:
            raise ValueError(f"{self!r} needs classes. For a regressor, use SmearTargets.")
        rows = np.flatnonzero(bag.counts)
        reach = _chance_to_differ(bag.y[rows])  # What shuffling every label would change.
        if self.rate > reach and self.rate > (most := _chance_to_differ(bag.y)):
            raise ValueError(f"{self!r} would leave nothing to learn: for these classes, keep rate below {most:.3g}.")
        traders, y = rows[rng.random(len(rows)) * reach < self.rate], bag.y.copy()
        y[traders] = rng.permutation(y[traders])
        return bag.replace(y=y)


@dataclass(frozen=True, repr=False)
class SmearTargets(Settings):
    """Add normal noise to the targets.

    scale : the noise's standard deviation, as a multiple of that of the targets in the bag.
    """

    scale: float = 0.5

    def __post_init__(self) -> None:
        self._require("scale", is_positive(self.scale), "a positive number")

    def perturb(self, bag: Bag, rng: np.random.Generator) -> Bag:
        if bag.classes is not None:
            raise ValueError(f"{self!r} needs numbers. For a classifier, use FlipLabels.")
        rows, y = np.flatnonzero(bag.counts), bag.y.copy()
        own = y[rows]
        unit = np.maximum(np.abs(own).max(axis=0), 5e-324)  # Keeps the squares finite.
        with np.errstate(over="ignore"):
            y[rows] = own + rng.standard_normal(own.shape) * self.scale * (own / unit).std(axis=0) * unit
        if not np.isfinite(y).all():
            raise ValueError(f"{self!r} takes y beyond the range of float64.")
        return bag.replace(y=y)
