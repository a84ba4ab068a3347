"""Give a table's columns their types: inferred at fit, and remembered for predict."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ensemblage.cli.console import InputError, quoted
from ensemblage.cli.conventions import Evidence, settle, two_ways
from ensemblage.cli.options import Hints
from ensemblage.cli.survey import Survey, survey
from ensemblage.cli.table import Table

_EXPECTED = {"time": "a time of day", "boolean": "true or false"}


class Form(NamedTuple):
    """How a column is written."""

    kind: str  # number, boolean, date, time, duration, text or empty
    convention: str = ""  # The decimal mark or the order of dates, where the file settled it.
    unit: str = ""

    def __str__(self) -> str:
        conventions = {"point": "", "comma": "decimal comma"}
        details = ", ".join(filter(None, [conventions.get(self.convention, self.convention), self.unit]))
        return f"{self.kind} ({details})" if details else self.kind


class Column(NamedTuple):
    form: Form
    values: pa.Array


def read_columns(
    table: Table, forms: Mapping[str, Form | None], hints: Hints, file: Callable[[], Evidence] | None = None
) -> dict[str, Column]:
    """Read each named column in its form, inferring the forms that are None.

    If the table is only a batch, `file` gives the whole file's evidence. It is called only if a cell reads two ways.
    """
    surveys = {name: survey_column(table, name, form, hints) for name, form in forms.items()}
    own = Evidence(surveys.items())
    columns = {}
    for name, found in surveys.items():
        form = forms[name]
        convention = {"number": hints.decimal, "date": hints.dates}.get(found.kind)
        if convention in found.readings:
            values = found.readings[convention]
        else:
            evidence = file() if file and not convention and two_ways(found).true_count else own
            convention = convention or settle(table, name, found, form.convention if form else "", evidence)
            values = found.values(convention)
        settled = Form(found.kind, convention, found.unit)
        _refuse_strays(table, name, found, values, settled, inferred=form is None)
        if found.kind == "number":
            values = _without_markers(values, hints.missing)
            if (infinite := pc.is_inf(values)).true_count:
                cell = table.cite(name, found.first_row(infinite))
                raise InputError(f"{cell} is infinite. Correct it, or name it with --missing.")
        columns[name] = Column(settled, found.by_row(values))
    return columns


def gather_evidence(batches: Iterable[Table], forms: Mapping[str, Form | None], hints: Hints) -> Evidence:
    return Evidence(
        (name, survey_column(table, name, form, hints)) for table in batches for name, form in forms.items()
    )


def survey_column(table: Table, name: str, form: Form | None, hints: Hints) -> Survey:
    column = table[name]
    if form is None and table.separator is None and column.type == pa.string():
        form = Form("text")  # Parquet says so, however the text looks.
    try:
        kind, unit = (form.kind, form.unit) if form else (None, "")
        return survey(column, kind, unit, hints.missing, table.numbers_stored_in(name))
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
        raise InputError(
            f"{table.source}: column {quoted(name)} holds {column.type}, which a model cannot use. "
            "Convert it, or leave it out of the fit with --drop."
        ) from error


def _refuse_strays(table: Table, name: str, found: Survey, values: pa.Array, form: Form, inferred: bool) -> None:
    strays = found.unread(values)
    if not strays.true_count:
        return
    others = found.by_row(strays).true_count - 1
    raise InputError(
        f"{table.cite(name, found.first_row(strays))} is not "
        + str(form).replace(form.kind, _EXPECTED.get(form.kind, f"a {form.kind}"), 1)
        + (f", nor are {others:,} more of its cells" if others else "")
        + ". Correct it, or name it with --missing if it stands for no value"
        + (", or name the column with --text if it holds categories." if inferred else ".")
    )


def _without_markers(numbers: pa.Array, markers: tuple[str, ...]) -> pa.Array:
    """Null for NaN, and for a marker such as -200 however it is spelled: -200.0 or -200,0."""
    absent = pc.is_nan(numbers)
    for marker in markers:
        with suppress(ValueError):
            absent = pc.or_(absent, pc.equal(numbers, float(marker)))
    return pc.if_else(absent, None, numbers)
