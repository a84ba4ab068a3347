"""What was learned about a table's columns, and the reading of later tables and records by it."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ensemblage.columns import plain
from ensemblage.columns.levels import LevelNumbers
from ensemblage.columns.matrix import Matrix, empty_columns, find_infinity
from ensemblage.columns.names import Names, are_positions, find_names, label
from ensemblage.columns.opening import open_table
from ensemblage.columns.records import RecordReader
from ensemblage.columns.table import Table, assemble
from ensemblage.columns.values import Level, Reader, read_number, reader_for

_NUMBER = "number", read_number
_FLOATS = {np.dtype(np.float32), np.dtype(np.float64)}
_FEW_CELLS = 2**14


@dataclass(frozen=True)
class Schema:
    """The names, kinds and levels of a table's columns. `learn_schema` makes one.

    `special` holds `(index, kind, levels)` for the columns that are not numbers, in order. Numbers are left
    out so that a million of them cost nothing.
    """

    n_columns: int
    names: Names | None = None
    special: plain.Special = ()

    @cached_property
    def kinds(self) -> tuple[str, ...]:
        """Per column: "number", "category", "date", "duration", "time" or "empty"."""
        kinds = ["number"] * self.n_columns
        for index, kind, _ in self.special:
            kinds[index] = kind
        return tuple(kinds)

    @cached_property
    def levels(self) -> dict[int, tuple[Level, ...]]:
        """The levels of each category column, by column index. A level's number is its position."""
        return {index: levels for index, kind, levels in self.special if kind == "category"}

    @property
    def level_counts(self) -> np.ndarray:
        """The number of levels per column; 0 for all but categories."""
        counts = np.zeros(self.n_columns, np.int32)
        for index, _, levels in self.special:
            counts[index] = len(levels)
        return counts

    @property
    def feature_names(self) -> np.ndarray | None:
        """The names as scikit-learn's `feature_names_in_`, which exists only if all are strings."""
        if self.names is None or not all(isinstance(name, str) for name in self.names):
            return None
        return np.array(self.names, object)

    def label(self, index: int) -> str:
        """The column as a message names it: "column 'age'" or "column 3"."""
        return label(self.names, index)

    def convert(self, X: Any, owner: str) -> Matrix:
        """Read a table as the fitted one was read. `owner` names the estimator in messages."""
        if type(X) is Encoded:
            if X.schema is not self and X.schema != self:
                raise ValueError(f"X was read with another schema than that of {owner}.")
            return X.matrix
        if type(X) is np.ndarray and self._is_ready(X):
            return X
        table = self.align(open_table(X), owner)
        if self._only_empties and not table.non_numeric():
            matrix = table.numbers()  # if they are still empty, the table need not be copied
            if self._only_empties.issubset(empty_columns(matrix)) and not find_infinity(matrix):
                return matrix
        return assemble(table, self.names, self._special_readers, self._to_floats)

    def convert_record(self, record: Any) -> np.ndarray:
        """Read a dict, a pandas Series or a 1-D sequence as a float64 table of one row."""
        row = np.array(self.records.read(record), np.float64, ndmin=2)
        if find_infinity(row):
            raise self.records.refusal(record)
        return row

    def cells(self, record: Any) -> list[Any]:
        """The record's values in column order."""
        return self.records.cells(record)

    @cached_property
    def records(self) -> RecordReader:
        special = {index: read for index, (_, read) in self._special_readers.items()}
        return RecordReader(self.n_columns, self.names, special)

    def align(self, table: Table, owner: str) -> Table:
        """The table with this schema's columns, in this schema's order."""
        if table.names is not None and self.names is not None:
            if table.names == self.names:
                return table
            return table.select(find_names(self.names, table.names, "X"))
        if table.shape[1] != self.n_columns:
            expected = f"{owner} is expecting {self.n_columns} features as input"
            raise ValueError(f"X has {table.shape[1]} features, but {expected}.")
        if table.names is not None and not are_positions(table.names):
            warnings.warn(f"X has feature names, but {owner} was fitted without feature names", stacklevel=4)
        elif self.names is not None and not are_positions(self.names):
            message = f"X does not have valid feature names, but {owner} was fitted with feature names"
            warnings.warn(message, stacklevel=4)
        return table

    def to_plain(self) -> dict[str, Any]:
        """The schema as values that strict JSON can hold."""
        return plain.write(self.n_columns, self.names, self.special)

    @classmethod
    def from_plain(cls, content: Any) -> "Schema":
        """The inverse of `to_plain`. Raises ValueError for anything that `to_plain` cannot have written."""
        return cls(*plain.read(content))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.n_columns, self.names, self.special)  # without the cached look-ups

    @cached_property
    def _level_numbers(self) -> dict[int, LevelNumbers]:
        return {index: LevelNumbers(levels) for index, levels in self.levels.items()}

    @cached_property
    def _special_readers(self) -> dict[int, tuple[str, Reader]]:
        return {index: (kind, column_reader(kind, self._level_numbers.get(index))) for index, kind, _ in self.special}

    @cached_property
    def _only_empties(self) -> frozenset[int]:
        """The empty columns, provided that all others are numbers."""
        empties = frozenset(index for index, kind, _ in self.special if kind == "empty")
        return empties if len(empties) == len(self.special) else frozenset()

    def _is_ready(self, X: np.ndarray) -> bool:
        """Whether a small array is its own Matrix. Opening it as a table would take longer than the trees do."""
        is_small_table = X.shape[1:] == (self.n_columns,) and 0 < X.size <= _FEW_CELLS
        is_plain = self.names is None and not self.special and X.dtype in _FLOATS and X.flags.aligned
        return is_small_table and is_plain and 1 not in np.isinf(X).tobytes()  # quicker than `any`

    def _to_floats(self, table: Table, index: int) -> np.ndarray:
        if (numbers := self._level_numbers.get(index)) is not None:
            return table.level_numbers(index, numbers)
        return table.column(index).to_floats(*self._special_readers.get(index, _NUMBER))


@dataclass(frozen=True, eq=False)
class Encoded:
    """A table that has been read. Our estimators take it as it is, so that many of them can share one reading."""

    schema: Schema
    matrix: Matrix

    @classmethod
    def of_numbers(cls, matrix: Matrix, level_counts: np.ndarray) -> "Encoded":
        """Without names. The columns that have levels hold their numbers."""
        counts = {int(column): int(level_counts[column]) for column in np.flatnonzero(level_counts)}
        special = tuple((column, "category", tuple(range(count))) for column, count in counts.items())
        return cls(Schema(matrix.shape[1], None, special), matrix)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape

    def __getitem__(self, rows: Any) -> "Encoded":
        return Encoded(self.schema, self.matrix[rows])


def column_reader(kind: str, numbers: LevelNumbers | None) -> Reader:
    return reader_for(kind) if numbers is None else numbers.__getitem__
