"""Work out what one column holds, from all of its cells."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemblage.cli.spellings import (
    BLANKS,
    MISSING_WORDS,
    READERS,
    TYPES,
    UNIT,
    in_half_width,
    read_booleans,
    strip_unit,
)

_CODE = r"^0\d\d+$"  # 007 is a code, whereas 07 is a day or a month.
_STRAY_SHARE = 0.05
_STORED_AS = {
    "number": (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal),
    "boolean": (pa.types.is_boolean,),
    "date": (pa.types.is_date, pa.types.is_timestamp),
    "time": (pa.types.is_time,),
    "duration": (pa.types.is_duration,),
}


@dataclass
class Survey:
    """A column read in every way that its kind allows."""

    kind: str
    readings: dict[str, pa.Array]  # By convention, with one value for each of `texts`.
    shown: set[str] = field(default_factory=set)  # The conventions that some cell can only be read by.
    unit: str = ""
    # Text is read once for each distinct spelling. Both are None if the readings are by row already.
    texts: pa.Array | None = None
    text_of_row: pa.Array | None = None

    def by_row(self, values: pa.Array) -> pa.Array:
        return values if self.text_of_row is None else values.take(self.text_of_row)

    def values(self, convention: str) -> pa.Array:
        """By this convention where it reads a text, and otherwise by the other."""
        return reduce(pc.coalesce, (self.readings[own] for own in sorted(self.readings, key=convention.__ne__)))

    def first_row(self, flags: pa.Array) -> int:
        return int(pc.index(self.by_row(flags), True).as_py())

    def unread(self, values: pa.Array) -> pa.Array:
        """Where there is text, but no value."""
        return pc.and_(pc.is_valid(values if self.texts is None else self.texts), pc.is_null(values))


def survey(
    column: pa.ChunkedArray,
    kind: str | None,
    unit: str = "",
    missing: Collection[str] = (),
    stored_numbers: pa.Array | None = None,
) -> Survey:
    """Read a column as `kind`, or as whatever it looks like if that is None. `stored_numbers` is as in `Table`."""
    cells = column.combine_chunks()
    if kind == "empty":
        return Survey(kind, {"": pa.nulls(len(cells), pa.float64())})
    if pa.types.is_duration(cells.type) and kind != "duration":
        cells = cells.cast(pa.int64())
    for stored, tests in _STORED_AS.items():
        if kind in (None, stored) and any(test(cells.type) for test in tests):
            return Survey(stored, {"": cells.cast(TYPES[stored], safe=False)})
    cells = cells.cast(pa.string())
    if kind in (None, "number") and not unit and stored_numbers is None and (plain := _as_plain_numbers(cells, kind)):
        return plain

    encoded = cells.dictionary_encode()
    texts = _blanked(_tidied(encoded.dictionary), [*BLANKS, *missing])
    as_text = Survey("text", {"": texts}, texts=texts, text_of_row=encoded.indices)
    if kind == "text":
        return as_text
    values = _blanked(_rewritten(texts, in_half_width), MISSING_WORDS)
    if kind == "number":  # To a model from Python, a column of truth values is one of numbers.
        values = pc.coalesce(read_booleans(values).cast(pa.int8()).cast(pa.string()), values)
    read_as = partial(_read_as, values, encoded.indices, stored_numbers)
    if kind:
        return read_as(kind, unit)
    if values.null_count == len(values):
        return as_text if pc.count_distinct(texts).as_py() > 1 else survey(column, "empty")
    return _guess(values, encoded.indices, read_as) or as_text


def _as_plain_numbers(cells: pa.Array, kind: str | None) -> Survey | None:
    """The short way for most columns, which spares a dozen passes over their text."""
    try:
        head = cells[:100]
        head.cast(pa.float64())  # A cast that fails still visits every cell.
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    if _any(pc.match_substring_regex(head, r"\.(\d\d?|\d{4,})$")):
        return Survey("number", {"": numbers}, {"point"})
    suspect = r"\." if kind else rf"\.|{_CODE}"
    return None if _any(pc.match_substring_regex(cells, suspect)) else Survey("number", {"": numbers})


def _guess(texts: pa.Array, text_of_row: pa.Array, read_as: Callable[[str, str], Survey]) -> Survey | None:
    """The kind that reads every cell, or so nearly that the others must be slips. None for text."""
    rows_with = np.bincount(text_of_row.drop_null().to_numpy(), minlength=len(texts))
    rows = rows_with[_mask(pc.is_valid(texts))].sum()
    candidates = [(kind, "") for kind in READERS if kind != "duration"] + [
        ("number", unit) for unit in _likely_unit(texts)
    ]
    nearly = []
    for kind, unit in candidates:
        if kind == "number" and _any(pc.match_substring_regex(texts, _CODE)) and not _has_fractions(texts):
            continue
        found = read_as(kind, unit)
        strays = rows_with[_mask(found.unread(found.values("")))]
        if not len(strays):
            return found
        rare = strays.sum() <= max(1, _STRAY_SHARE * rows) and 2 * strays.sum() < rows
        stand_ins = len(strays) <= 3 and len(texts) > 20  # Such as "unknown" among ages, however often.
        if kind != "boolean" and (rare or stand_ins):
            nearly.append((strays.sum(), found))
    return min(nearly, key=lambda entry: entry[0])[1] if nearly else None


def _read_as(texts: pa.Array, text_of_row: pa.Array, stored_numbers: pa.Array | None, kind: str, unit: str) -> Survey:
    bare = strip_unit(texts, unit) if unit else texts
    readings = {convention: read(bare) for convention, read in READERS[kind].items()}
    if kind == "number" and stored_numbers is not None:  # They have no convention, and show none.
        stored = pc.if_else(pc.is_in(bare, stored_numbers), bare, None).cast(pa.float64())
        readings = {convention: pc.coalesce(stored, values) for convention, values in readings.items()}
    read_by_any = reduce(pc.coalesce, readings.values())
    failing = {name for name, values in readings.items() if values.null_count > read_by_any.null_count}
    shown = {name for name in readings if failing - {name}}
    return Survey(kind, readings, shown, unit, texts, text_of_row)


def _likely_unit(texts: pa.Array) -> list[str]:
    matches = filter(None, map(UNIT.fullmatch, texts.drop_null()[:20].to_pylist()))
    return [unit for unit, _ in Counter("".join(match.groups("")) for match in matches).most_common(1)]


def _has_fractions(texts: pa.Array) -> bool:
    return _any(pc.match_substring_regex(texts, r"^\d+[.,]\d+$"))


def _tidied(texts: pa.Array) -> pa.Array:
    """Without stray spaces, and with accents composed as all but macOS store them."""
    return _rewritten(pc.utf8_trim_whitespace(texts), partial(unicodedata.normalize, "NFC"))


def _rewritten(texts: pa.Array, rewrite: Callable[[str], str]) -> pa.Array:
    """Those that are not ASCII."""
    foreign = pc.invert(pc.string_is_ascii(texts))
    if not foreign.true_count:
        return texts
    return pc.replace_with_mask(texts, foreign, pa.array(map(rewrite, texts.filter(foreign).to_pylist()), pa.string()))


def _blanked(texts: pa.Array, markers: Collection[str]) -> pa.Array:
    return pc.if_else(pc.is_in(pc.utf8_lower(texts), pc.utf8_lower(pa.array(markers))), None, texts)


def _any(flags: pa.Array) -> bool:
    return bool(pc.any(flags).as_py())


def _mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)
