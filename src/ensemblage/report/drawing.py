"""A plot as SVG for the page itself. Its text stays text, so the browser's fonts draw it."""

import re
import threading
from collections.abc import Callable
from io import StringIO
from typing import Any

from markupsafe import Markup
from matplotlib import style
from matplotlib.figure import Figure

from ensemblage.plot.style import INK
from ensemblage.report.parts import Picture

_WIDTH = 5.0  # In inches. With this font, a picture can be read on a telephone and is not huge on a desk.
_SETTINGS = {"svg.fonttype": "none", "font.size": 10.5} | dict.fromkeys(
    ("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK
)
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
# The page sets the font and the size. Groups have the same ids in every picture, and nothing refers to them.
_SPARE = re.compile(r'(?<=<g) id="[^"]*"|(?<=<image) id="[^"]*"|(?<=>)\s*\n\s*(?=<)')
_FONTS = re.compile(r'(<text style="[^"]*?)font-family: [^;"]*;? ?')
_SETTINGS_IN_USE = threading.Lock()  # Matplotlib has one set for the whole process.


def draw(plot: Callable[..., Any], subject: Any, caption: str, height: float = 3.7, **options: Any) -> Picture:
    with _SETTINGS_IN_USE, style.context(["default", _SETTINGS | {"svg.hashsalt": plot.__name__}]):
        figure, file = Figure((_WIDTH, height), layout="compressed"), StringIO()
        plot(subject, ax=figure.add_subplot(), **options)
        figure.savefig(file, format="svg", dpi=150, metadata=_NO_METADATA, transparent=True)
    inside = file.getvalue().partition("<svg")[2].partition(">")[2]
    opening = Markup('<svg viewBox="0 0 {:g} {:g}" role="img" aria-label="{}">').format(
        _WIDTH * 72, height * 72, caption
    )
    return Picture(opening + Markup(_FONTS.sub(r"\1", _SPARE.sub("", inside))), caption)
