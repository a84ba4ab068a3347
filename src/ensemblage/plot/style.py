"""The look that all plots share, and axes that one wild value cannot stretch."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from ensemblage.plot.text import as_text

BLUE, ORANGE, GREY, INK, RULE = "#2563a8", "#d9701a", "#8b95a1", "#1f2933", "#e6e9ed"
DISTINCT = (BLUE, ORANGE, "#1b9470", "#b8508f", "#62b3e3", "#d6b21c", "#5b4a9e", "#7a5230")
SHADES = LinearSegmentedColormap.from_list("shades", ["#f4f8fc", "#9cc2e5", BLUE, "#12345c"]).with_extremes(bad=RULE)
DENSITY = LinearSegmentedColormap.from_list("density", SHADES(np.linspace(0.2, 1, 5)))
NOTE: dict[str, Any] = {"loc": "left", "fontsize": "small", "color": "#5b6673"}  # A title that says what is left out.
LEGEND: dict[str, Any] = {"fontsize": "small", "edgecolor": "none", "framealpha": 0.85, "handlelength": 1.6}
SIZE = 6.4, 4.4  # In inches.

_WILD = 6  # Times the usual distance from the median.
_MARGIN = 0.08
_UNITS = (1e9, "B"), (1e6, "M"), (1e3, "k")


def height_for(n_rows: int) -> float:
    return 1.0 + 0.25 * max(n_rows, 3)


def open_axes(ax: Axes | None, *, height: float = SIZE[1], grid: str | None = "both") -> Axes:
    if ax is None:
        from matplotlib import pyplot  # Only here: whoever brings axes is spared its global state.

        ax = pyplot.subplots(figsize=(SIZE[0], height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set(color=GREY, visible=bool(grid))
    ax.tick_params(length=0, pad=5)
    ax.set_axisbelow(True)
    ax.grid(False)
    if grid:
        ax.grid(axis=grid, color=RULE)
    return ax


def add_legend(ax: Axes, handles: list[Any], labels: list[str]) -> None:
    for text in ax.legend(handles, labels, **LEGEND).get_texts():
        text.set(**as_text(labels))


def tame(values: Any, least_spread: float = 0.0) -> np.ndarray:
    """The finite values, less any that lie far beyond the bulk of them."""
    values = np.asarray(values, np.float64)
    if not (values := values[np.isfinite(values)]).size:
        return values
    distances = abs(values - np.median(values))
    spread = max(np.quantile(distances, 0.75, method="lower"), least_spread)
    return values[distances <= _WILD * spread] if spread else values


def span(*values: Any) -> tuple[float, float]:
    """Limits with a margin around all the finite values."""
    joined = np.concatenate([np.ravel(own) for own in values], dtype=np.float64)
    finite = joined[np.isfinite(joined)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
    margin = _MARGIN * (high - low if high - low > 1e-12 * abs(high) else abs(high) or 1)
    return low - margin, high + margin


def scatter_within(ax: Axes, x: Any, y: Any, **style: Any) -> None:
    """Within the limits that `ax` has. A point beyond them becomes an arrowhead on the edge."""
    x, y = np.atleast_1d(x), np.atleast_1d(y)
    (left, right), (bottom, top) = sorted(ax.get_xlim()), sorted(ax.get_ylim())
    markers = np.select([y > top, y < bottom, x > right, x < left], ["^", "v", ">", "<"], "o")
    for marker in np.unique(markers):
        own, look = markers == marker, style if marker == "o" else style | {"s": 50}
        ax.scatter(x[own].clip(left, right), y[own].clip(bottom, top), marker=marker, clip_on=False, zorder=3, **look)


def _spell(axis: Axis, value: float, _: Any) -> str:
    width = np.ptp(axis.get_view_interval())
    if abs(value) < 1e-9 * width:
        return "0"
    unit, suffix = next((own for own in _UNITS if 10 * own[0] <= width < 1e13), (1, ""))
    return f"{value / unit:,.10g}{suffix}".replace("-", "\N{MINUS SIGN}")


def plain_numbers(*axes: Axis, percent: bool = False, steps: int = 5) -> None:
    """Each tick reads on its own, with no offset or power of ten in a corner."""
    for axis in axes:
        axis.set_major_locator(MaxNLocator(steps, steps=[1, 2, 5, 10], min_n_ticks=steps // 2 + 1))
        axis.set_major_formatter((lambda share, _: f"{100 * share:z.6g}%") if percent else partial(_spell, axis))
