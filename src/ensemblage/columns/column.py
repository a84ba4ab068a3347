"""One column, freed from its container, and its conversion to floats."""

from datetime import datetime
from types import NoneType
from typing import Any, NamedTuple

import numpy as np

from ensemblage.columns.codes import factorize, factorize_objects
from ensemblage.columns.values import CellError, Reader, kind_of, seconds

_DTYPE_KINDS = dict.fromkeys("fiub", "number") | {"M": "date", "m": "duration"}
_NUMBER_TYPES = {float, int, bool, NoneType, np.float64, np.float32, np.int64}
_FEW_VALUES = 100  # looking up this many unused levels is quicker than finding out that they are unused


class Column(NamedTuple):
    """Row `i` holds `values[codes[i]]`, or `values[i]` if there are no codes.

    `values` is an array of numbers, dates or durations, or else a list of Python objects.
    """

    values: Any
    codes: np.ndarray | None = None
    categorical: bool = False  # declared so by its dtype, which makes even numbers levels

    def take(self, rows: np.ndarray) -> "Column":
        if isinstance(self.values, np.ndarray):
            return Column(self.values[rows])
        return self._replace(codes=rows if self.codes is None else self.codes[rows])

    def distinct(self) -> tuple[list[Any], np.ndarray]:
        """The values that some row holds, in order of appearance, and each row's place among them."""
        if isinstance(self.values, np.ndarray):
            codes, uniques = factorize(self.values)
            return python_values(uniques), codes
        if self.codes is None:
            return self.values, np.arange(len(self.values))
        codes, used = factorize(self.codes)
        return [self.values[code] for code in used.tolist()], codes

    def infer_kind(self) -> str:
        if isinstance(self.values, np.ndarray):
            return _DTYPE_KINDS[self.values.dtype.kind]
        values, _ = self.distinct()
        examples = {kind_of(value): value for value in values}
        examples.pop("empty", None)
        if "category" in examples or (self.categorical and "number" in examples):
            return "category"
        if len(examples) > 1:
            (_, value), (other, _), *_ = examples.items()
            raise CellError(value, f"but also a {other}")
        return next(iter(examples), "empty")

    def to_floats(self, kind: str, read: Reader) -> np.ndarray:
        """The column as a column of `kind`, calling `read` only where the dtype does not settle it."""
        values, codes, _ = self
        if isinstance(values, np.ndarray):
            if _DTYPE_KINDS[values.dtype.kind] == kind:
                return values if kind == "number" else seconds(values)
            values, codes = self.distinct()
        elif codes is not None and (kind != "category" or len(values) > len(codes) + _FEW_VALUES):
            values, codes = self.distinct()  # a value that no row holds must neither cost nor raise
        try:
            floats = np.fromiter(map(read, values), np.float64, len(values))
        except TypeError:
            for value in values:
                kind_of(value)  # says which value is unhashable
            raise
        return floats if codes is None else floats.take(codes)


def python_values(values: np.ndarray) -> list[Any]:
    return list(values) if values.dtype.kind in "Mm" else values.tolist()  # tolist makes nanoseconds ints


def array_column(values: np.ndarray) -> Column:
    return Column(values) if values.dtype.kind in _DTYPE_KINDS else object_column(values.tolist())


def object_column(items: list[Any]) -> Column:
    types = {str} if type(items[0]) is str else set(map(type, items))
    try:
        if types <= _NUMBER_TYPES and is_exact(floats := np.array(items, np.float64)):
            return Column(floats)
        if datetime not in types:  # the two 01:30s of a night when clocks go back compare equal
            codes, values = factorize_objects(items)
            return Column(values, codes)
    except (TypeError, OverflowError):
        pass  # nested or huge: refused later, by a caller that knows the column's name
    return Column(items)


def is_exact(floats: np.ndarray) -> bool:
    """Whether integers came through as these floats unrounded, as they must to be matched with levels."""
    return not (np.abs(floats) >= 2.0**53).any()
