"""Members that are fitted side by side, each on its own bag: what is asked of them, and what they offer."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.base.members import Fitted
from ensemblage.base.training import Training
from ensemblage.engine.native.memory import frozen
from ensemblage.engine.sampling import Sampler
from ensemblage.perturb import Bag


class Plan(NamedTuple):
    """Members to fit. It can be pickled, so that each worker draws its own bags."""

    estimator: Any
    X: Any
    training: Training
    seeds: np.ndarray
    draw: Callable[[int], tuple[Bag, Any]]  # From an index into `seeds` to a bag, and a note that the caller gets back.
    only_rows_differ: bool = False
    fit_params: Mapping[str, Any] | None = None
    n_jobs: int | None = None
    verbose: int = 0


class Identity(NamedTuple):
    """What sets a member apart."""

    seed: int
    columns: np.ndarray | None  # None for all, in their order.
    parameters: dict[str, Any]

    @classmethod
    def of(cls, seed: int, bag: Bag, n_columns: int) -> Self:
        has_all = len(bag.columns) == n_columns and (bag.columns == np.arange(n_columns)).all()
        return cls(int(seed), None if has_all else bag.columns, dict(bag.parameters))


@dataclass(eq=False)
class Members(Fitted):
    """Fitted members, of which `estimator` is the unfitted pattern."""

    estimator: Any
    classes: Classes | None
    n_outputs: int
    identities: list[Identity]

    @classmethod
    @abstractmethod
    def fit(cls, plan: Plan, earlier: Any = None) -> tuple[Self, list[Any]]:
        """The `earlier` members followed by the plan's, and the notes on the new ones' bags."""

    @abstractmethod
    def sums(self, table: Any, n_jobs: int | None, skip: np.ndarray | None = None, params: Any = None) -> np.ndarray:
        """Predictions or probabilities, added over the members. `skip` and the result are as in `Predictor.sums`."""

    @abstractmethod
    def log_odds(self, table: Any, n_jobs: int | None) -> np.ndarray:
        """Of members for the classes 0 and 1, by member and row. They are infinite where a member is certain."""


def whole_bag(training: Training, n_columns: int) -> Bag:
    """Every row once, and every column."""
    y, weights, groups, classes = training.y, training.weights, training.groups, training.classes
    if weights is not None:
        # A mean of 1 leaves a member's penalty, such as `C`, as strong as it is in a plain fit.
        weights = None if weights.min() == weights.max() else frozen(weights / weights.mean())
    return Bag(
        counts=frozen(np.ones(len(y))),
        columns=frozen(np.arange(n_columns)),
        y=frozen(y).reshape(y.shape if y.shape[1] > 1 else -1),
        parameters={},
        weights=weights,
        groups=None if groups is None else frozen(groups),
        classes=None if classes is None else classes.decode(np.arange(classes.count)),
    )


def row_weights(bag: Bag) -> np.ndarray:
    return bag.counts if bag.weights is None else bag.counts * bag.weights


def without_weights(bag: Bag, rng: np.random.Generator) -> Bag:
    """For a member that takes no weights: as many rows, drawn from the bag by them."""
    if bag.weights is None:
        return bag
    rows, counts = np.flatnonzero(bag.counts), np.zeros(len(bag.counts))
    sampler = Sampler(len(rows), int(bag.counts.sum()), row_weights(bag)[rows], None)
    counts[rows] = sampler.counts(rng.integers(2**63, size=1))[0]
    return bag.replace(counts=counts, weights=None)
