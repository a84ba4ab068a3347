"""`ensemblage predict`: a model and a table in, one answer for each row out, a batch at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from ensemblage.cli.account import Account
from ensemblage.cli.console import listed, remark
from ensemblage.cli.files import Batches, open_batches
from ensemblage.cli.forms import Form, gather_evidence, read_columns, survey_column
from ensemblage.cli.kept import after_kept, kept_columns
from ensemblage.cli.options import Hints, Query
from ensemblage.cli.output import check_writable, is_parquet, writing
from ensemblage.cli.saved import SavedModel
from ensemblage.cli.table import Table

_ANSWERS_AT_ONCE = 2**20  # Short rows and many classes would make more of a batch than memory holds.
_HEAVIER_BRANCH = "Such a row follows the heavier branch at each split on that column."


@dataclass
class _Tally:
    """The rows whose answers rest on a rule, since training had nothing like them."""

    rows: int = 0
    columns: set[str] = field(default_factory=set)

    def add(self, flags: dict[str, np.ndarray]) -> None:
        if flagged := {name: rows for name, rows in flags.items() if rows.any()}:
            self.rows += int(np.any(list(flagged.values()), axis=0).sum())
            self.columns.update(flagged)


class Answered(NamedTuple):
    """Some rows' results, and by column, which of the rows count in each tally."""

    kept: dict[str, pa.ChunkedArray]
    answers: pa.Table
    gaps: dict[str, np.ndarray]
    unseen: dict[str, np.ndarray]


@dataclass(frozen=True)
class Predicting:
    """All that it takes to answer a part of a table, here or on a worker."""

    saved: SavedModel
    forms: dict[str, Form | None]
    hints: Hints
    keep: tuple[str, ...]
    typed: bool

    @classmethod
    def plan(cls, saved: SavedModel, batches: Batches, hints: Hints, keep: tuple[str, ...], typed: bool) -> Self:
        forms = dict(saved.notes.forms)
        if unknown := [name for name, form in forms.items() if form is None]:
            forms |= _infer_forms(batches, unknown, hints)
        return cls(saved, forms, hints, keep, typed)

    def answer(self, batches: Batches) -> Iterator[Answered]:
        saved = self.saved
        step = 1 + _ANSWERS_AT_ONCE // (1 if saved.classes is None else len(saved.classes))
        for table, whole in _read_batches(batches, self.forms, self.hints):
            kept = kept_columns(table, self.keep)
            for first in range(0, len(whole), step):
                X, own = whole[first : first + step], {name: it[first : first + step] for name, it in kept.items()}
                gaps = {name: X[name].is_null().to_numpy() for name in saved.notes.complete}
                yield Answered(own, _answers(saved, X, self.typed), gaps, _unseen_categories(saved, X))


def predict_file(model_path: Path, path: Path, out: Path | None, query: Query, hints: Hints, account: Account) -> None:
    if out:
        check_writable(out, inputs=[model_path, path])
    typed = is_parquet(out)
    saved = SavedModel.open(model_path, query.trust, query.text)
    hints = saved.notes.complete_hints(hints)
    with open_batches(path, [*saved.notes.forms, *query.keep], hints.encoding, hints.sheet) as batches:
        write_answers(Predicting.plan(saved, batches, hints, query.keep, typed).answer(batches), saved, out, account)


def write_answers(parts: Iterable[Answered], saved: SavedModel, out: Path | None, account: Account) -> None:
    names, n_rows, gaps, unseen = list(saved.notes.forms), 0, _Tally(), _Tally()
    with writing(out) as write:
        for part in parts:
            write(after_kept(part.kept, part.answers))
            gaps.add(part.gaps)
            unseen.add(part.unseen)
            n_rows += len(part.answers)

    for key, tally, what, rule in [
        ("new_gaps", gaps, "a missing value in a column that was complete in training", _HEAVIER_BRANCH),
        ("new_categories", unseen, "a category that training never saw", "It is treated as missing."),
    ]:
        template = "{rows:counted row} had " + what + " ({columns:listed}). " + rule
        account.remark(key, template, rows=tally.rows, columns=[name for name in names if name in tally.columns])
    if out:
        account.tell("Saved", "predictions for {rows:counted row} in {path}", rows=n_rows, path=str(out))


def _read_batches(batches: Batches, forms: dict[str, Form | None], hints: Hints) -> Iterator[tuple[Table, pa.Table]]:
    """Each batch, and the model's columns of it, read as they would be with all other rows at hand."""
    evidence = cache(lambda: gather_evidence(batches(), forms, hints))
    for table in batches():
        columns = read_columns(table, forms, hints, evidence)
        yield table, pa.table({name: column.values for name, column in columns.items()})


def _infer_forms(batches: Batches, names: list[str], hints: Hints) -> dict[str, Form]:
    """For columns that only other libraries' members read. The first batch with values in one decides."""
    forms = dict.fromkeys(names, Form("number"))
    for table in batches():
        surveys = {name: survey_column(table, name, None, hints) for name in names}
        forms |= {name: Form(found.kind, unit=found.unit) for name, found in surveys.items() if found.kind != "empty"}
        if not (names := [name for name, found in surveys.items() if found.kind == "empty"]):
            break
    if others := [name for name, form in forms.items() if form.kind != "number"]:
        remark(f"The model file has no type for {listed(others)}, so this table decides. --text overrides.")
    return forms


def _answers(saved: SavedModel, X: pa.Table, typed: bool) -> pa.Table:
    model, frame = saved.model, saved.frame(X)
    if (classes := saved.classes) is None:
        predictions = model.predict(frame)
        if predictions.ndim == 1:
            return pa.table({"prediction": predictions})
        return pa.table({f"prediction_{output}": values for output, values in enumerate(predictions.T, 1)})
    labels, by_label = saved.labels, {}
    if hasattr(model, "predict_proba"):
        probabilities = model.predict_proba(frame)
        by_label = {f"probability_{label}": own for label, own in zip(labels, probabilities.T, strict=True)}
    if by_label and hasattr(model, "schema_"):
        winners = probabilities.argmax(axis=1)  # Our trees promise as much, which spares a second walk.
    else:
        winners = classes.searchsorted(model.predict(frame))
    return pa.table({"prediction": pa.array(classes if typed else labels).take(winners)} | by_label)


def _unseen_categories(saved: SavedModel, X: pa.Table) -> dict[str, np.ndarray]:
    if not (schema := getattr(saved.model, "schema_", None)) or not schema.levels:
        return {}
    numbers = schema.convert(X, type(saved.model).__name__)
    return {
        X.column_names[index]: np.isnan(numbers[:, index]) & X[index].is_valid().to_numpy() for index in schema.levels
    }
