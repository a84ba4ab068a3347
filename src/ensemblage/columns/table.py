"""The one interface behind which all containers look alike, and the assembly of a Matrix through it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from ensemblage.columns.column import Column, array_column
from ensemblage.columns.levels import LevelNumbers
from ensemblage.columns.matrix import Matrix, as_floats, find_infinity, replace_columns
from ensemblage.columns.names import Names, label
from ensemblage.columns.texts import number_texts
from ensemblage.columns.values import CellError, infinite

_BULK_COLUMNS = 16  # from this many, one selection from a frame beats fetching the columns one by one


class Table(ABC):
    def __init__(self, data: Any, names: Names | None = None) -> None:
        self.data = data
        self.names = names
        self.shape: tuple[int, int] = data.shape

    @abstractmethod
    def select(self, positions: list[int]) -> "Table":
        """A table of these columns, in this order."""

    @abstractmethod
    def non_numeric(self) -> Sequence[int]:
        """The columns whose dtype is not a plain number."""

    @abstractmethod
    def numbers(self) -> Matrix:
        """The whole table at once, if `non_numeric` is empty."""

    @abstractmethod
    def column(self, position: int) -> Column: ...

    def texts(self, position: int) -> Any:
        """The column as a chunked Arrow array, if it holds strings and that is a good way to read them."""
        return None

    def level_numbers(self, position: int, numbers: LevelNumbers) -> np.ndarray:
        """The column as a category whose levels are known."""
        if (texts := self.texts(position)) is not None:
            return number_texts(texts, numbers)
        return self.column(position).to_floats("category", numbers.__getitem__)


class ArrayTable(Table):
    def select(self, positions: list[int]) -> Table:
        return type(self)(self.data[:, positions])

    def non_numeric(self) -> Sequence[int]:
        return () if self.data.dtype.kind in "fiub" else range(self.shape[1])

    def numbers(self) -> Matrix:
        return as_floats(self.data)

    def column(self, position: int) -> Column:
        return array_column(self.data[:, position])


class SparseTable(ArrayTable):
    def numbers(self) -> Matrix:
        return self.data if self.data.has_sorted_indices else self.data.sorted_indices()

    def column(self, position: int) -> Column:
        return Column(self.data[:, [position]].toarray().ravel())


def assemble(
    table: Table,
    names: Names | None,
    special: Collection[int],
    to_floats: Callable[[Table, int], np.ndarray],
    rows: np.ndarray | None = None,
) -> Matrix:
    """The Matrix of the table's `rows`.

    Columns that are `special` or not plain numbers go through `to_floats`, which picks the `rows` itself.
    The rest are taken in bulk.
    """

    def take(matrix: Matrix) -> Matrix:
        return matrix if rows is None else matrix[rows]

    def convert(position: int) -> np.ndarray:
        try:
            return to_floats(table, position)
        except CellError as error:
            raise error.naming(label(names, position)) from None

    separate = {*special, *table.non_numeric()}
    if not separate:
        matrix = take(table.numbers())
    elif isinstance(table, SparseTable):
        matrix = replace_columns(take(table.numbers()), {position: convert(position) for position in separate})
    else:
        n_rows, n_columns = table.shape
        matrix = np.empty((n_rows if rows is None else len(rows), n_columns), order="F")
        remaining: Sequence[int] = range(n_columns)
        if n_columns - len(separate) >= _BULK_COLUMNS:
            bulk = [position for position in remaining if position not in separate]
            numbers = take(table.select(bulk).numbers())
            matrix[:, bulk] = numbers if isinstance(numbers, np.ndarray) else numbers.toarray()
            remaining = sorted(separate)
        for position in remaining:
            matrix[:, position] = convert(position)
    if found := find_infinity(matrix):
        raise infinite(found[1]).naming(label(names, found[0]))
    return matrix
