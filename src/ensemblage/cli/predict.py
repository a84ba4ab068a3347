"""`ensemblage predict`: a model and a table in, one answer for each row out."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.base import is_classifier

from ensemblage.cli.console import InputError, counted, listed, remark
from ensemblage.cli.files import read_table
from ensemblage.cli.forms import read_columns
from ensemblage.cli.notes import Notes
from ensemblage.cli.options import Hints
from ensemblage.cli.output import check_writable, is_parquet, write_table
from ensemblage.storage import load_with_notes


def predict_file(model_path: Path, path: Path, out: Path | None, hints: Hints) -> None:
    if out:
        check_writable(out, inputs=[model_path, path])
    typed = is_parquet(out)
    model, saved = load_with_notes(model_path)
    if not hasattr(model, "predict"):
        raise InputError(f"{model_path} holds a {type(model).__name__}, which makes no predictions.")
    notes = Notes.recall(model, saved)
    hints = replace(hints, encoding=hints.encoding or notes.encoding, missing=(*notes.missing, *hints.missing))
    columns = read_columns(read_table(path, notes.forms, hints.encoding), notes.forms, hints)
    X = pa.table({name: column.values for name, column in columns.items()})
    _remark_on_novelties(model, X, notes)
    write_table(_answers(model, X, notes, typed), out)


def _answers(model: Any, X: pa.Table, notes: Notes, typed: bool) -> pa.Table:
    if not is_classifier(model) or model.n_outputs_ > 1:
        predictions = model.predict(X)
        if predictions.ndim == 1:
            return pa.table({"prediction": predictions})
        return pa.table({f"prediction_{output}": values for output, values in enumerate(predictions.T, 1)})
    labels = [notes.spellings.get(str(label), str(label)) for label in model.classes_]
    probabilities = model.predict_proba(X)
    predictions = pa.array(model.classes_ if typed else labels).take(probabilities.argmax(axis=1))
    by_label = {f"probability_{label}": own for label, own in zip(labels, probabilities.T, strict=True)}
    return pa.table({"prediction": predictions} | by_label)


def _remark_on_novelties(model: Any, X: pa.Table, notes: Notes) -> None:
    """Count the rows whose answers rest on a rule, since training had nothing like them."""
    absent = {name: X[name].is_null().to_numpy() for name in X.column_names}
    _remark_on_rows(
        {name: absent[name] for name in notes.complete},
        "a missing value in a column that was complete in training",
        "Such a row follows the heavier branch at each split on that column.",
    )
    if model.schema_.levels:
        unusable = np.isnan(model.schema_.convert(X, type(model).__name__))
        _remark_on_rows(
            {name: unusable[:, position] & ~absent[name] for position, name in enumerate(X.column_names)},
            "a category that training never saw",
            "It is treated as missing.",
        )


def _remark_on_rows(flags: dict[str, np.ndarray], what: str, rule: str) -> None:
    if flagged := {name: rows for name, rows in flags.items() if rows.any()}:
        rows = int(np.any(list(flagged.values()), axis=0).sum())
        remark(f"{counted(rows, 'row')} had {what} ({listed(list(flagged))}). {rule}")
