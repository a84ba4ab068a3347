"""The user's names as labels: never mathematics, never too long, and in a font that has their letters."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

from matplotlib import rcParams
from matplotlib.axis import Axis
from matplotlib.font_manager import fontManager

# Matplotlib's own font has no Chinese, Japanese or Korean. The last of these has a box for every letter.
_FALLBACKS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    *("PingFang SC", "Hiragino Sans GB", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic"),
    "Last Resort High-Efficiency",
)
NAME_WIDTH = 32  # In Latin letters.
_LONG = 20


def printable(name: Any) -> str:
    """On one line, and with nothing that XML or UTF-8 would refuse."""
    return "".join(
        " " if letter.isspace() else letter if letter.isprintable() else "\N{REPLACEMENT CHARACTER}"
        for letter in str(name)
    )


def _width(letter: str) -> float:
    return 2 if unicodedata.east_asian_width(letter) in "WF" else 1.5 if letter.isupper() else 1


def _widths(text: str) -> list[float]:
    """Of ever longer beginnings."""
    return list(accumulate(map(_width, text)))


def shorten(name: Any, width: int = NAME_WIDTH, ending: float = 1 / 3) -> str:
    """The middle goes, since names that begin alike often differ at the end. `ending` is the end's share."""
    text, room = printable(name), int((width - 1) * ending + 0.5)
    if not text or _widths(text)[-1] <= width:
        return text
    head = sum(own <= width - 1 - room for own in _widths(text))
    tail = sum(own <= room for own in _widths(text[::-1]))
    return f"{text[:head]}\N{HORIZONTAL ELLIPSIS}{text[len(text) - tail :]}"


def shorten_all(names: Sequence[Any], width: int = NAME_WIDTH) -> list[str]:
    """Cut where the most names stay different."""
    ways = ([shorten(name, width, ending) for name in names] for ending in (1 / 3, 2 / 3, 0, 1))
    return max(ways, key=lambda labels: len(set(labels)))


def as_text(labels: Iterable[str]) -> dict[str, Any]:
    """The properties of a `Text` that shows any of these as it is."""
    families = list(rcParams["font.family"])
    if not all(label.isascii() for label in labels):
        installed = set(fontManager.get_font_names())
        families += [family for family in _FALLBACKS if family in installed]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def name_ticks(axis: Axis, names: Sequence[Any], width: int = NAME_WIDTH, **style: Any) -> None:
    """One name at each of 0, 1, 2 and so on. Along the bottom they slant, unless they are short."""
    labels = shorten_all(names, width)
    longest = max((_widths(label)[-1] for label in labels if label), default=0)
    if longest > _LONG:
        style.setdefault("fontsize", "small")
    if axis.axis_name == "x" and (longest + 1) * len(labels) > 30:
        style |= {"rotation": 45 if len(labels) <= 12 else 90, "ha": "right", "va": "center", "rotation_mode": "anchor"}
    axis.set_ticks(range(len(labels)), labels, **as_text(labels), **style)
