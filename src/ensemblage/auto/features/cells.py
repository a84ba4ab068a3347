"""The totals of the target in cells of rows, from which features take means."""

from typing import NamedTuple

import numpy as np

from ensemblage.auto.lesson import INNER_FOLDS, Lesson


class Totals(NamedTuple):
    """The last axis has the rows' weight, and then the weighted sum of each response."""

    by_fold: np.ndarray  # By cell and inner fold.

    @classmethod
    def of(cls, lesson: Lesson, cells: np.ndarray, n_cells: int) -> "Totals":
        slots, weights = cells * INNER_FOLDS + lesson.inner_folds, lesson.row_weights
        sums = [np.bincount(slots, own, n_cells * INNER_FOLDS) for own in (weights, *(lesson.responses.T * weights))]
        return cls(np.stack(sums, axis=1).reshape(n_cells, INNER_FOLDS, -1))

    @property
    def whole(self) -> np.ndarray:
        """By cell."""
        return np.einsum("cfr->cr", self.by_fold)

    @property
    def without_fold(self) -> np.ndarray:
        """By cell and the inner fold that is left out."""
        return self.whole[:, None] - self.by_fold


def shrunk_means(totals: np.ndarray, prior: float) -> np.ndarray:
    """As if each cell also had `prior` rows of the overall mean, which is 0."""
    return totals[..., 1:] / (totals[..., :1] + prior)
