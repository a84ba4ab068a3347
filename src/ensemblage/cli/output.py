"""Write results: all of a file or none of it, and never over an input."""

import csv
import re
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from ensemblage.cli.console import InputError, printable, results
from ensemblage.storage.atomic import replacing

_ROWS_AT_ONCE = 10_000
_FORMULA = re.compile(r"\s*[-+=@]|\t")
_HARMLESS = re.compile(r"[-+]+|[=@]|[-+][\d.,]+([eE][-+]?\d+)?%?")


def check_writable(path: Path, inputs: Iterable[Path]) -> None:
    """Fail now, rather than after the work is done."""
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if path.exists() and not path.is_file():
        return  # A device or a pipe.
    if path.exists() and any(map(path.samefile, inputs)):
        raise InputError(f"Cannot write {path}: it is also an input. Name another file with --out.")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def is_parquet(path: Path | None) -> bool:
    suffix = path.suffix.lower() if path else ""
    if suffix not in ("", ".csv", ".txt", ".parquet", ".pq"):
        raise InputError(f"Cannot write {path}: --out takes a .csv or a .parquet file.")
    return suffix in (".parquet", ".pq")


def write_table(table: pa.Table, path: Path | None) -> None:
    if path is None:
        with results() as stream:
            _write_csv(table, stream)
    elif is_parquet(path):
        with replacing(path) as draft, draft.open("wb") as file:
            pq.write_table(table, file)  # DuckDB would rename one of probability_a and probability_A.
    else:
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
            _write_csv(table, stream)


def _write_csv(table: pa.Table, stream: TextIO) -> None:
    @cache
    def inert(text: str) -> str:
        """Text that neither a spreadsheet nor a terminal will act on."""
        text = text.replace("\r", "\n")  # The writer may leave it unquoted, which would start a row.
        if _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
            text = "'" + text
        return printable(text) if stream.isatty() else text

    def cells(column: pa.Array) -> Iterable[object]:
        return map(inert, column.fill_null("").to_pylist()) if column.type == pa.string() else column.to_pylist()

    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(inert, table.column_names))
    for batch in table.to_batches(_ROWS_AT_ONCE):
        writer.writerows(zip(*map(cells, batch.columns), strict=True))
