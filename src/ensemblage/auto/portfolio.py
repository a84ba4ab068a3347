"""Which member to try next: by the table's shape at first, and then by what has helped."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from ensemblage.auto.lesson import Lesson
from ensemblage.auto.pace import Pace
from ensemblage.auto.recipes import Recipe, recipes_for

_LEAST_PROMISE = 0.13
# Among many near-copies, the one that scores best is only the luckiest. So a member has few, and on few rows none.
_ROWS_PER_VARIATION, _MOST_VARIATIONS = 1_200, 3
_VARIED = "booster", "network"  # The others would come out nearly the same again.


def _stem(name: str) -> str:
    return name.partition(" #")[0]


class Portfolio:
    def __init__(self, lesson: Lesson, n_scored: int, absolute: bool) -> None:
        """Boosters lower the `absolute` error, or else the usual loss."""
        self._waiting, self._pace, self._rng, self._absolute = recipes_for(lesson), Pace(lesson), lesson.rng(), absolute
        self._tried, self._finished = dict[str, Recipe](), Counter[str]()
        self._most_variations = min(n_scored // _ROWS_PER_VARIATION, _MOST_VARIATIONS)

    @property
    def is_explored(self) -> bool:
        return all(self._finished[recipe.family] for recipe in self._waiting)

    def note(self, name: str, settings: Mapping[str, Any] | None, seconds: float | None, was_hurried: bool) -> None:
        """A member is done with, and has `settings` unless it failed. See `Pace.note`."""
        recipe = self._tried[name]
        self._finished[recipe.family] += 1
        if settings and recipe.learner == "booster":
            self._pace.note(recipe, settings, seconds, was_hurried)

    def _variation(self, weights: Mapping[str, float]) -> Recipe | None:
        """A member that helps, with another seed and, for a booster, other settings."""
        counts = Counter(map(_stem, self._tried))
        helpful = {
            name: weight
            for name, weight in weights.items()
            if weight and self._tried[name].learner in _VARIED and counts[_stem(name)] <= self._most_variations
        }
        if not helpful:
            return None
        shares = np.array([*helpful.values()])
        recipe = self._tried[[*helpful][self._rng.choice(len(shares), p=shares / shares.sum())]]
        settings, stem = dict(recipe.settings), _stem(recipe.name)
        if recipe.learner == "booster":
            leaves, rows, columns, l2 = (2 ** self._rng.uniform(-1.3, 1.3, 4)).tolist()
            settings |= {
                "leaves": int(np.clip(settings["leaves"] * leaves, 3, 255)),
                "leaf_rows": math.ceil(settings.get("leaf_rows", 10) * rows),
                "columns": round(min(settings.get("columns", 0.5) * columns, 1.0), 2) or 0.01,
                "l2": round(settings.get("l2", 1) * l2, 2),
            }
        return recipe._replace(name=f"{stem} #{counts[stem] + 1}", settings=settings)

    def _fits_in(self, recipe: Recipe, seconds: float) -> bool:
        """Other learners size themselves to their time. The first member is tried whatever it takes."""
        return recipe.learner != "booster" or not self._tried or self._pace.least_seconds(recipe) <= seconds

    def next(self, weights: Mapping[str, float], aim: float, most: float) -> Recipe | None:
        """`weights` are those of the ensemble so far. Tuning should take about `aim` seconds, and has `most`."""
        helped = defaultdict[str, float](float)
        for name, weight in weights.items():
            helped[self._tried[name].family] += weight

        def promise(recipe: Recipe) -> float:
            return recipe.promise * (0.4 + 3 * helped[recipe.family] if self._finished[recipe.family] else 1)

        self._waiting = [recipe for recipe in self._waiting if self._fits_in(recipe, most)]
        recipe = max(self._waiting, key=promise, default=None)
        if recipe and (promise(recipe) >= _LEAST_PROMISE or not self._finished[recipe.family]):
            self._waiting.remove(recipe)
        elif not (recipe := self._variation(weights)) or not self._fits_in(recipe, most):
            return None
        self._tried[recipe.name] = recipe
        if recipe.learner != "booster":
            return recipe
        rate = self._pace.rate(recipe, aim)
        return recipe._replace(settings=recipe.settings | {"rate": rate, "absolute": self._absolute})
