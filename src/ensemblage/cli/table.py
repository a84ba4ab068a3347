"""A user's file as named columns, before their types are settled."""

import difflib
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from ensemblage.cli.console import InputError, listed, quoted

MAX_COLUMNS = 20_000


def name_key(name: str) -> str:
    """What is left of a column name once letter case, spacing and Unicode forms are set aside."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def check_width(source: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{source} has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")


@dataclass
class Table:
    """All of a file's rows, or a batch of them."""

    source: str
    names: list[str]
    columns: list[pa.ChunkedArray]
    locate: Callable[[int], str]  # From a row's index to where the user will find it, such as "line 7".
    separator: str | None = None  # None for Parquet, whose columns come with types.
    encoding: str | None = None
    stored_numbers: list[pa.Array] | None = None  # For a sheet, by column: the texts that stand for real numbers.

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        return self.columns[self._position(name)]

    def numbers_stored_in(self, name: str) -> pa.Array | None:
        return self.stored_numbers and self.stored_numbers[self._position(name)]

    def find(self, name: str) -> str:
        """The file's own spelling of a column name."""
        return self.names[self._position(name)]

    def spellings_of(self, name: str) -> list[str]:
        alike = [self.names[position] for position in self._alike.get(name_key(name), [])]
        if not alike:
            keys = difflib.get_close_matches(name_key(name), self._alike)
            near = [self.names[self._alike[key][0]] for key in keys]
            hint = f"Did you mean {listed(near)}?" if near else f"Its columns are {listed(self.names, 20)}."
            raise InputError(f"{self.source} has no column {quoted(name)}. {hint}")
        return [spelling for spelling in alike if spelling == name] or alike

    def cite(self, name: str, row: int) -> str:
        """Point at one cell, to begin a message."""
        value = quoted(str(self[name][row].as_py()).strip())
        return f"{self.source}, {self.locate(row)}: {value} in column {quoted(name)}"

    def _position(self, name: str) -> int:
        spelling, *others = self.spellings_of(name)
        if others:
            raise InputError(f"{self.source} has {len(others) + 1} columns named {quoted(name)}. Rename one.")
        return next(position for position in self._alike[name_key(name)] if self.names[position] == spelling)

    @cached_property
    def _alike(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(name_key(name), []).append(position)
        return positions
