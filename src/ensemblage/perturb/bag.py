"""What one member is fitted on, and the protocol of the things that change it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from ensemblage.engine.sampling import MAX_DRAWS


class Bag(NamedTuple):
    """One member's view of the training data, in which rows of weight zero do not occur. Never write to its arrays.

    counts : by row, how often the member gets it.
    columns : the positions of the member's columns.
    y : by row, the target (by row and output if there are several), or the label as an index into `classes`.
    parameters : what to pass to the member's `set_params`.
    weights : by row, the weight of each copy; None if they are equal.
    barred : by row, whether it must not judge the member out of bag even if it is not drawn; None if none is.
    groups : by row, its group, numbered from 0 in order of appearance; or None.
    classes : the labels, the heaviest first; None for a regressor.
    """

    counts: np.ndarray
    columns: np.ndarray
    y: np.ndarray
    parameters: Mapping[str, Any]
    weights: np.ndarray | None = None
    barred: np.ndarray | None = None
    groups: np.ndarray | None = None
    classes: np.ndarray | None = None

    def replace(self, **changes: Any) -> "Bag":
        """A copy with other values in some fields."""
        return self._replace(**changes)

    def seen(self) -> np.ndarray:
        """By row, whether the member knows too much of it to be judged by it."""
        seen = self.counts > 0
        if self.groups is not None:
            seen = (np.bincount(self.groups, seen) > 0)[self.groups]
        return seen if self.barred is None else seen | self.barred


class Perturbation(Protocol):
    def perturb(self, bag: Bag, rng: np.random.Generator) -> Bag:
        """A changed copy of `bag`. It must depend on the arguments alone, and not on earlier calls."""


def checked(bag: Any, whole: Bag, source: Perturbation) -> Bag:
    """What `source` made of the `whole` bag, in the types that unchecked kernels rely on."""

    def require(condition: Any, what: str) -> None:
        if not condition:
            raise ValueError(f"The perturbation {source!r} must return {what}.")

    def is_whole(array: np.ndarray, limit: int) -> bool:
        return array.dtype.kind in "biuf" and bool(((array >= 0) & (array < limit) & (array % 1 == 0)).all())

    require(isinstance(bag, Bag), "a Bag")
    counts, columns, y, by_row = np.asarray(bag.counts), np.asarray(bag.columns), np.asarray(bag.y), whole.counts.shape
    require(counts.shape == by_row and is_whole(counts, MAX_DRAWS), "a whole, non-negative count for each row")
    require(columns.ndim == 1 and columns.dtype.kind in "iu" and columns.size, "one or more positions in columns")
    require(is_whole(columns, len(whole.columns)), f"columns from 0 to {len(whole.columns) - 1}")
    require(y.shape == whole.y.shape and y.dtype.kind in "biuf" and np.isfinite(y).all(), "a finite y for each row")
    require(whole.classes is None or is_whole(y, len(whole.classes)), "indices into classes as y")
    require(isinstance(bag.parameters, Mapping), "a dict of parameters")
    barred = None if bag.barred is None else np.asarray(bag.barred, bool)
    require(barred is None or barred.shape == by_row, "None, or a boolean for each row, as barred")
    weights = None if bag.weights is None else np.asarray(bag.weights, np.float64)
    if weights is not None:
        require(weights.shape == by_row and 0 <= weights.min() <= weights.max() < 1e200, "a finite weight for each row")
        counts = counts * (weights > 0)
    require(counts.any(), "at least one row")
    arrays = counts.astype(np.float64), columns.astype(np.intp), y.astype(whole.y.dtype)
    return Bag(*arrays, bag.parameters, weights, barred, whole.groups, whole.classes)
