"""The commands and their options. Each imports its work when run, so that `--help` is quick."""

import io
import os
import sys
import time
import warnings
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ensemblage import __version__
from ensemblage.cli.account import accounting
from ensemblage.cli.arguments import (
    Dates,
    Decimal,
    Drop,
    Encoding,
    Json,
    Keep,
    Missing,
    ModelPath,
    Results,
    Scheduler,
    Seed,
    Sheet,
    TablePath,
    Text,
    Trust,
    examples,
    read_hints,
)
from ensemblage.cli.console import remark, say, say_aside
from ensemblage.cli.options import METRICS, MODELS, Plan, Query, Search, Task

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

Model = StrEnum("Model", {name: name for name in MODELS})  # type: ignore[misc]
Metric = StrEnum("Metric", {name: name for name in METRICS})  # type: ignore[misc]


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"ensemblage {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Ensemble learning for tables."""


@app.command(
    epilog=examples(
        "fit loans.csv --target default --report loans.html",
        "fit sales.parquet --target units --time-order date --time-limit 300 --metric mae",
        "fit visits.xlsx --target cost --group patient --drop notes --out cost.ens",
        "fit trips/ --target fare --scheduler tcp://127.0.0.1:8786",
    )
)
def fit(
    table: TablePath,
    target: Annotated[str, Option(metavar="COLUMN", help="The column to predict.")],
    model: Annotated[Model | None, Option(help="By default auto: the best ensemble that the time allows.")] = None,
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="For auto; 60 by default.")] = None,
    metric: Annotated[Metric | None, Option(help="What auto aims at; log_loss or rmse by default.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a report.")] = None,
    task: Annotated[Task | None, Option(help="Inferred from the target if not given.")] = None,
    out: Annotated[Path | None, Option(metavar="MODEL", help="By default, the table's stem plus .ens.")] = None,
    seed: Seed = Plan.seed,
    trees: Annotated[int | None, Option(metavar="N", min=1, max=100_000, help="Or rounds; not for auto.")] = None,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="Rows that share its value, such as a patient's, stay together.")
    ] = None,
    time_order: Annotated[
        str | None, Option(metavar="COLUMN", help="Its dates order the rows; models are judged on later ones.")
    ] = None,
    drop: Drop = None,
    text: Text = None,
    missing: Missing = None,
    decimal: Decimal = None,
    dates: Dates = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    scheduler: Scheduler = None,
    sample_rows: Annotated[
        int | None, Option(metavar="N", min=1, help="With --scheduler: the most rows that one task learns from.")
    ] = None,
    json: Json = False,
) -> None:
    """Learn to predict one column of a table from the others. Ctrl-C saves the best ensemble so far."""
    if time_limit is not None and not 0 < time_limit <= 10**7:
        raise typer.BadParameter(f"{time_limit} is not a number of seconds above 0.", param_hint="--time-limit")
    if sample_rows and scheduler is None:
        raise typer.BadParameter("it needs --scheduler.", param_hint="--sample-rows")
    started = time.perf_counter()
    from ensemblage.cli.fit import fit_file

    columns = tuple(drop or ()), tuple(text or ()), group, time_order
    plan = Plan(target, model, task, seed, trees, *columns, time_limit, metric and metric.value, report)
    stem = Path(table.stem).stem if table.suffix.lower() == ".gz" else table.absolute().stem
    hints = read_hints(encoding, decimal, dates, missing, sheet)
    with accounting(json) as account:
        if scheduler is not None:
            from ensemblage.cli.cluster import fit_folder

            return fit_folder(scheduler, sample_rows, table, out or Path(f"{stem}.ens"), plan, hints, account)
        is_whole = fit_file(table, out or Path(f"{stem}.ens"), plan, hints, account, started)
    if not is_whole:
        raise typer.Exit(130)


