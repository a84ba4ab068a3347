"""`ensemblage fit`: a table in, a model file and a short account out."""

import sys
import time
from pathlib import Path
from typing import Any

from sklearn.base import clone

import ensemblage
from ensemblage.auto import Interrupted
from ensemblage.auto.splits import TooFewRowsError
from ensemblage.cli.account import Account
from ensemblage.cli.console import InputError, remark
from ensemblage.cli.dataset import Dataset, read_dataset
from ensemblage.cli.findings import tell_findings
from ensemblage.cli.notes import spelled
from ensemblage.cli.options import AUTO, FOREST, MODELS, Hints, Plan, Task
from ensemblage.cli.output import check_writable
from ensemblage.storage import save


def fit_file(path: Path, out: Path, plan: Plan, hints: Hints, account: Account, started: float | None = None) -> bool:
    """Returns False if Ctrl-C cut the search short. The time limit counts from `started`, on `time.perf_counter`."""
    name = plan.model or (FOREST if plan.trees else AUTO)
    check_plan(plan, name)
    check_writable(out, inputs=[path])
    if plan.report:
        _check_report(plan.report, path, out)
    data = read_dataset(path, plan, hints)
    _tell_data(account, path, data, plan)
    model, is_whole = _fit_auto(data, plan, started) if name == AUTO else (_fit(name, data, plan), True)
    save(model, out, data.notes.to_json())
    tell_findings(account, model, data)
    account.tell("Saved", "{model} in {path}", model=type(model).__name__, path=str(out))
    if plan.report:
        _write_report(plan.report, model, data, account)
    return is_whole


def check_plan(plan: Plan, name: str) -> None:
    recipe = MODELS[name]
    if plan.trees and not recipe.size:
        raise InputError(f"--trees does not apply to --model {name}.")
    if plan.group is not None and not recipe.groups:
        able = " or ".join(f"--model {name}" for name, recipe in MODELS.items() if recipe.groups)
        raise InputError(f"--model {name} cannot keep groups together. Use {able}, or --drop the column.")
    given = {"--time-limit": plan.time_limit, "--metric": plan.metric, "--time-order": plan.time_order}
    for option, value in given.items():
        if value is not None and name != AUTO:
            raise InputError(f"{option} applies only to --model auto{'' if plan.model else ', and --trees does not'}.")


def _check_report(report: Path, path: Path, out: Path) -> None:
    if report.resolve() == out.resolve() or (report.exists() and report.samefile(path)):
        raise InputError(f"Cannot write the report to {report}: that is the table or the model. Name another file.")
    check_writable(report, inputs=[])


def _write_report(out: Path, model: Any, data: Dataset, account: Account) -> None:
    """A model that keeps no record of its scores is cross-validated."""
    from ensemblage.cli.report import write_report

    if hasattr(model, "findings_"):
        return write_report(out, account, data.notes, model)
    quiet = {name: False for name in ("verbose", "oob_score") if hasattr(model, name)}
    write_report(out, account, data.notes, clone(model).set_params(**quiet), data.X, data.y, groups=data.groups)


def _fit_auto(data: Dataset, plan: Plan, started: float | None) -> tuple[Any, bool]:
    model = estimator_for(AUTO, plan, data.target.task)
    model.set_params(metric=plan.metric, time_limit=plan.time_limit or model.time_limit)
    spent = 0 if started is None else min(time.perf_counter() - started, model.time_limit / 2)
    try:
        return model._fit(data.X, data.y, None, data.groups, data.times, spent), True
    except Interrupted as interrupt:
        remark("Interrupted. Saving the best ensemble so far; Ctrl-C again gives it up.")
        return interrupt.best_so_far(), False
    except KeyboardInterrupt:
        remark("Interrupted before any member had finished, so nothing is saved.")
        raise
    except TooFewRowsError as error:
        if plan.model or plan.metric or plan.time_order:
            raise
        remark(f"{error} Fitting a forest instead.")
        return _fit(FOREST, data, plan), True


def _fit(name: str, data: Dataset, plan: Plan) -> Any:
    groups = {} if data.groups is None else {"groups": data.groups}
    return estimator_for(name, plan, data.target.task).fit(data.X, data.y, **groups)


def estimator_for(name: str, plan: Plan, task: Task) -> Any:
    recipe = MODELS[name]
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
    source = str(path)
    left_out = "{path}: {rows:counted row} without a target left out."
    account.remark("without_target", left_out, path=source, rows=data.rows_without_target)
    size = "{path}: {rows:counted row}, {columns:counted column} to learn from"
    account.tell("Table", size, path=source, rows=len(data.X), columns=data.X.num_columns)
    account.tell_readings(data.notes.readings)
    if data.groups is not None:
        account.tell("Groups", "{count:,}, each of which is kept together", count=int(data.groups.max()) + 1)
    tell_task(account, data, plan)


def tell_task(account: Account, data: Dataset, plan: Plan) -> None:
    target = data.target
    classes = spelled(sorted(set(data.y)), target.spellings) if target.task is Task.CLASSIFICATION else None
    task = "{kind} of {target:quoted}" + (" into {classes:listed}" if classes else "")
    task += "" if plan.task else " (inferred; --task overrides)"
    account.tell("Task", task, kind=target.task, target=target.name, classes=classes, inferred=not plan.task)
