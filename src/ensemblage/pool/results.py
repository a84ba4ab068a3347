"""A table of results that reads well in a terminal and a notebook, and turns into a data frame."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from html import escape
from importlib import import_module
from typing import Any, Generic, TypeVar

from ensemblage.base.foreign import FRAMES

Row = TypeVar("Row", bound=tuple[Any, ...])

NOTHING = "-"
_SHOWN_ROWS = 30
_WIDTH = 120


def figure(value: float, like: float | None = None, signed: bool = False) -> str:
    """With four significant digits, or with as many decimals as `like` would then have."""
    size = abs(value if like is None else like)
    if not math.isfinite(value):
        return NOTHING
    if math.isfinite(size) and size and not 1e-6 < size < 1e12:
        return f"{value:{'+' * signed}.3e}"
    decimals = 3 - math.floor(math.log10(size)) if size and math.isfinite(size) else 4
    return f"{value:{'+' * signed}z,.{max(decimals, 0)}f}"


def in_bytes(size: float) -> str:
    if not math.isfinite(size):
        return NOTHING
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{math.ceil(size / 1e3)} kB"


class Results(ABC, Generic[Row]):
    """`rows` are named tuples, each of which starts with its name. `results[name]` finds one."""

    rows: list[Row]

    @property
    @abstractmethod
    def summary(self) -> str: ...

    @abstractmethod
    def cells(self) -> list[dict[str, str]]:
        """The rows as they are shown, by heading."""

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> Row:
        return {row[0]: row for row in self.rows}[name]

    def to_frame(self, library: str = "pandas") -> Any:
        """The rows in a data frame of "pandas", "polars" or "pyarrow"."""
        if library not in FRAMES:
            raise ValueError(f"library must be one of {', '.join(map(repr, FRAMES))}. Got {library!r} instead.")
        fields: tuple[str, ...] = self.rows[0]._fields  # type: ignore[attr-defined]
        columns = dict(zip(fields, map(list, zip(*self.rows, strict=True)), strict=True))
        return getattr(import_module(library), FRAMES[library][1])(columns)

    def _shown(self) -> tuple[list[dict[str, str]], str]:
        hidden = len(self.rows) - _SHOWN_ROWS
        return self.cells()[:_SHOWN_ROWS], f"{hidden:,} more rows are in to_frame()." if hidden > 0 else ""

    def __repr__(self) -> str:
        from rich import box
        from rich.console import Console
        from rich.table import Table

        (rows, more), table = self._shown(), Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index, heading in enumerate(rows[0]):
            table.add_column(heading, justify="right" if index else "left", overflow="fold")
        for row in rows:
            table.add_row(*row.values())
        plain: dict[str, Any] = dict.fromkeys(
            ("markup", "emoji", "highlight", "force_jupyter", "force_terminal"), False
        )
        console = Console(width=_WIDTH, **plain)
        with console.capture() as capture:
            console.print(self.summary, "", table, more, sep="\n")
        return "\n".join(map(str.rstrip, capture.get().splitlines())).rstrip()

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Any) -> str:
            return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

        rows, more = self._shown()
        body = "".join(line("td", row.values()) for row in rows)
        table = f"<table><thead>{line('th', rows[0])}</thead><tbody>{body}</tbody></table>"
        return f"<p>{escape(self.summary)}</p>{table}{more}"
