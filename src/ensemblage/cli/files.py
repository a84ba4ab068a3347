"""Open a table file of any supported format, to read it whole or in batches."""

import gzip
import io
import shutil
import tempfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, cast

from ensemblage.cli.console import InputError
from ensemblage.cli.decoding import find_encoding
from ensemblage.cli.delimited import read_delimited
from ensemblage.cli.parquet import read_parquet
from ensemblage.cli.table import Table
from ensemblage.cli.workbook import read_workbook, unpacked_size

MAX_BYTES = 2_000_000_000  # Of what is held in memory.
BATCH_BYTES = 1 << 23

_GZIP, _WORKBOOKS = b"\x1f\x8b", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET = b"PAR1\x15"  # With the next byte, lest a column be named PAR1.

Opener = Callable[[], IO[bytes]]
Batches = Callable[[], Iterator[Table]]  # Each call reads from the start.


def read_table(path: Path, expected: Collection[str], encoding: str | None = None, sheet: str | None = None) -> Table:
    """Read the format that the content has. The `expected` column names help to find the header."""
    _refuse_folder(path)
    with _reporting_damage(path), path.open("rb") as file:
        _check_size(str(path), path.stat().st_size)
        content = _read_bytes(str(path), gzip.open(file) if file.peek().startswith(_GZIP) else file)  # noqa: SIM115
    [table] = _reader(str(path), partial(io.BytesIO, content), expected, encoding, sheet, size=None)()
    return table


@contextmanager
def open_batches(path: Path, expected: Collection[str], encoding: str | None, sheet: str | None) -> Iterator[Batches]:
    """Like `read_table`, for a file of any size. Only a workbook is held whole."""
    _refuse_folder(path)
    with _reporting_damage(path), ExitStack() as closing:

        def copied(reopen: Opener) -> Opener:
            copy = Path(closing.enter_context(tempfile.TemporaryDirectory(prefix="ensemblage-")), "table")
            with reopen() as stream, copy.open("wb") as file:
                shutil.copyfileobj(stream, file)
            return lambda: copy.open("rb")

        def original() -> IO[bytes]:
            return path.open("rb")

        def unpacked() -> IO[bytes]:
            return cast(IO[bytes], gzip.GzipFile(fileobj=closing.enter_context(stored())))

        reopen = stored = original if path.is_file() else copied(original)  # A pipe can be read only once.
        if _starts_with(stored, _GZIP):
            reopen = copied(unpacked) if _starts_with(unpacked, _PARQUET) else unpacked  # Parquet is read out of order.
        yield _reader(str(path), reopen, expected, encoding, sheet, BATCH_BYTES)


def _refuse_folder(path: Path) -> None:
    if path.is_dir():
        advice = "fit and predict read a folder of Parquet files, and only with --scheduler ADDRESS, on a Dask cluster."
        raise InputError(f"{path} is a folder. Name one file instead. Only {advice}")


def _reader(
    source: str, reopen: Opener, expected: Collection[str], encoding: str | None, sheet: str | None, size: int | None
) -> Batches:
    if _starts_with(reopen, _WORKBOOKS):
        with reopen() as stream:
            content = _read_bytes(source, stream)
        _check_size(source, unpacked_size(content))
        table = read_workbook(source, content, expected, sheet)
        return lambda: _with_rows(source, iter([table]))
    if sheet is not None:
        raise InputError(f"{source} is not a workbook, so --sheet does not apply.")
    if _starts_with(reopen, _PARQUET):
        return lambda: _with_rows(source, read_parquet(source, reopen(), size))
    with reopen() as stream:
        found = find_encoding(source, stream, encoding)
    return lambda: _with_rows(source, read_delimited(source, reopen, found, expected, size))


def _with_rows(source: str, tables: Iterator[Table]) -> Iterator[Table]:
    has_rows = False
    for table in filter(len, tables):
        has_rows = True
        yield table
    if not has_rows:
        raise InputError(f"{source} has no rows of data.")


def _starts_with(reopen: Opener, marks: bytes | tuple[bytes, ...]) -> bool:
    with reopen() as stream:
        return stream.read(8).startswith(marks)


def _read_bytes(source: str, stream: IO[bytes] | gzip.GzipFile) -> bytes:
    content = io.BytesIO()
    while content.write(stream.read(1 << 24)):
        _check_size(source, content.tell())
    return content.getvalue()


def _check_size(source: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{source} holds more than {MAX_BYTES / 1e9:g} GB, which is the limit.")


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file: {error}") from error
