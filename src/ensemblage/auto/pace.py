"""The learning rate at which a booster converges in the time that it has.

By a rule of thumb, the distance that it must go, in rounds times its rate, falls with the root of its leaves, and the
time for a round rises with that root. Both are kept here as for a single leaf, and learned from the boosters so far.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ensemblage.auto.learners.trees import PATIENCE
from ensemblage.auto.lesson import Lesson
from ensemblage.auto.recipes import PLAIN, Recipe

RATES = 0.03, 0.3
_USUAL_DISTANCE, _USUAL_RATE = 150, 0.1
_MOST_ROUNDS = 1_200  # More make a model large and slow, and hardly better.
_FEATURE_ROUNDS, _FEATURE_DRAG = 1_200, 1.5  # New columns take as long as these rounds, and slow each round as much.


class Pace:
    def __init__(self, lesson: Lesson) -> None:
        n_rows, n_columns = lesson.matrix.shape
        n_trees, cells = lesson.n_classes if lesson.n_classes > 2 else 1, lesson.matrix.size
        self._round_seconds = n_trees * (5e-5 + (cells + 2_000 * min(n_columns, n_rows)) * 3e-10)  # On one core.
        self._distances: list[float] = []

    @property
    def _distance(self) -> float:
        return float(np.median(self._distances or [_USUAL_DISTANCE]))

    def fit_seconds(self) -> float:
        """For an ordinary booster."""
        return self._round_seconds * self._distance / _USUAL_RATE

    def note(self, recipe: Recipe, settings: Mapping[str, Any], seconds: float | None, was_hurried: bool) -> None:
        """`settings` are what a booster's tuning found, and `seconds` what that took, if they are to be heeded."""
        root, distance = math.sqrt(settings["leaves"]), settings["rounds"] * settings["rate"]
        if not was_hurried or distance * root > self._distance:
            self._distances.append(distance * root)
        if seconds and recipe.family == PLAIN and not was_hurried:
            self._round_seconds = seconds / root / ((distance + PATIENCE) / settings["rate"])

    def least_seconds(self, recipe: Recipe) -> float:
        return (self._distance / RATES[1] + (recipe.family != PLAIN) * _FEATURE_ROUNDS) * self._round_seconds

    def rate(self, recipe: Recipe, seconds: float) -> float:
        root, drag = math.sqrt(recipe.settings["leaves"]), 1 if recipe.family == PLAIN else _FEATURE_DRAG
        in_time = (self._distance + PATIENCE * root) * self._round_seconds * drag / seconds
        return round(float(np.clip(max(in_time, self._distance / root / _MOST_ROUNDS), *RATES)), 3)
