"""Settle the decimal mark and the order of dates, for cells that read two ways. It is never a guess."""

from collections import defaultdict
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from ensemblage.cli.console import InputError
from ensemblage.cli.survey import Survey
from ensemblage.cli.table import Table

_OPTION = {"number": "--decimal", "date": "--dates"}


class Evidence:
    """The conventions that some cell of a file can only be read by."""

    def __init__(self, surveys: Iterable[tuple[str, Survey]]) -> None:
        self.by_column: dict[str, set[str]] = defaultdict(set)
        self.by_kind: dict[str, set[str]] = defaultdict(set)
        for name, found in surveys:
            self.by_column[name] |= found.shown
            self.by_kind[found.kind] |= found.shown


def two_ways(found: Survey) -> pa.BooleanArray:
    """Which of its texts are like 1,234 or 01/02/2024."""
    if len(found.readings) == 1:
        return pa.array([], pa.bool_())
    return pc.not_equal(*found.readings.values()).fill_null(False)


def settle(table: Table, name: str, found: Survey, remembered: str, evidence: Evidence) -> str:
    """The column's convention, or "" if nothing shows one and no cell needs one."""
    in_column = evidence.by_column[name]
    shown = in_column or evidence.by_kind[found.kind]
    convention = remembered or (min(shown) if len(shown) == 1 else "")
    doubtful = two_ways(found)
    if not doubtful.true_count or found.texts is None:
        return convention

    if found.kind == "number" and not in_column:
        # Semicolons go with decimal commas. Elsewhere, 1.234 means what it does to any program.
        commas = pc.match_substring(found.texts.filter(doubtful), ",").true_count
        if table.separator != ";" and not commas:
            convention = convention or "point"
        elif table.separator == ";" and commas and not shown and convention == "point":
            convention = ""
    if convention and len(in_column) < 2 and (convention in shown or not shown):
        return convention
    cause = "reads in two ways"
    if len(in_column) == 2:
        cause += ", and the column has cells of both conventions"
    elif convention:
        cause += f", and this file is not written like the training file ({convention})"
    choices = " or ".join(f"{_OPTION[found.kind]} {choice}" for choice in found.readings)
    raise InputError(f"{table.cite(name, found.first_row(doubtful))} {cause}. Pass {choices}.")
