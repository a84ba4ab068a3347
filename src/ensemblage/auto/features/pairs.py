"""Sums, differences, products and ratios of two columns, each of which a tree could only near by many splits."""

from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from ensemblage.auto.features.choosing import beside, leading, most_useful, relevance
from ensemblage.auto.lesson import Lesson, centre_and_unit, plain
from ensemblage.columns import Matrix, dense_columns

_COLUMNS, _KEPT, _SAMPLE = 8, 16, 8_000
_OPERATIONS = np.add, np.subtract, np.multiply, np.divide
_LEAST, _MOST = 2.0**-7, 2.0**60  # Of a column's values, so that a ratio of two is finite.


@dataclass(frozen=True, eq=False)
class Pairs:
    """A column is measured from its least value, not from zero, so that shifting it changes nothing."""

    columns: np.ndarray
    origins: np.ndarray
    units: np.ndarray
    recipes: np.ndarray  # By new column: two positions in `columns`, and the operation.

    def added(self, matrix: Matrix) -> np.ndarray:
        values = (dense_columns(matrix, self.columns) - self.origins) / self.units + _LEAST
        values = list(plain(np.minimum(np.maximum(values, _LEAST), _MOST)).T.copy())
        return np.array(
            [_OPERATIONS[kind](values[first], values[second]) for first, second, kind in self.recipes.tolist()]
        ).T

    def __call__(self, matrix: Matrix) -> Matrix:
        return beside(matrix, self.added(matrix))


def learn_pairs(lesson: Lesson) -> tuple[Lesson, Pairs | None]:
    if len(columns := leading(relevance(lesson) * (lesson.levels == 0), _COLUMNS)) < 2:
        return lesson, None
    values, sample = dense_columns(lesson.matrix, columns), lesson.sample(_SAMPLE)
    recipes = np.array([(*pair, kind) for pair, kind in product(combinations(range(len(columns)), 2), range(4))])
    every = Pairs(columns, np.fmin.reduce(values), centre_and_unit(values)[1], recipes)
    kept = most_useful(sample, np.hsplit(every.added(sample.matrix), len(recipes)), _KEPT)
    if not kept.size:
        return lesson, None
    pairs = replace(every, recipes=recipes[kept])
    return lesson.with_matrix(pairs(lesson.matrix)), pairs
