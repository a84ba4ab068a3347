"""The commands and their options. Each imports its work when run, so that `--help` is quick."""

import codecs
import io
import os
import sys
import warnings
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ensemblage import __version__
from ensemblage.cli.console import InputError, quoted, remark, say
from ensemblage.cli.options import MODELS, DateOrder, DecimalMark, Hints, Plan, Search, Task

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

Model = StrEnum("Model", {name: name for name in MODELS})  # type: ignore[misc]
TablePath = Annotated[Path, Argument(metavar="TABLE", help="A CSV or Parquet file.")]
Results = Annotated[Path | None, Option(metavar="FILE", help="A .csv or .parquet file to write.")]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="Fixes the result.")]
Drop = Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave it out. Repeatable.")]
Text = Annotated[list[str] | None, Option(metavar="COLUMN", help="Read it as text. Repeatable.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The encoding of text that is not Unicode.")]
Decimal = Annotated[DecimalMark | None, Option(help="The decimal mark, for numbers such as 1,234.")]
Dates = Annotated[DateOrder | None, Option(help="The order of dates such as 01/02/2024.")]
Missing = Annotated[list[str] | None, Option(metavar="VALUE", help="Another spelling of no value. Repeatable.")]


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


@app.command()
def fit(
    table: TablePath,
    target: Annotated[str, Option(metavar="COLUMN", help="The column to predict.")],
    model: Annotated[Model, Option(help="The kind of model.")] = Model[Plan.model],
    task: Annotated[Task | None, Option(help="Inferred from the target if not given.")] = None,
    out: Annotated[Path | None, Option(metavar="MODEL", help="By default, the table's stem plus .ens.")] = None,
    seed: Seed = Plan.seed,
    trees: Annotated[int | None, Option(metavar="N", min=1, max=100_000, help="Or rounds. 100; adaboost 50.")] = None,
    drop: Drop = None,
    text: Text = None,
    missing: Missing = None,
    decimal: Decimal = None,
    dates: Dates = None,
    encoding: Encoding = None,
) -> None:
    """Learn to predict one column of a table from the others."""
    from ensemblage.cli.fit import fit_file

    plan = Plan(target, model, task, seed, trees, tuple(drop or ()), tuple(text or ()))
    stem = Path(table.stem).stem if table.suffix.lower() == ".gz" else table.stem
    fit_file(table, out or Path(f"{stem}.ens"), plan, _hints(encoding, decimal, dates, missing))


@app.command()
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that fit wrote.")],
    table: TablePath,
    out: Results = None,
    missing: Missing = None,
    decimal: Decimal = None,
    dates: Dates = None,
    encoding: Encoding = None,
) -> None:
    """Predict each row of a table, as CSV on standard output."""
    from ensemblage.cli.predict import predict_file

    predict_file(model, table, out, _hints(encoding, decimal, dates, missing))


@app.command()
def anomalies(
    table: TablePath,
    out: Results = None,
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
) -> None:
    """Score how unusual each row of a table is, and say why."""
    if share is not None and not 0 < share <= 0.5:
        raise typer.BadParameter(f"{share} is not above 0 and at most 0.5.", param_hint="--share")
    from ensemblage.cli.anomalies import search_file

    search = Search(share, top, seed, trees, tuple(drop or ()), tuple(text or ()))
    search_file(table, out, search, _hints(encoding, decimal, dates, missing))


@app.command()
def demo() -> None:
    """Fit and predict on a real table, leaving no files behind."""
    from ensemblage.cli.demo import run_demo

    run_demo()


@app.command()
def warmup() -> None:
    """Compile the kernels now, so that the first fit does not have to."""
    from ensemblage import boosting, forests

    forests.warm_up()
    boosting.warm_up()
    say("The kernels are compiled.")


def _hints(encoding: str | None, decimal: str | None, dates: str | None, missing: list[str] | None) -> Hints:
    try:
        encoding = encoding and codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"--encoding {quoted(str(encoding))} is unknown. Try one such as cp1251.") from None
    return Hints(encoding, decimal, dates, tuple(marker.strip() for marker in missing or ()))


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
    remark(f"Error: {message}")
    sys.exit(1)
