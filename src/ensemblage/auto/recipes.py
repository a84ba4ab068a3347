"""The members that may be tried on a table, and how much each promises by the table's shape alone."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ensemblage.auto.features.thin import is_thin
from ensemblage.auto.learners.kernel import EVERY_ROW
from ensemblage.auto.lesson import MOST_RESPONSES, Lesson

FIRST = "boosting"  # It is good on nearly any table, so no ensemble goes without trying it.
PLAIN = "trees"  # The family of the boosters that make no new columns.
_LONG, _WIDE = 30_000, 100


class Recipe(NamedTuple):
    name: str
    family: str  # Its members tend to help, or not, together.
    promise: float
    learner: str
    features: tuple[str, ...]
    settings: dict[str, Any]


def _boosters(lesson: Lesson) -> Iterator[Recipe]:
    growth, is_short = float(np.clip(math.sqrt(len(lesson) / _LONG), 1, 4)), len(lesson) < _LONG / 5

    def booster(name: str, family: str, promise: float, settings: dict[str, Any], *features: str) -> Recipe:
        leaves = min(round(settings["leaves"] * growth), 255)
        return Recipe(name, family, promise, "booster", features, settings | {"leaves": leaves})

    deep = {"leaves": 127, "leaf_rows": 5, "columns": 0.3, "subsample": 0.8}
    even = {"leaves": 32, "depth": 6 if growth == 1 else None, "leaf_rows": 2, "columns": 0.25, "l2": 3.0}
    shallow = {"leaves": 8, "leaf_rows": 3, "columns": 0.3, "subsample": 0.7}
    coarse = {"leaves": 16, "leaf_rows": 5, "columns": 0.15, "subsample": 0.7, "bins": 24}
    yield booster(FIRST, PLAIN, 9, {"leaves": 31})
    yield booster("deep boosting", PLAIN, 0.3 if is_short else growth / 2, deep)
    yield booster(
        "boosting on category means" if lesson.levels.any() else "even boosting", PLAIN, 0.8, even, "ordering"
    )
    yield booster("shallow boosting", PLAIN, 1.1 if is_short else 0.3, shallow, "ordering")
    yield booster("coarse boosting", PLAIN, 0.5 if is_short else 0.1, coarse, "ordering")

    usual, has_means = {"leaves": 24, "leaf_rows": 5, "columns": 0.3, "l2": 2.0}, lesson.n_classes <= MOST_RESPONSES
    yield booster("boosting on pairs", "pairs", 1.2 if has_means else 0.4, usual | {"subsample": 0.8}, "pairs")
    if has_means:
        yield booster("boosting on crossed means", "crosses", 1.4 if lesson.levels.any() else 0.6, usual, "crosses")
    if has_means and len(lesson) < 10 * _LONG:
        yield booster("boosting on neighbours", "neighbours", 1.3 / growth, usual, "neighbours")
        yield booster("boosting on neighbours and pairs", "neighbours", 0.35, usual, "neighbours", "pairs", "ordering")


def _others(lesson: Lesson) -> Iterator[Recipe]:
    n_rows, n_columns = lesson.matrix.shape
    # Many classes or many columns make boosting dear, and with no categories they are mostly measurements of one kind.
    is_smooth = not lesson.levels.any() and (lesson.n_classes > MOST_RESPONSES or n_columns > _WIDE)
    short = 1.0 if n_rows <= EVERY_ROW else 0.35 if n_rows <= 3 * _LONG else 0.1

    leaf_rows = math.ceil(n_rows / (20_000 if lesson.n_classes else 2_500))  # It bounds a forest's size.
    extra = {"random_splits": True, "columns": (columns := min(0.5, 2 / math.sqrt(n_columns))), "leaf_rows": leaf_rows}
    searched = {"columns": columns / 1.5, "leaf_rows": 2 * leaf_rows}
    yield Recipe("extra trees", "forests", 1.5 * short, "forest", ("ordering",), extra)
    yield Recipe("random forest", "forests", 0.4 * short, "forest", ("ordering",), searched)

    yield Recipe("Laplace kernel", "kernels", short, "kernel", ("rank",), {"is_pointed": True})
    yield Recipe("Gaussian kernel", "kernels", 4 * short if is_smooth else 0.4 * short, "kernel", ("range",), {})

    form, width = "range" if n_columns > _WIDE else "standard", 256 if is_smooth else 128
    yield Recipe("neural network", "networks", 2 if is_smooth else 0.45, "network", (form,), {"width": width})
    yield Recipe("network on ramps", "networks", 0.3 if is_smooth else 0.5 + 0.4 * short, "network", ("ramps",), {})

    if is_thin(lesson):
        yield Recipe("linear", "linear", 5, "linear", ("thin",), {})
    else:  # It seldom leads, but it is nearly free, and where it does lead nothing else comes close.
        yield Recipe("linear", "linear", 0.7 * short if is_smooth else 1.25, "linear", ("standard",), {})


def recipes_for(lesson: Lesson) -> list[Recipe]:
    return [*_boosters(lesson), *_others(lesson)]
