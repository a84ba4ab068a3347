"""The column to predict: its task, its values and the spelling of its labels."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemblage.cli.console import InputError, quoted
from ensemblage.cli.forms import Column
from ensemblage.cli.options import Task
from ensemblage.cli.saved import SavedModel
from ensemblage.cli.spellings import READERS
from ensemblage.cli.survey import survey
from ensemblage.cli.table import Table

_MOST_NUMBERED_CLASSES = 20


class Target(NamedTuple):
    name: str
    task: Task
    known: pa.BooleanArray  # Which of the table's rows have a target.
    y: np.ndarray  # For those rows.
    spellings: dict[str, str]  # From str(label) to the file's way of writing it, where they differ.


def read_target(table: Table, name: str, column: Column, task: Task | None) -> Target:
    known, values, kind = _known_rows(table, name, column), column.values.drop_null(), column.form.kind
    if kind != "number" and task is Task.REGRESSION:
        words = pc.and_(known, READERS["number"]["point"](column.values.cast(pa.string())).is_null())
        culprit = table.cite(name, pc.index(words if words.true_count else known, True).as_py())
        raise InputError(f"{culprit} is read as {kind}, but regression needs numbers.")
    if kind in ("date", "time") and task is None:
        raise InputError(f"The target {quoted(name)} holds {kind}s. Pass --task classification to use them.")
    encoded = values.dictionary_encode()
    labels, label_of_row = encoded.dictionary.to_numpy(zero_copy_only=False), encoded.indices.to_numpy()
    whole = kind == "number" and bool(np.all((labels % 1 == 0) & (abs(labels) < 2**53)))
    recurring = len(labels) <= min(_MOST_NUMBERED_CLASSES, max(2, len(values) // 2))
    task = task or (Task.CLASSIFICATION if kind != "number" or (whole and recurring) else Task.REGRESSION)
    if task is Task.REGRESSION:
        return Target(name, task, known, values.to_numpy(), {})
    if len(labels) == 1:
        first = table.cite(name, pc.index(known, True).as_py())
        raise InputError(f"{first} is the target's only value, so there is nothing to learn.")
    if kind == "text":
        return Target(name, task, known, labels[label_of_row], {})

    # TRUE and true, or 1 and 1.0, are one class, which keeps its first spelling.
    first_rows = np.unique(label_of_row, return_index=True)[1]
    cells = table[name].filter(known).take(first_rows).cast(pa.string())
    written = [cell.strip() for cell in cells.to_pylist()]
    if whole:
        labels = labels.astype(np.int64)
    elif kind != "boolean":
        labels = np.array(written, dtype=object)
    spellings = {str(label): cell for label, cell in zip(labels, written, strict=True) if str(label) != cell}
    return Target(name, task, known, labels[label_of_row], spellings)


def recall_target(table: Table, name: str, column: Column, saved: SavedModel) -> Target:
    """The target of a model that has been fitted, whose classes this file may spell in another way."""
    known, values = _known_rows(table, name, column), column.values.drop_null()
    if (classes := saved.classes) is None:
        return Target(name, Task.REGRESSION, known, values.to_numpy(), {})
    form = saved.target_form
    found = survey(pa.chunked_array([saved.labels]), form.kind, form.unit)
    places = pc.index_in(column.values, found.by_row(found.values(form.convention)))
    if (new := pc.and_(known, places.is_null())).true_count:
        raise InputError(f"{table.cite(name, pc.index(new, True).as_py())} is a class that training never saw.")
    return Target(name, Task.CLASSIFICATION, known, classes[places.drop_null().to_numpy()], saved.notes.spellings)


def _known_rows(table: Table, name: str, column: Column) -> pa.BooleanArray:
    if column.values.null_count == len(column.values):
        raise InputError(f"{table.source}: the target {quoted(name)} has no values.")
    return column.values.is_valid()
