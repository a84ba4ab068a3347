"""Which columns matter, old or new, as a small and quick booster sees it."""

import numpy as np
from scipy import sparse

from ensemblage.auto.lesson import Lesson
from ensemblage.boosting import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from ensemblage.columns import Matrix

SAMPLE = 20_000
_TREES = 50


def beside(matrix: Matrix, added: np.ndarray) -> Matrix:
    if isinstance(matrix, np.ndarray):
        return np.concatenate([matrix, added], axis=1)
    return sparse.hstack([matrix, sparse.csr_array(added)], format="csr")


def relevance(lesson: Lesson) -> np.ndarray:
    """Each column's share of the gain."""
    lesson, width = lesson.sample(SAMPLE), lesson.n_classes if lesson.n_classes > 2 else 1
    booster = (HistGradientBoostingClassifier if lesson.n_classes else HistGradientBoostingRegressor)(
        max_iter=max(_TREES // width, 2),
        learning_rate=0.2,
        max_leaf_nodes=16,
        max_features=0.5,
        early_stopping=False,
        random_state=lesson.seed,
        n_jobs=1,
    )
    y = lesson.y if lesson.n_classes else lesson.targets[:, 0]
    return booster.fit(lesson.table, y, lesson.weights).feature_importances_.round(9)


def leading(shares: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` of those that have any, greatest first."""
    return np.argsort(-shares, kind="stable")[: min(count, np.count_nonzero(shares))]


def most_useful(lesson: Lesson, candidates: list[np.ndarray], count: int) -> np.ndarray:
    """Each candidate is a few new columns, of the same number, and is judged beside the lesson's own."""
    shares = relevance(lesson.with_matrix(beside(lesson.matrix, np.hstack(candidates))))[lesson.matrix.shape[1] :]
    return leading(shares.reshape(len(candidates), -1).sum(axis=1), count)
