"""The members that may be tried, and which to try next."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ensemblage.auto.learners.kernel import EVERY_ROW
from ensemblage.auto.learners.trees import PATIENCE
from ensemblage.auto.lesson import MOST_RESPONSES, Lesson

_RATES = 0.03, 0.3
_DISTANCE = 150  # See `Portfolio`.
_FEATURE_ROUNDS = 1_200  # New columns take as long to make as these rounds of a single leaf.
_USUAL_ROUNDS = 1_200  # More make a model large and slow, and hardly better.
# Among many near-copies, the one that scores best is only the luckiest. So a member has few, and on few rows none.
_ROWS_PER_VARIATION, _MOST_VARIATIONS = 1_200, 3
_VARIED = "booster", "network"  # The others would come out nearly the same again.
_LONG, _WIDE = 30_000, 100


class Recipe(NamedTuple):
    name: str
    family: str  # Its members tend to help, or not, together.
    promise: float  # Before anything is known of this table but its shape.
    learner: str
    features: tuple[str, ...]
    settings: dict[str, Any]


def _boosters(lesson: Lesson) -> Iterator[Recipe]:
    growth = float(np.clip(math.sqrt(len(lesson) / _LONG), 1, 4))

    def booster(name: str, family: str, promise: float, *features: str, leaves: int, **settings: Any) -> Recipe:
        return Recipe(
            name, family, promise, "booster", features, {"leaves": min(round(leaves * growth), 255), **settings}
        )

    derived: dict[str, Any]
    is_short, derived = len(lesson) < _LONG / 5, {"leaves": 24, "leaf_rows": 5, "columns": 0.3, "l2": 2.0}
    yield booster("boosting", "trees", 9, leaves=31)
    yield booster(
        "deep boosting", "trees", 0.3 if is_short else growth / 2, leaves=127, leaf_rows=5, columns=0.3, subsample=0.8
    )
    yield booster(
        "boosting on category means",
        "trees",
        0.8,
        "ordering",
        leaves=32,
        depth=6 if growth == 1 else None,
        leaf_rows=2,
        columns=0.25,
        l2=3.0,
    )
    yield booster(
        "shallow boosting",
        "trees",
        1.1 if is_short else 0.3,
        "ordering",
        leaves=8,
        leaf_rows=3,
        columns=0.3,
        subsample=0.7,
    )
    yield booster(
        "coarse boosting",
        "trees",
        0.5 if is_short else 0.1,
        "ordering",
        leaves=16,
        leaf_rows=5,
        columns=0.15,
        subsample=0.7,
        bins=24,
    )
    if lesson.n_classes > MOST_RESPONSES:
        yield booster("boosting on pairs", "pairs", 0.4, "pairs", **derived)
        return
    yield booster("boosting on pairs", "pairs", 1.2, "pairs", subsample=0.8, **derived)
    yield booster("boosting on crossed means", "crosses", 1.4 if lesson.levels.any() else 0.6, "crosses", **derived)
    if len(lesson) < 10 * _LONG:
        yield booster("boosting on neighbours", "neighbours", 1.3 / growth, "neighbours", **derived)
        yield booster(
            "boosting on neighbours and pairs", "neighbours", 0.35, "neighbours", "pairs", "ordering", **derived
        )


def _others(lesson: Lesson) -> Iterator[Recipe]:
    n_rows, n_columns = lesson.matrix.shape
    # Many classes or many columns make boosting dear, and with no categories they are mostly measurements of one kind.
    is_smooth = not lesson.levels.any() and (lesson.n_classes > MOST_RESPONSES or n_columns > _WIDE)
    short = 1.0 if n_rows <= EVERY_ROW else 0.35 if n_rows <= 3 * _LONG else 0.1
    leaf_rows = math.ceil(n_rows / (20_000 if lesson.n_classes else 2_500))  # It bounds a forest's size.
    columns = min(0.5, 2 / math.sqrt(n_columns))
    forest = {"random_splits": True, "columns": columns, "leaf_rows": leaf_rows}
    yield Recipe("extra trees", "forests", 1.5 * short, "forest", ("ordering",), forest)
    yield Recipe(
        "random forest",
        "forests",
        0.4 * short,
        "forest",
        ("ordering",),
        {"columns": columns / 1.5, "leaf_rows": 2 * leaf_rows},
    )
    yield Recipe("Laplace kernel", "kernels", short, "kernel", ("rank",), {"is_pointed": True})
    yield Recipe("Gaussian kernel", "kernels", 4 * short if is_smooth else 0.4 * short, "kernel", ("range",), {})
    form, width = "range" if n_columns > _WIDE else "standard", 256 if is_smooth else 128
    yield Recipe("neural network", "networks", 2 if is_smooth else 0.45, "network", (form,), {"width": width})
    yield Recipe(
        "neural network on ramps", "networks", 0.3 if is_smooth else 0.5 + 0.4 * short, "network", ("ramps",), {}
    )
    yield Recipe("linear", "linear", 0.7 * short, "linear", ("standard",), {})


def _round_seconds(lesson: Lesson) -> float:
    """A guess at one round of boosting on one core, over the root of its leaves."""
    n_rows, n_columns = lesson.matrix.shape
    n_trees = lesson.n_classes if lesson.n_classes > 2 else 1
    return n_trees * (5e-5 + (lesson.matrix.size + 2_000 * min(n_columns, n_rows)) * 3e-10)


def fit_seconds(lesson: Lesson) -> float:
    """A guess at an ordinary booster's fit on one core."""
    return _round_seconds(lesson) * _DISTANCE / 0.1


