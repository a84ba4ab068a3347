"""One record as a row of floats, at a cost of a few steps in Python and the rest in C."""

import reprlib
import struct
from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Any

import numpy as np

from ensemblage.columns.column import python_values
from ensemblage.columns.names import Names, are_positions, find_names, label
from ensemblage.columns.opening import is_instance
from ensemblage.columns.values import CellError, Reader, kind_of, read_nothing, read_number

# Each of these means the float that it converts to. Other types convert too, such as durations, and must not.
_NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_})
_FLOAT = np.dtype(np.float64)


class RecordReader:
    """Reads a dict or a pandas Series by name, and any other 1-D sequence by position."""

    def __init__(self, n_columns: int, names: Names | None, special: dict[int, Reader]) -> None:
        self.n_columns, self.names, self._special = n_columns, names, tuple(special.items())
        self._array_shape = None if special else (n_columns,)  # of an array that is a row as it stands
        self._pack = struct.Struct(f"{n_columns}d").pack
        self._fetch: Callable[[Any], Any] | None = itemgetter(*names) if names and n_columns > 1 else None

    def read(self, record: Any) -> np.ndarray:
        """A 1-D array of numbers, which may be the record itself. Infinities are left for the caller to refuse."""
        if type(record) is np.ndarray and record.shape == self._array_shape and record.dtype.kind in "fiub":
            return record
        cells = self.cells(record)
        try:
            for index, read in self._special:
                cells[index] = read(cells[index])
            if not _NUMBERS.issuperset(map(type, cells)):
                cells = [cell if type(cell) in _NUMBERS else read_number(cell) for cell in cells]
            return np.frombuffer(self._pack(*cells), _FLOAT)
        except (CellError, TypeError, OverflowError, struct.error):
            raise self.refusal(record) from None

    def refusal(self, record: Any) -> ValueError:
        """For a record that holds something unreadable: an error that names the column."""
        special = dict(self._special)
        for index, cell in enumerate(self.cells(record)):
            try:
                if (read := special.get(index, read_number)) is not read_nothing:
                    kind_of(cell)  # refuses what is unhashable, before a look-up fails on it
                    read(cell)
            except CellError as error:
                return error.naming(label(self.names, index))
        return ValueError(f"The record cannot be read: {reprlib.repr(record)}.")

    def cells(self, record: Any) -> list[Any]:
        """A new list of the record's values, in column order."""
        if type(record) is dict and self._fetch:
            try:
                return [*self._fetch(record)]
            except KeyError:
                pass  # reported below, unless it is only that a key is not in its plain form
        if isinstance(record, list | tuple):
            cells = list(record)
        elif isinstance(record, Mapping):
            keys, cells = list(record), list(record.values())
            if self.names is None and not all(isinstance(key, int) for key in keys):
                raise ValueError("The model was fitted without column names; pass the record as a 1-D array.")
            names = self.names or tuple(range(self.n_columns))
            return [cells[position] for position in find_names(names, keys, "The record")]
        elif is_instance(record, "pandas", "Series"):
            keys, cells = record.index.tolist(), record.tolist()
            if self.names is not None and tuple(keys) != self.names and self._is_keyed(tuple(keys)):
                return [cells[position] for position in find_names(self.names, keys, "The record")]
        elif hasattr(record, "__array__") and (array := np.asanyarray(record)).ndim == 1:
            cells = python_values(array)
        else:
            found = f"shape {record.shape}" if hasattr(record, "shape") else type(record).__name__
            raise ValueError(f"A record is a dict or a 1-D array, got {found}.")
        if len(cells) != self.n_columns:
            raise ValueError(f"The record has {len(cells)} values, but {self.n_columns} are expected.")
        return cells

    def _is_keyed(self, index: Names) -> bool:
        """Whether a Series' index names columns, as default labels do only if ours are integers too."""
        return not are_positions(index) or any(isinstance(name, int) for name in self.names or ())
