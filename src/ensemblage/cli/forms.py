"""Give a table's columns their types: inferred at fit, and remembered for predict."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ensemblage.cli.console import InputError, quoted
from ensemblage.cli.options import Hints
from ensemblage.cli.survey import Survey, survey
from ensemblage.cli.table import Table

_OPTION = {"number": "--decimal", "date": "--dates"}
_EXPECTED = {"number": "a number", "date": "a date", "time": "a time of day", "boolean": "true or false"}


class Form(NamedTuple):
    """How a column is written."""

    kind: str  # number, boolean, date, time, text or empty
    convention: str = ""  # The decimal mark or the order of dates, where the file settled it.
    unit: str = ""

    def __str__(self) -> str:
        conventions = {"point": "", "comma": "decimal comma"}
        details = ", ".join(filter(None, [conventions.get(self.convention, self.convention), self.unit]))
        return f"{self.kind} ({details})" if details else self.kind


class Column(NamedTuple):
    form: Form
    values: pa.Array


def wanted_forms(table: Table, drop: Iterable[str], text: Iterable[str]) -> dict[str, Form | None]:
    """For `read_columns`, from the options --drop and --text."""
    dropped = {spelling for name in drop for spelling in table.spellings_of(name)}
    forms: dict[str, Form | None] = {name: None for name in table.names if name not in dropped}
    forms.update({name: Form("text") for name in map(table.find, text) if name in forms})
    return forms


def read_columns(table: Table, forms: Mapping[str, Form | None], hints: Hints) -> dict[str, Column]:
    """Read each named column in its form, inferring the forms that are None."""
    surveys = {name: _survey(table, name, form, hints) for name, form in forms.items()}
    shown_in_file: dict[str, set[str]] = {}
    for found in surveys.values():
        shown_in_file.setdefault(found.kind, set()).update(found.shown)

    columns = {}
    for name, found in surveys.items():
        form = forms[name]
        convention = {"number": hints.decimal, "date": hints.dates}.get(found.kind)
        if convention in found.readings:
            values = found.readings[convention]
        else:
            remembered = form.convention if form else ""
            convention = convention or _settle(table, name, found, remembered, shown_in_file[found.kind])
            preferred = sorted(found.readings, key=lambda other: other != convention)
            values = reduce(pc.coalesce, (found.readings[other] for other in preferred))
        settled = Form(found.kind, convention, found.unit)
        _refuse_strays(table, name, found, values, settled, inferred=form is None)
        if found.kind == "number":
            values = _without_markers(values, hints.missing)
            if (infinite := pc.is_inf(values)).true_count:
                cell = table.cite(name, _first_row(found, infinite))
                raise InputError(f"{cell} is infinite. Correct it, or name it with --missing.")
        columns[name] = Column(settled, found.by_row(values))
    return columns


def _survey(table: Table, name: str, form: Form | None, hints: Hints) -> Survey:
    column = table[name]
    if form is None and table.separator is None and column.type in (pa.string(), pa.large_string()):
        form = Form("text")  # Parquet says so, however the text looks.
    try:
        return survey(column, form and form.kind, form.unit if form else "", hints.missing)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
        raise InputError(
            f"{table.source}: column {quoted(name)} holds {column.type}, which a model cannot use. "
            "Convert it, or leave it out of the fit with --drop."
        ) from error


def _settle(table: Table, name: str, found: Survey, remembered: str, shown_in_file: set[str]) -> str:
    """The convention for cells that read two ways, such as 1,234 or 01/02/2024. It is never a guess."""
    shown = found.shown or shown_in_file
    convention = remembered or (min(shown) if len(shown) == 1 else "")
    if len(found.readings) == 1 or found.texts is None:
        return convention
    two_ways = pc.not_equal(*found.readings.values()).fill_null(False)
    if not two_ways.true_count:
        return convention

    if found.kind == "number" and not found.shown:
        # Semicolons go with decimal commas. Elsewhere, 1.234 means what it does to any program.
        commas = pc.match_substring(found.texts.filter(two_ways), ",").true_count
        if table.separator != ";" and not commas:
            convention = convention or "point"
        elif table.separator == ";" and commas and not shown and convention == "point":
            convention = ""
    if convention and len(found.shown) < 2 and (convention in shown or not shown):
        return convention
    cause = "reads in two ways"
    if len(found.shown) == 2:
        cause += ", and the column has cells of both conventions"
    elif convention:
        cause += f", and this file is not written like the training file ({convention})"
    choices = " or ".join(f"{_OPTION[found.kind]} {choice}" for choice in found.readings)
    raise InputError(f"{table.cite(name, _first_row(found, two_ways))} {cause}. Pass {choices}.")


def _refuse_strays(table: Table, name: str, found: Survey, values: pa.Array, form: Form, inferred: bool) -> None:
    strays = found.unread(values)
    if not strays.true_count:
        return
    others = found.by_row(strays).true_count - 1
    raise InputError(
        f"{table.cite(name, _first_row(found, strays))} is not "
        + str(form).replace(form.kind, _EXPECTED[form.kind], 1)
        + (f", nor are {others:,} more of its cells" if others else "")
        + ". Correct it, or name it with --missing if it stands for no value"
        + (", or name the column with --text if it holds categories." if inferred else ".")
    )


def _first_row(found: Survey, flags: pa.Array) -> int:
    return int(pc.index(found.by_row(flags), True).as_py())


def _without_markers(numbers: pa.Array, markers: tuple[str, ...]) -> pa.Array:
    """Null for NaN, and for a marker such as -200 however it is spelled: -200.0 or -200,0."""
    absent = pc.is_nan(numbers)
    for marker in markers:
        with suppress(ValueError):
            absent = pc.or_(absent, pc.equal(numbers, float(marker)))
    return pc.if_else(absent, None, numbers)
