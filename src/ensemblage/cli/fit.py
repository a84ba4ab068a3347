"""`ensemblage fit`: a table in, a model file and a short account out."""

import sys
from pathlib import Path
from typing import Any

import ensemblage
from ensemblage.cli.account import Account
from ensemblage.cli.console import InputError
from ensemblage.cli.dataset import Dataset, read_dataset
from ensemblage.cli.findings import tell_findings
from ensemblage.cli.notes import spelled
from ensemblage.cli.options import MODELS, Hints, Plan, Task
from ensemblage.cli.output import check_writable
from ensemblage.storage import save


def fit_file(path: Path, out: Path, plan: Plan, hints: Hints, account: Account) -> None:
    _check_plan(plan)
    check_writable(out, inputs=[path])
    data = read_dataset(path, plan, hints)
    _tell_data(account, path, data, plan)
    model = _estimator(plan, data.target.task)
    model.fit(data.X, data.y, **({} if data.groups is None else {"groups": data.groups}))
    save(model, out, data.notes.to_json())
    tell_findings(account, model, data)
    account.tell("Saved", "{model} in {path}", model=type(model).__name__, path=str(out))


def _check_plan(plan: Plan) -> None:
    recipe = MODELS[plan.model]
    if plan.trees and not recipe.size:
        raise InputError(f"--trees does not apply to --model {plan.model}.")
    if plan.group is not None and not recipe.groups:
        able = " or ".join(f"--model {name}" for name, recipe in MODELS.items() if recipe.groups)
        raise InputError(f"--model {plan.model} cannot keep groups together. Use {able}, or --drop the column.")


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


def _tell_data(account: Account, path: Path, data: Dataset, plan: Plan) -> None:
    source, target = str(path), data.target
    left_out = "{path}: {rows:counted row} without a target left out."
    account.remark("without_target", left_out, path=source, rows=data.rows_without_target)
    size = "{path}: {rows:counted row}, {columns:counted column} to learn from"
    account.tell("Table", size, path=source, rows=len(data.X), columns=data.X.num_columns)
    account.tell_readings(data.notes.readings)
    if data.groups is not None:
        account.tell("Groups", "{count:,}, each of which is kept together", count=int(data.groups.max()) + 1)
    classes = spelled(sorted(set(data.y)), target.spellings) if target.task is Task.CLASSIFICATION else None
    task = "{kind} of {target:quoted}" + (" into {classes:listed}" if classes else "")
    task += "" if plan.task else " (inferred; --task overrides)"
    account.tell("Task", task, kind=target.task, target=target.name, classes=classes, inferred=not plan.task)