def _stem(name: str) -> str:
    return name.partition(" #")[0]


class Portfolio:
    """Boosters are paced by a rule of thumb. The distance that one must go, in rounds times its learning rate, falls
    with the root of its leaves, and the time for a round rises with it. Both are kept here as for a single leaf.
    """

    def __init__(self, lesson: Lesson, n_scored: int, absolute: bool) -> None:
        self._waiting = [*_boosters(lesson), *_others(lesson)]
        self._tried, self._finished = dict[str, Recipe](), Counter[str]()
        self._rng, self._absolute, self._round_seconds = lesson.rng(), absolute, _round_seconds(lesson)
        self._distances: list[float] = []
        self._most_variations = min(n_scored // _ROWS_PER_VARIATION, _MOST_VARIATIONS)

    @property
    def is_explored(self) -> bool:
        return all(self._finished[recipe.family] for recipe in self._waiting)

    def note(self, name: str, settings: Mapping[str, Any] | None, seconds: float | None, was_hurried: bool) -> None:
        """A member is done with. `settings` are what its tuning found, and `seconds` what that took, if they matter."""
        recipe = self._tried[name]
        self._finished[recipe.family] += 1
        if not settings or recipe.learner != "booster":
            return
        root, distance = math.sqrt(settings["leaves"]), settings["rounds"] * settings["rate"]
        if not was_hurried or distance * root > np.median(self._distances or [_DISTANCE]):
            self._distances.append(distance * root)
        if seconds and recipe.family == "trees" and not was_hurried:
            self._round_seconds = seconds / root / ((distance + PATIENCE) / settings["rate"])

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

    def _rate(self, recipe: Recipe, seconds: float) -> float:
        """The least that lets a booster converge in about this time."""
        distance, root = float(np.median(self._distances or [_DISTANCE])), math.sqrt(recipe.settings["leaves"])
        in_time = (
            (distance + PATIENCE * root) * self._round_seconds * (1 if recipe.family == "trees" else 1.5) / seconds
        )
        return round(float(np.clip(max(in_time, distance / root / _USUAL_ROUNDS), *_RATES)), 3)

    def _least_seconds(self, recipe: Recipe) -> float:
        if recipe.learner != "booster":
            return 0
        rounds = np.median(self._distances or [_DISTANCE]) / _RATES[1] + (recipe.family != "trees") * _FEATURE_ROUNDS
        return float(rounds * self._round_seconds)

    def next(self, weights: Mapping[str, float], aim: float, most: float) -> Recipe | None:
        """`weights` are those of the ensemble so far. Tuning should take about `aim` seconds, and has `most`."""
        helped = Counter[str]()
        for name, weight in weights.items():
            helped[self._tried[name].family] += weight  # type: ignore[assignment]

        def promise(recipe: Recipe) -> float:
            return recipe.promise * (0.4 + 3 * helped[recipe.family] if self._finished[recipe.family] else 1)

        if self._tried:
            self._waiting = [recipe for recipe in self._waiting if self._least_seconds(recipe) <= most]
        recipe = max(self._waiting, key=promise, default=None)
        if recipe and (promise(recipe) >= 0.13 or not self._finished[recipe.family]):
            self._waiting.remove(recipe)
        elif not (recipe := self._variation(weights)) or self._least_seconds(recipe) > most:
            return None
        self._tried[recipe.name] = recipe
        if recipe.learner != "booster":
            return recipe
        rate = self._rate(recipe, aim)
        return recipe._replace(settings=recipe.settings | {"rate": rate, "absolute": self._absolute})
