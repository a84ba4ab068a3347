"""`ensemblage fit`: a table in, a model file and a short account out."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.base import is_classifier

import ensemblage
from ensemblage.base.tree_view import normalised
from ensemblage.boosting.adaboost_rounds import CHANCE, PERFECT
from ensemblage.cli.account import tell, tell_columns
from ensemblage.cli.console import InputError, counted, listed, quoted, remark
from ensemblage.cli.files import read_table
from ensemblage.cli.forms import Form, read_columns, wanted_forms
from ensemblage.cli.notes import Notes
from ensemblage.cli.options import MODELS, Hints, Plan, Task
from ensemblage.cli.output import check_writable
from ensemblage.cli.table import Table
from ensemblage.cli.target import Target, read_target
from ensemblage.storage import save

_LEADING_COLUMNS = 5
_ROWS_JUDGED = 5_000  # Enough to rank columns, in a small part of the time that a large fit takes.
_EARLY_STOPS = {PERFECT: "one fitted every row", CHANCE: "one was no better than chance"}


def fit_file(path: Path, out: Path, plan: Plan, hints: Hints) -> None:
    if plan.trees and not MODELS[plan.model].size:
        raise InputError(f"--trees does not apply to --model {plan.model}.")
    check_writable(out, inputs=[path])
    table = read_table(path, [plan.target, *plan.drop, *plan.text], hints.encoding)
    name = table.find(plan.target)
    columns = read_columns(table, _wanted_forms(table, name, plan), hints)
    target = read_target(table, name, columns.pop(name), plan.task)
    if unknown := target.known.false_count:
        remark(f"{path}: {counted(unknown, 'row')} without a target left out.")

    features = {name: column.values.filter(target.known) for name, column in columns.items()}
    features = {name: values for name, values in features.items() if values.null_count < len(values)}
    if not features:
        raise InputError(f"{path} has no column to learn from, apart from the target.")
    tell("Table", f"{path}: {counted(len(target.y), 'row')}, {counted(len(features), 'column')} to learn from")
    tell_columns(columns, features)
    tell("Task", _describe_task(target, plan))

    X = pa.table(features)
    model = _estimator(plan, target.task).fit(X, target.y)
    notes = Notes(
        forms={name: columns[name].form for name in features},
        complete=[name for name, values in features.items() if not values.null_count],
        spellings=target.spellings,
        missing=list(hints.missing),
        encoding=hints.encoding,
    )
    save(model, out, notes.to_json())
    _tell_early_stop(model)
    _tell_held_out_score(model)
    _tell_score(model, target)
    _tell_leading_columns(model, X, target)
    tell("Saved", f"{type(model).__name__} in {out}")


def _wanted_forms(table: Table, target: str, plan: Plan) -> dict[str, Form | None]:
    forms = wanted_forms(table, plan.drop, plan.text)
    if target not in forms:
        raise InputError(f"{quoted(target)} is the target, so --drop cannot name it.")
    return forms


def _estimator(plan: Plan, task: Task) -> Any:
    recipe = MODELS[plan.model]
    role = "Classifier" if task is Task.CLASSIFICATION else "Regressor"
    model = getattr(ensemblage, recipe.family + role)(random_state=plan.seed)
    if plan.trees and recipe.size:
        model.set_params(**{recipe.size: plan.trees})
    if hasattr(model, "verbose"):
        model.set_params(verbose=int(sys.stderr.isatty()))
    if recipe.out_of_bag:
        model.set_params(oob_score=True)
    return model


def _describe_task(target: Target, plan: Plan) -> str:
    text = f"{target.task} of {quoted(target.name)}"
    if target.task is Task.CLASSIFICATION:
        labels = [target.spellings.get(str(label), str(label)) for label in sorted(set(target.y))]
        text += f" into {listed(labels)}"
    return text if plan.task else f"{text} (inferred; --task overrides)"


def _tell_early_stop(model: Any) -> None:
    if reason := _EARLY_STOPS.get(getattr(model, "stop_reason_", "")):
        tell("Stopped", f"after {counted(len(model), 'tree')} of {model.n_estimators}: {reason}")


def _tell_held_out_score(model: Any) -> None:
    if getattr(model, "do_early_stopping_", False):
        first, last = -model.validation_score_[[0, -1]]
        if model.n_iter_ < model.max_iter:
            tell(
                "Stopped", f"after {counted(model.n_iter_, 'round')} of {model.max_iter}: held-out rows gained no more"
            )
        if is_classifier(model):
            tell("Score", f"log loss {last:.3f} on a held-out tenth, against {first:.3f} for the classes' shares")
        elif first:
            tell("Score", f"R2 {1 - last / first:.3f} on a held-out tenth, against 0 for the mean")


def _tell_score(model: Any, target: Target) -> None:
    score = getattr(model, "oob_score_", np.nan)
    if not np.isfinite(score):
        return
    if target.task is Task.CLASSIFICATION:
        commonest = np.unique(target.y, return_counts=True)[1].max() / len(target.y)
        text = f"accuracy {score:.3f} out of bag, against {commonest:.3f} for the commonest class"
    else:
        text = f"R2 {score:.3f} out of bag, against 0 for the mean"
    if model.oob_coverage_ < 1:
        text += f" (on the {np.floor(100 * model.oob_coverage_):.0f}% of rows that some tree never saw)"
    tell("Score", text)


def _tell_leading_columns(model: Any, X: pa.Table, target: Target) -> None:
    if getattr(model, "oob_coverage_", 0):
        rises = model.oob_permutation_importance(X, target.y, max_samples=_ROWS_JUDGED).importances_mean
        shares, whole = normalised(rises.clip(0)), "the rise in out-of-bag error when a column is shuffled"
    else:
        shares, whole = model.feature_importances_, "the decrease in impurity"
    ranked = sorted(zip(shares, X.column_names, strict=True), key=lambda pair: -pair[0])
    if leading := [f"{quoted(name)} {share:.0%}" for share, name in ranked[:_LEADING_COLUMNS] if share > 0]:
        tell("Leading", f"{', '.join(leading)} (of {whole})")
