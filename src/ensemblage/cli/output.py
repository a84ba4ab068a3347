"""Write results: all of a file or none of it, and never over an input."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from ensemblage.cli.console import InputError, results
from ensemblage.cli.csv_text import header_line, row_lines
from ensemblage.storage.atomic import replacing

_CELLS_AT_ONCE = 2**18
_HELD_IN_MEMORY = 2**23

Writer = Callable[[pa.Table], None]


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
    with writing(path) as write:
        write(table)


@contextmanager
def writing(path: Path | None) -> Iterator[Writer]:
    """Yield a function that takes the rows in batches. None of them appears unless the block ends without an error."""
    if path is None:
        with tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY, "w+", encoding="utf-8", newline="") as draft:
            yield _csv_writer(draft, sys.stdout.isatty())
            draft.seek(0)
            with results() as stream:
                shutil.copyfileobj(draft, stream)
    elif is_parquet(path):
        with replacing(path) as place, place.open("wb") as file, ExitStack() as closing:
            yield _parquet_writer(file, closing)
    else:
        with replacing(path) as place, place.open("w", encoding="utf-8", newline="") as stream:
            yield _csv_writer(stream, stream.isatty())


def _csv_writer(stream: IO[str], for_terminal: bool) -> Writer:
    has_header = False

    def write(table: pa.Table) -> None:
        nonlocal has_header
        if not has_header:
            has_header = bool(stream.write(header_line(table, for_terminal)))
        step = 1 + _CELLS_AT_ONCE // table.num_columns
        for first in range(0, len(table), step):
            stream.write(row_lines(table[first : first + step], for_terminal))

    return write


def _parquet_writer(file: IO[bytes], closing: ExitStack) -> Writer:
    writer = None  # DuckDB's would rename one of probability_a and probability_A.

    def write(table: pa.Table) -> None:
        nonlocal writer
        writer = writer or closing.enter_context(pq.ParquetWriter(file, table.schema))
        writer.write_table(table)

    return write
