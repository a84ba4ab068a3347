"""Choose the columns to learn from, and say how each was read or why it was set aside."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ensemblage.cli.console import InputError, listed, quoted, remark
from ensemblage.cli.forms import Column, Form
from ensemblage.cli.spellings import NUMBER_LIKE
from ensemblage.cli.table import Table

_DROPPED, _EMPTY = "left out by --drop", "empty, left out"
_ID_LIKE = "like an id or free text, set aside (--text keeps it)"
_FEWEST_IDS = 20  # In fewer rows, real categories may not recur either.
_DISTINCT_SHARE = 0.95


class Features(NamedTuple):
    X: pa.Table
    forms: dict[str, Form]  # Of the columns of X.
    readings: dict[str, str]  # Of every column of the file, in words.


def wanted_forms(table: Table, drop: Iterable[str], text: Iterable[str]) -> dict[str, Form | None]:
    """For `read_columns`, from the options --drop and --text."""
    dropped = {spelling for name in drop for spelling in table.spellings_of(name)}
    forms: dict[str, Form | None] = {name: None for name in table.names if name not in dropped}
    forms.update({name: Form("text") for name in map(table.find, text) if name in forms})
    return forms


def choose_features(
    table: Table, columns: Mapping[str, Column], wanted: Mapping[str, Form | None], rows: pa.BooleanArray | None = None
) -> Features:
    """From the `columns` that were read as `wanted`, and from just these `rows`."""
    readings, chosen = dict.fromkeys(table.names, _DROPPED), {}
    for name, column in columns.items():
        values = column.values if rows is None or not rows.false_count else column.values.filter(rows)
        is_inferred_text = column.form.kind == "text" and wanted[name] is None
        is_id = is_inferred_text and _is_id_like(values)
        if is_inferred_text and not (is_id and pc.all(pc.ascii_is_decimal(values)).as_py()):  # Such as 001, 002, 003.
            remark_on_numbers_as_text(table, name, column.values)
        if values.null_count == len(values):
            readings[name] = _EMPTY
        elif is_id:
            readings[name] = _ID_LIKE
        else:
            readings[name], chosen[name] = str(column.form), values
    if not chosen:
        ids = listed([name for name in columns if readings[name] == _ID_LIKE])
        advice = ids and f" Set aside as ids or free text: {ids}. --text keeps such a column."
        raise InputError(f"{table.source} has no column to learn from.{advice}")
    return Features(pa.table(chosen), {name: columns[name].form for name in chosen}, readings)


def remark_on_numbers_as_text(table: Table, name: str, texts: pa.Array) -> None:
    """Numbers lose their order as categories, which should never happen unseen."""
    encoded = texts.dictionary_encode()
    alike = pc.match_substring_regex(encoded.dictionary, NUMBER_LIKE).take(encoded.indices)
    if not alike.true_count or alike.true_count < alike.false_count:
        return
    plain = pc.match_substring_regex(encoded.dictionary, r"^[-+]?([1-9]\d*|0\d?)([.,]\d+)?$").take(encoded.indices)
    odd = pc.invert(alike if alike.false_count else plain)
    if odd.true_count:
        cause = f"{table.cite(name, pc.index(odd, True).as_py())} makes that"
        mend = "Correct such cells or name them with --missing"
    else:
        cause, mend = f"{table.source} stores column {quoted(name)} as", "Store it as numbers"
    remark(f"{cause} a column of text, though it looks like numbers. {mend}, or confirm it with --text.")


def _is_id_like(values: pa.Array) -> bool:
    """Categories that never recur teach nothing. In a column that is mostly empty, having a value may."""
    filled = len(values) - values.null_count
    return filled >= max(_FEWEST_IDS, len(values) / 2) and pc.count_distinct(values).as_py() >= _DISTINCT_SHARE * filled
