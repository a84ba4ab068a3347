"""`fit` and `predict` with --scheduler: a Dask cluster reads a folder of Parquet files."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from sklearn.dummy import DummyClassifier, DummyRegressor

from ensemblage.cli.account import Account
from ensemblage.cli.console import InputError, remark
from ensemblage.cli.dataset import Dataset, dataset_of
from ensemblage.cli.fit import check_plan, estimator_for, tell_task
from ensemblage.cli.folders import Piece, glimpse, list_files, list_pieces, preview
from ensemblage.cli.forms import read_columns
from ensemblage.cli.options import AUTO, FOREST, Hints, Plan, Query, Task
from ensemblage.cli.output import check_writable, is_parquet
from ensemblage.cli.predict import Answered, Predicting, write_answers
from ensemblage.cli.saved import SavedModel
from ensemblage.cli.target import recall_target
from ensemblage.storage import save

try:
    from ensemblage.dask.fitting import fit_on_samples, results_of
    from ensemblage.dask.predicting import as_task
except ModuleNotFoundError as error:
    raise InputError(str(error)) from error

import dask
from distributed import Client, KilledWorker

_SECONDS_TO_CONNECT = 3


@contextmanager
def _connected(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        advice = "Check that one is running there, and that the address looks like tcp://HOST:8786."
        raise InputError(f"Cannot reach a Dask scheduler at {address}. {advice}") from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # It is the model, which is sent once.
        if not client.nthreads():
            remark(f"The scheduler at {address} has no workers yet. Waiting for one; Ctrl-C gives up.")
        try:
            yield client
        except KilledWorker as error:
            advice = "If they ran out of memory, lower --sample-rows, or write the files with smaller row groups."
            raise InputError(f"Workers keep dying. {advice}") from error


def _choose_model(plan: Plan) -> str:
    if plan.model == AUTO:
        raise InputError("--model auto does not work with --scheduler. Use boosting or forest.")
    local = {"--time-limit": plan.time_limit, "--metric": plan.metric, "--time-order": plan.time_order}
    for option, value in (local | {"--group": plan.group, "--report": plan.report}).items():
        if value is not None:
            raise InputError(f"{option} does not work with --scheduler.")
    name = plan.model or (FOREST if plan.trees else "boosting")
    check_plan(plan, name)
    return name


def _pieces(path: Path, out: Path | None, hints: Hints, *inputs: Path) -> list[Piece]:
    if hints.sheet is not None:
        raise InputError("--scheduler reads Parquet files, so --sheet does not apply.")
    files = list_files(path)
    if out:
        check_writable(out, inputs=[*inputs, *files])
    return list_pieces(path, files)


def fit_folder(
    address: str, sample_rows: int | None, path: Path, out: Path, plan: Plan, hints: Hints, account: Account
) -> None:
    name, pieces = _choose_model(plan), _pieces(path, out, hints)
    with _connected(address) as client:
        data = _survey(client, path, pieces, plan, hints)
        _tell_table(account, path, pieces, data)
        tell_task(account, data, plan)
        estimator = estimator_for(name, plan, data.target.task)
        if hasattr(estimator, "oob_score"):
            estimator.set_params(oob_score=False)
        stand_in = DummyClassifier() if data.target.task is Task.CLASSIFICATION else DummyRegressor()
        reading = as_task((SavedModel(stand_in.fit(data.X, data.y), data.notes), hints))
        partitions = [dask.delayed(partial(_training_rows, piece))(reading) for piece in pieces]
        model = fit_on_samples(client, estimator, partitions, {}, sample_rows, None, partial(_tell_samples, account))
    save(model, out, replace(data.notes, digest=None).to_json())
    account.tell("Saved", "{model} in {path}", model=type(model).__name__, path=str(out))


def _survey(client: Client, path: Path, pieces: list[Piece], plan: Plan, hints: Hints) -> Dataset:
    n_rows, has_classes = sum(piece.n_rows for piece in pieces), plan.task is Task.CLASSIFICATION
    looks = [dask.delayed(partial(glimpse, it, it.n_rows / n_rows, plan.target, has_classes))() for it in pieces]
    data = dataset_of(preview(path, list(results_of(client, looks))), plan, hints)
    # The preview has a gap from each column that has any, but need not have one of --missing's markers.
    return replace(data, notes=replace(data.notes, complete=[])) if hints.missing else data


def _training_rows(piece: Piece, reading: Any) -> dict[str, Any]:
    """Read as the preview was. The model in `reading` stands in for the one to come, and knows only its classes."""
    (saved, hints), table = reading.value, piece.read()
    target = saved.notes.target
    columns = read_columns(table, {**saved.notes.forms, target: saved.target_form}, hints)
    labels = columns.pop(target)
    X = pa.table({name: column.values for name, column in columns.items()})
    if labels.values.null_count == len(X):
        return {"X": X[:0], "y": labels.values[:0].to_numpy(zero_copy_only=False)}
    answers = recall_target(table, target, labels, saved)
    return {"X": X.filter(answers.known), "y": answers.y}


def _tell_table(account: Account, path: Path, pieces: list[Piece], data: Dataset) -> None:
    template = "{path}: {rows:counted row} in {files:counted file}, {columns:counted column} to learn from"
    sizes = {"rows": sum(piece.n_rows for piece in pieces), "files": len({piece.path for piece in pieces})}
    account.tell("Table", template, path=str(path), **sizes, columns=data.X.num_columns)
    account.tell_readings(data.notes.readings)


def _tell_samples(account: Account, n_samples: int, size: int, n_rows: int) -> None:
    template = "{count:,} of about {size:counted row}, from the {rows:,} that have a target"
    account.tell("Samples", template, count=n_samples, size=size, rows=n_rows)


def predict_folder(
    address: str, model_path: Path, path: Path, out: Path | None, query: Query, hints: Hints, account: Account
) -> None:
    pieces, typed = _pieces(path, out, hints, model_path), is_parquet(out)
    saved = SavedModel.open(model_path, query.trust, query.text)
    hints = saved.notes.complete_hints(hints)
    job = Predicting.plan(saved, lambda: map(Piece.read, pieces), hints, query.keep, typed)
    with _connected(address) as client:
        shared = client.compute(as_task(job))
        answered = _in_order(client, lambda piece: client.submit(partial(_answer, piece), shared, pure=False), pieces)
        write_answers(answered, saved, out, account)


def _answer(piece: Piece, job: Any) -> list[Answered]:
    table = piece.read()
    return list(job.value.answer(lambda: iter([table])))


def _in_order(client: Client, submit: Callable[[Piece], Any], pieces: Sequence[Piece]) -> Iterator[Answered]:
    """Only a few pieces are ahead of the writer, so that answers do not pile up on the workers."""
    pending, most = deque[Any](), 2 * sum(client.nthreads().values())
    for piece in pieces:
        pending.append(submit(piece))
        if len(pending) > most:
            yield from pending.popleft().result()
    while pending:
        yield from pending.popleft().result()
