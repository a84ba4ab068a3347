"""Open a table file of any supported format."""

import gzip
import zlib
from collections.abc import Collection
from encodings import normalize_encoding
from pathlib import Path
from typing import IO

import duckdb
from charset_normalizer import from_bytes

from ensemblage.cli.console import InputError, remark
from ensemblage.cli.database import sandbox
from ensemblage.cli.delimited import read_delimited
from ensemblage.cli.table import Table, check_width

MAX_BYTES = 2_000_000_000
MAX_PARQUET_CELLS = 500_000_000

_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_UNICODE = ["ascii", "utf_8", "utf_16", "utf_32"]


def read_table(path: Path, expected: Collection[str], encoding: str | None = None) -> Table:
    """Read CSV or Parquet, as the content says. The `expected` column names help to find a CSV's header."""
    source, content = str(path), _read_bytes(path)
    if content.startswith(_WORKBOOKS):
        raise InputError(f"{source} is a workbook or a zip archive. Save the table as CSV or Parquet.")
    if content.startswith(_PARQUET + b"\x15"):  # With the next byte, lest a column be named PAR1.
        table = _read_parquet(source, content)
    else:
        table = read_delimited(source, _decode(source, content, encoding), expected)
    if not len(table):
        raise InputError(f"{source} has no rows of data.")
    return table


def _read_bytes(path: Path) -> bytes:
    too_large = InputError(f"{path} holds more than {MAX_BYTES / 1e9:g} GB, which is the limit.")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    with path.open("rb") as file:
        stream: IO[bytes] | gzip.GzipFile = gzip.open(file) if file.peek().startswith(_GZIP) else file  # noqa: SIM115
        content = bytearray()
        try:
            while block := stream.read(1 << 24):
                content += block
                if len(content) > MAX_BYTES:
                    raise too_large
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path} is a damaged gzip file: {error}") from error
    return bytes(content)


def _decode(source: str, content: bytes, encoding: str | None) -> str:
    # A table has too little prose to tell code pages apart, so just one competes, and Unicode goes first.
    candidates = [*_UNICODE, normalize_encoding(encoding or "cp1252")]
    matches = from_bytes(content, cp_isolation=candidates, threshold=float("inf"), preemptive_behaviour=False)
    match = min(matches, key=lambda match: match.encoding not in _UNICODE, default=None)
    if match is None:
        raise InputError(
            f"{source} is not Parquet, nor text in Unicode or {candidates[-1]}. "
            "Save it as UTF-8, or name its encoding with --encoding."
        )
    if match.encoding not in _UNICODE and not encoding:
        remark(f"{source} is not UTF-8, so it is read as Windows-1252. --encoding names another encoding.")
    return str(match)


def _read_parquet(source: str, content: bytes) -> Table:
    with sandbox(content) as (connection, path):
        try:
            [(rows,)] = connection.execute("SELECT num_rows FROM parquet_file_metadata(?)", [path]).fetchall()
            relation = connection.read_parquet(path, hive_partitioning=False)
            check_width(source, len(relation.columns))
            if rows * len(relation.columns) > MAX_PARQUET_CELLS:
                raise InputError(f"{source} has more than {MAX_PARQUET_CELLS:,} cells, which is the limit.")
            cells = relation.to_arrow_table()
        except (duckdb.Error, OSError) as error:
            cause = str(error).splitlines()[0].replace(path, source)
            raise InputError(f"{source} is not a readable Parquet file. {cause}") from error
    return Table(source, cells.column_names, cells.columns, lambda row: f"row {row + 1}")
