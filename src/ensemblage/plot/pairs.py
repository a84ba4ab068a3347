"""How alike each two members are, as a heat map."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import pdist

from ensemblage import diversity
from ensemblage.base.foreign import is_estimator
from ensemblage.plot import style
from ensemblage.plot.subjects import assessed, recorded
from ensemblage.plot.text import name_ticks, shorten_all
from ensemblage.pool.explanation import Explanation
from ensemblage.pool.findings import Findings
from ensemblage.pool.results import Results

_TITLES = {
    "residuals": "Correlation of errors",
    "disagreement": "Disagreement",
    "correlation": "Correlation of hits",
    "q": "Q statistic",
    "kappa": "Kappa",
    "double_fault": "Double fault",
}
_MOST_NAMES, _MOST_FIGURES = 20, 7
_SHORT = 10  # Letters.
_LEAST_RANGE = 0.1  # Of the scale, so that pairs which hardly differ do not look far apart.


def _recorded_pairs(found: Findings | Explanation, measure: str) -> tuple[np.ndarray, Sequence[str]]:
    explanation = found.explanation if isinstance(found, Findings) else found
    matrix = {"residuals": explanation.correlations, "kappa": getattr(found, "kappas", None)}.get(measure)
    if matrix is None:
        raise ValueError(f"{type(found).__name__} does not hold the measure {measure!r}. Pass the pool or the model.")
    return matrix, [row.name for row in explanation]


def _pairs(subject: Any, X: Any, y: Any, measure: str) -> tuple[np.ndarray, Sequence[str]]:
    if isinstance(subject, Findings | Explanation):
        return _recorded_pairs(subject, measure)
    rows = assessed(subject, X, y).evidence.scored
    classes = None if rows.labels is None else np.arange(len(rows.labels))
    if measure == "residuals":
        return diversity.residual_correlation(rows.predictions, rows.target, classes=classes), rows.names
    if classes is None:
        raise ValueError(f"The measure {measure!r} is for classifiers. For numbers, use 'residuals'.")
    by_hits = measure not in ("disagreement", "kappa")
    return diversity.pairwise(rows.predictions.argmax(axis=2), measure, rows.target if by_hits else None), rows.names


def _as_matrix(subject: Any) -> np.ndarray | None:
    if is_estimator(subject) or isinstance(subject, Findings | Results):
        return None
    matrix = np.asarray(subject)
    is_square = matrix.dtype.kind in "fiu" and matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1]
    return matrix.astype(np.float64) if is_square and np.allclose(matrix, matrix.T, equal_nan=True) else None


def shade(ax: Axes, values: np.ndarray, low: float, high: float, figures: Any = None) -> Any:
    """A cell for each value, with its figure in it if there are `figures`."""
    image = ax.imshow(values, cmap=style.SHADES, vmin=low, vmax=high, interpolation="none")
    for (row, column), text in np.ndenumerate(figures) if figures is not None else ():
        colour = "white" if values[row, column] > (low + high) / 2 else style.INK
        size = "medium" if len(values) <= 4 else "small" if len(values) <= 6 else "x-small"
        ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=size)
    return image


def add_scale(ax: Axes, image: Any, title: str, **options: Any) -> None:
    scale = ax.figure.colorbar(image, cax=ax.inset_axes((1.04, 0, 0.04, 1)), label=title, **options)
    scale.outline.set_visible(False)
    scale.ax.tick_params(length=0)


def heat_map(
    subject: Any,
    X: Any = None,
    y: Any = None,
    *,
    measure: str | None = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A cell for each pair of members, which are ordered so that alike ones are neighbours.

    measure : "residuals", the correlation of errors, which is the default; or one of `diversity.pairwise`.
    names : of the members. `subject` may also be a symmetric matrix, which has none of its own.
    """
    if measure is not None and measure not in tuple(_TITLES):
        raise ValueError(f"measure must be one of {', '.join(map(repr, _TITLES))}. Got {measure!r} instead.")
    subject = recorded(subject, X, y)
    if X is None and y is None and (matrix := _as_matrix(subject)) is not None:
        known: Sequence[Any] = range(1, len(matrix) + 1)
    else:
        matrix, known = _pairs(subject, X, y, measure := measure or "residuals")
    known = known if names is None else list(names)
    if len(matrix) < 2:
        raise ValueError("heat_map needs at least two members that each predict the target.")
    if len(known) != len(matrix):
        raise ValueError(f"names has {len(known)} items, but there are {len(matrix)} members.")
    order = leaves_list(linkage(pdist(np.nan_to_num(matrix)), "average"))
    matrix = np.where(np.eye(len(matrix), dtype=bool), np.nan, matrix[np.ix_(order, order)])
    low, high = _range_of(matrix)
    has_figures = len(matrix) <= _MOST_FIGURES
    figures = np.where(np.isnan(matrix), "", np.char.mod("%.2f", matrix)) if has_figures else None
    ax, title = style.open_axes(ax, height=5, grid=None), _TITLES.get(measure or "", "")
    image = shade(ax, matrix, low, high, figures)
    if has_figures:
        ax.set_xlabel(title)
    else:
        add_scale(ax, image, title)
    if len(matrix) <= _MOST_NAMES:
        _name_members(ax, [known[own] for own in order])
    else:
        ax.set(xticks=[], yticks=[], xlabel=f"{len(matrix):,} members, alike ones side by side")
    return ax


def _name_members(ax: Axes, names: list[Any]) -> None:
    """Long names are written once, and numbers stand for them along the bottom."""
    labels, size = (
        shorten_all(names, 32 if len(names) <= _MOST_FIGURES else 24),
        "small" if len(names) <= 12 else "x-small",
    )
    if max(map(len, labels)) <= _SHORT:
        for axis in ax.xaxis, ax.yaxis:
            name_ticks(axis, labels, fontsize=size)
        return
    numbers = [str(place + 1) for place in range(len(labels))]
    name_ticks(
        ax.yaxis, [f"{label}  {number}" for label, number in zip(labels, numbers, strict=True)], 40, fontsize=size
    )
    name_ticks(ax.xaxis, numbers, fontsize=size)


def _range_of(matrix: np.ndarray) -> tuple[float, float]:
    """Of the pairs without a wild member, whose own cells then take an end of the scale."""
    typical = np.ma.median(np.ma.masked_invalid(matrix), axis=1).filled(np.nan)
    is_usual = np.isin(typical, style.tame(typical, least_spread=0.02))
    values = matrix[np.ix_(is_usual, is_usual)]
    values = values[np.isfinite(values)]
    low, high = np.quantile(values, [0.005, 0.995], method="nearest") if values.size else (0, 1)
    return min(low, high - _LEAST_RANGE * abs(high or 1)), high
