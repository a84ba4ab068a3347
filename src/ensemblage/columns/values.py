"""What one cell means. Records and untyped columns are read by these rules; typed columns agree with them.

Errors here are the end of a sentence ("holds 'x', which ...") that the caller starts with the column.
"""

import math
import reprlib
from collections.abc import Callable, Collection
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from numbers import Complex, Real
from typing import Any

import numpy as np

Level = str | int | float | bool
Reader = Callable[[Any], float]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICKS_PER_SECOND = {unit: 1000**power for power, unit in enumerate(["ms", "us", "ns", "ps", "fs", "as"], 1)}
_TRUTH = {"true": True, "false": False}


class CellError(ValueError):
    """A value that its column cannot hold."""

    def __init__(self, value: object, reason: str) -> None:
        super().__init__(value, reason)

    def naming(self, column: str) -> ValueError:
        value, reason = self.args
        return ValueError(f"In X, {column} holds {reprlib.repr(value)}, {reason}.")


def infinite(value: object) -> CellError:
    return CellError(value, "which is infinity or too large for float64; use NaN for a missing value")


def is_missing(value: Any) -> bool:
    if isinstance(value, float | np.inexact | np.datetime64 | np.timedelta64):
        return bool(value != value)
    if isinstance(value, Decimal):
        return value.is_nan()
    # By name, so that pandas need not be imported.
    return value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")


def kind_of(value: Any) -> str:
    """The kind of column that this value suggests; "empty" for a missing one."""
    if isinstance(value, str | bytes):
        return "category"
    if is_missing(value):
        return "empty"
    if isinstance(value, timedelta | np.timedelta64):  # before numbers: NumPy's durations are integers
        return "duration"
    if isinstance(value, date | np.datetime64) or type(value).__name__ == "Period":
        return "date"
    if isinstance(value, time):
        return "time"
    if isinstance(value, Real | Decimal | np.bool_):
        return "number"
    if isinstance(value, Complex):
        raise CellError(value, "a complex number. Complex data not supported")
    if isinstance(value, Collection) or type(value).__repr__ is object.__repr__:
        raise CellError(value, "which is not a single number, text, date or time")
    return "category"  # intervals, enumeration members, UUIDs: known by their text


def plain_level(value: Any) -> Level | None:
    """The value as a built-in that JSON can hold, or None if it is missing."""
    if type(value) is str:
        return value
    kind = kind_of(value)
    if kind == "empty":
        return None
    if kind == "number":
        number = read_number(value)
        if isinstance(value, bool | np.bool_):
            return bool(value)
        return int(value) if isinstance(value, int | np.integer) else number
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str.__str__(value) if isinstance(value, str) else str(value)


def parse_number(text: str) -> int | float:
    if "_" in text:  # Python alone reads "1_2" as twelve
        raise ValueError(text)
    word = text.strip().lower()
    if word in _TRUTH:
        return _TRUTH[word]
    return int(word) if word.lstrip("+-").isdecimal() else float(word)  # long identifiers stay exact


_PARSERS: dict[str, Callable[[str], Any]] = {
    "number": parse_number,
    "date": datetime.fromisoformat,
    "time": time.fromisoformat,
}


def parse(text: str, kind: str) -> Any:
    """The value of this kind that the text spells, or else the text itself."""
    try:
        return _PARSERS[kind](text.strip())
    except (KeyError, ValueError):
        return text


def read_value(kind: str, value: Any) -> float:
    """A cell of a number, date, duration or time column as a float."""
    meant = value
    if isinstance(value, str):
        meant = parse(value, kind) if value.strip() else None
    found = kind_of(meant)
    if found == "empty":
        return math.nan
    if found != kind:
        raise CellError(value, f"which is not a {kind} like the column's other values")
    if kind != "number":
        return _seconds(meant)
    try:
        number = float(meant)
    except OverflowError:
        number = math.inf
    if math.isinf(number):
        raise infinite(value)
    return number


def read_number(value: Any) -> float:
    """`read_value` for numbers, with a short cut for the commonest cells."""
    if (type(value) is float or type(value) is int) and -1e308 < value < 1e308:
        return float(value)
    return math.nan if value is None else read_value("number", value)


def read_nothing(value: Any) -> float:
    """A cell of a column that was empty in `fit`."""
    return math.nan


def reader_for(kind: str) -> Reader:
    if kind == "empty":
        return read_nothing
    return read_number if kind == "number" else partial(read_value, kind)


def seconds(values: np.ndarray) -> np.ndarray:
    """A datetime64 or timedelta64 array as seconds.

    Whole seconds and the fraction are converted apart, so that every unit rounds to the same float.
    """
    unit, _ = np.datetime_data(values.dtype)
    per_second = _TICKS_PER_SECOND.get(unit, 1)
    ticks = values.astype(f"{values.dtype.kind}8[{unit if per_second > 1 else 's'}]", copy=False)
    whole, fraction = np.divmod(ticks.view(np.int64), per_second)
    return np.where(np.isnat(values), np.nan, whole + fraction / per_second)


def _seconds(value: Any) -> float:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(seconds(np.asarray(value)))
    if isinstance(value, time):
        return value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
    if not isinstance(value, date | timedelta):
        value = value.start_time  # a pandas period
    if hasattr(value, "to_numpy"):  # pandas keeps nanoseconds, and years that Python cannot
        return _seconds(value.to_numpy())
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        value = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH
    return value.days * 86400 + value.seconds + value.microseconds / 1e6
