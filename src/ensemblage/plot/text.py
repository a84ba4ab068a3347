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
NAME_WIDTH = 22  # In Latin letters.


def printable(name: Any) -> str:
    """On one line, and with nothing that XML or UTF-8 would refuse."""
    return "".join(
        " " if letter.isspace() else letter if letter.isprintable() else "\N{REPLACEMENT CHARACTER}"
        for letter in str(name)
    )


def _widths(text: str) -> list[int]:
    """Of ever longer beginnings."""
    return list(accumulate(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text))


def shorten(name: Any, width: int = NAME_WIDTH) -> str:
    """The middle goes, since names that begin alike often differ at the end."""
    text = printable(name)
    if not text or _widths(text)[-1] <= width:
        return text
    head = sum(own <= width - 1 - width // 3 for own in _widths(text))
    tail = sum(own <= width // 3 for own in _widths(text[::-1]))
    return f"{text[:head]}\N{HORIZONTAL ELLIPSIS}{text[len(text) - tail :]}"


def as_text(labels: Iterable[str]) -> dict[str, Any]:
    """The properties of a `Text` that shows any of these as it is."""
    families = list(rcParams["font.family"])
    if not all(label.isascii() for label in labels):
        installed = set(fontManager.get_font_names())
        families += [family for family in _FALLBACKS if family in installed]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def name_ticks(axis: Axis, names: Sequence[Any], width: int = NAME_WIDTH, **style: Any) -> None:
    """One name at each of 0, 1, 2 and so on. Along the bottom they slant, unless they are short."""
    labels = [shorten(name, width) for name in names]
    longest = max((_widths(label)[-1] for label in labels if label), default=0)
    if axis.axis_name == "x" and (longest + 1) * len(labels) > 30:
        style |= {"rotation": 45 if len(labels) <= 12 else 90, "ha": "right", "va": "center", "rotation_mode": "anchor"}
    axis.set_ticks(range(len(labels)), labels, **as_text(labels), **style)