@app.command(
    epilog=examples("predict loans.ens new.csv", "predict loans.ens new.csv.gz --keep id --out answers.parquet")
)
def predict(
    model: ModelPath,
    table: TablePath,
    out: Results = None,
    keep: Keep = None,
    trust: Trust = None,
    text: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Read it as text, if the model does not say. Repeatable.")
    ] = None,
    missing: Missing = None,
    decimal: Decimal = None,
    dates: Dates = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Predict each row of a table of any size, as CSV on standard output."""
    if json and not out:
        raise typer.BadParameter("it needs --out, since the predictions take standard output.", param_hint="--json")
    from ensemblage.cli.predict import predict_file

    query = Query(tuple(keep or ()), tuple(text or ()), tuple(trust or ()))
    hints = read_hints(encoding, decimal, dates, missing, sheet)
    with accounting(json, aside=_may_be_standard_output(out)) as account:
        if scheduler is not None:
            from ensemblage.cli.cluster import predict_folder

            return predict_folder(scheduler, model, table, out, query, hints, account)
        predict_file(model, table, out, query, hints, account)


@app.command(
    epilog=examples("anomalies orders.csv --keep id --out scores.csv", "anomalies orders.csv --share 0.01 --json")
)
def anomalies(
    table: TablePath,
    out: Results = None,
    keep: Keep = None,
    share: Annotated[float | None, Option(metavar="P", help="Flag this share of the rows, such as 0.01.")] = None,
    top: Annotated[int, Option(metavar="N", min=0, help="How many rows to print.")] = Search.top,
    seed: Seed = Search.seed,
    trees: Annotated[int, Option(metavar="N", min=1, max=100_000, help="More give steadier scores.")] = Search.trees,
    drop: Drop = None,
    text: Text = None,
    missing: Missing = None,
    decimal: Decimal = None,
    dates: Dates = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    json: Json = False,
) -> None:
    """Score how unusual each row of a table is, and say why."""
    if share is not None and not 0 < share <= 0.5:
        raise typer.BadParameter(f"{share} is not above 0 and at most 0.5.", param_hint="--share")
    from ensemblage.cli.anomalies import search_file

    search = Search(share, top, seed, trees, tuple(drop or ()), tuple(text or ()), tuple(keep or ()))
    with accounting(json, aside=_may_be_standard_output(out)) as account:
        search_file(table, out, search, read_hints(encoding, decimal, dates, missing, sheet), account)


@app.command(epilog=examples("report loans.ens --out loans.html", "report loans.ens later.csv --out later.html"))
def report(
    model: ModelPath,
    out: Annotated[Path, Option(metavar="FILE.html", help="The file to write.")],
    table: Annotated[
        Path | None, Argument(metavar="[TABLE]", help="Rows that the model never saw, with their targets.")
    ] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="If it is not the one that fit was given.")] = None,
    trust: Trust = None,
    missing: Missing = None,
    decimal: Decimal = None,
    dates: Dates = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    json: Json = False,
) -> None:
    """Write one HTML file that says how good a model is, and why."""
    from ensemblage.cli.report import report_file

    hints = read_hints(encoding, decimal, dates, missing, sheet)
    with accounting(json, aside=_may_be_standard_output(out)) as account:
        report_file(model, table, out, target, trust or (), hints, account)


@app.command(epilog=examples("demo"))
def demo() -> None:
    """Fit and predict on a real table, leaving no files behind."""
    from ensemblage.cli.demo import run_demo

    run_demo()


@app.command(epilog=examples("warmup"))
def warmup() -> None:
    """Compile the kernels now, so that the first fit does not have to."""
    from ensemblage import boosting, forests

    forests.warm_up()
    boosting.warm_up()
    say("The kernels are compiled.")


def _may_be_standard_output(out: Path | None) -> bool:
    return out is None or (out.exists() and not out.is_file())


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # The locale must not decide which labels can be written.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: remark(f"Warning: {message}")
            app(arguments, prog_name="ensemblage")  # Typer turns Ctrl-C into status 130.
    except OSError as error:
        _fail(f"{os.fsdecode(error.filename)}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        _fail("Out of memory. Use fewer rows, columns or trees.")
    except ValueError as error:
        _fail(str(error))


def _fail(message: str) -> None:
    say_aside(f"Error: {message}")
    sys.exit(1)
