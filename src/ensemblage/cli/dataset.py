"""From a file to what a model is fitted on, and from a labelled file to what it is judged on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemblage.cli.console import InputError, quoted
from ensemblage.cli.decoding import worth_remembering
from ensemblage.cli.features import choose_features, remark_on_numbers_as_text, wanted_forms
from ensemblage.cli.files import read_table
from ensemblage.cli.forms import Column, Form, read_columns
from ensemblage.cli.notes import Notes
from ensemblage.cli.options import Hints, Plan
from ensemblage.cli.saved import SavedModel
from ensemblage.cli.table import Table
from ensemblage.cli.target import Target, read_target, recall_target
from ensemblage.columns import learn_schema
from ensemblage.columns.digest import digest

_DIGEST_CELLS = 4_000


@dataclass(frozen=True)
class Dataset:
    """A file's rows that have a target."""

    X: pa.Table
    target: Target
    groups: np.ndarray | None  # Numbered from 0.
    notes: Notes  # To save with the model. They say how each column was read, or why it was set aside.
    times: np.ndarray | None = None

    @property
    def y(self) -> np.ndarray:
        return self.target.y

    @property
    def rows_without_target(self) -> int:
        return int(self.target.known.false_count)


def read_dataset(path: Path, plan: Plan, hints: Hints) -> Dataset:
    named = [name for name in (plan.target, plan.group, plan.time_order, *plan.drop, *plan.text) if name is not None]
    return dataset_of(read_table(path, named, hints.encoding, hints.sheet), plan, hints)


def dataset_of(table: Table, plan: Plan, hints: Hints) -> Dataset:
    name, group = table.find(plan.target), None if plan.group is None else table.find(plan.group)
    wanted = wanted_forms(table, plan.drop, plan.text)
    if name not in wanted or name == group:
        raise InputError(f"{quoted(name)} is the target, so {'--group' if name == group else '--drop'} cannot name it.")
    if group:
        wanted[group] = Form("text")
    columns = read_columns(table, wanted, hints)

    labels = columns.pop(name)
    if labels.form.kind == "text" and wanted[name] is None and plan.task is None:
        remark_on_numbers_as_text(table, name, labels.values)
    target = read_target(table, name, labels, plan.task)
    groups = _number_groups(table, group, columns.pop(group), target.known) if group else None
    X, forms, readings = choose_features(table, columns, wanted, target.known)
    notes = Notes(
        forms=forms,
        complete=[name for name in forms if not X[name].null_count],
        spellings=target.spellings,
        missing=list(hints.missing),
        encoding=hints.encoding or worth_remembering(table.encoding),
        target=name,
        target_form=labels.form,
        readings=readings | {name: "target"} | ({group: "groups"} if group else {}),
        digest=digest_of(X),
    )
    times = None if plan.time_order is None else _read_times(table, table.find(plan.time_order), hints, target)
    return Dataset(X, target, groups, notes, times)


def read_labelled(path: Path, saved: SavedModel, hints: Hints, target: str | None = None) -> Dataset:
    """Read a file as the model's training file was read, with `y` among its `classes_`.

    `target` names the column of answers, if it is not the one that fit was given. `saved.frame(X)` suits the model.
    """
    notes, hints = saved.notes, saved.notes.complete_hints(hints)
    if (name := target or notes.target) is None:
        raise InputError("The model file does not say which column is its target. Name it with --target.")
    table = read_table(path, [*notes.forms, name], hints.encoding, hints.sheet)
    if (name := table.find(name)) in map(table.find, notes.forms):
        raise InputError(f"The model predicts from {quoted(name)}, so that cannot be its target.")
    columns = read_columns(table, {**notes.forms, name: saved.target_form}, hints)
    answers = recall_target(table, name, columns.pop(name), saved)
    X = pa.table({name: column.values for name, column in columns.items()})
    return Dataset(X.filter(answers.known), answers, None, notes)


def digest_of(X: pa.Table) -> int:
    """Enough to tell the training table from another."""
    spread = X.take(np.linspace(0, len(X) - 1, 1 + _DIGEST_CELLS // X.num_columns, dtype=np.intp))
    return digest(learn_schema(spread)[1]) ^ len(X)


def _require_values(table: Table, name: str, column: Column, known: pa.BooleanArray, option: str) -> None:
    if (without := pc.and_(known, column.values.is_null())).true_count:
        where = f"{table.source}, {table.locate(pc.index(without, True).as_py())}"
        raise InputError(f"{where}: column {quoted(name)} has no value, but {option} needs one in every row.")


def _read_times(table: Table, name: str, hints: Hints, target: Target) -> np.ndarray:
    """The column is read again, since it need not be one to learn from."""
    if name == target.name:
        raise InputError(f"{quoted(name)} is the target, so --time-order cannot name it.")
    column = read_columns(table, {name: None}, hints)[name]
    _require_values(table, name, column, target.known, "--time-order")
    schema, matrix = learn_schema(pa.table({name: column.values.filter(target.known)}))
    if schema.levels:
        raise InputError(f"{table.source}: --time-order needs dates or numbers, but column {quoted(name)} is text.")
    return matrix[:, 0]


def _number_groups(table: Table, name: str, column: Column, known: pa.BooleanArray) -> np.ndarray:
    _require_values(table, name, column, known, "--group")
    encoded = column.values.filter(known).dictionary_encode()
    if len(encoded.dictionary) == 1:
        raise InputError(f"{table.source}: column {quoted(name)} has only one value, but --group needs several.")
    return np.asarray(encoded.indices)
