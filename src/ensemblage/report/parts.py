"""What a page is made of, and the spelling of what goes in it. All text is plain, and the template escapes it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from ensemblage.plot.text import shorten
from ensemblage.pool.findings import Findings
from ensemblage.pool.results import figure

NAME_WIDTH = 60


class Share(NamedTuple):
    """A cell with a bar behind its text."""

    text: str
    length: float  # From 0 to 1.


class Table(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[str | Share]]
    note: str = ""
    words: Sequence[int] = (0,)  # The columns that hold no figures.


class Picture(NamedTuple):
    svg: Markup
    caption: str


class Section(NamedTuple):
    title: str
    lead: str  # What it shows for this model.
    pictures: Sequence[Picture] = ()
    table: Table | None = None


def quoted(name: Any) -> str:
    return f"\N{LEFT DOUBLE QUOTATION MARK}{shorten(name, NAME_WIDTH)}\N{RIGHT DOUBLE QUOTATION MARK}"


def listed(items: Sequence[str], most: int = 3) -> str:
    *first, last = items if len(items) <= most + 1 else [*items[:most], f"{len(items) - most:,} more"]
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(share: float) -> str:
    """It never rounds to none or to all."""
    if 0 < share < 0.0005 or 0.9995 <= share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.1 or 0.9 < share < 1 else f"{share:.0%}"


def score(found: Findings, value: float, signed: bool = False) -> str:
    """In the report's metric, with the same decimals throughout."""
    verdict = found.comparison.verdict
    if verdict.metric.endswith("accuracy") and value == value:
        return f"{value:{'+' * signed}z.1%}"
    like = max(abs(verdict.score[0]), abs(verdict.baseline) / 100)
    return figure(value, like if abs(value) < 1e6 * like else None, signed)
