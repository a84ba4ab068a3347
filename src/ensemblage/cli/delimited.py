"""Split delimited text into columns of text, accounting for every line."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import IO

import duckdb
import pyarrow as pa

from ensemblage.cli.body import Body
from ensemblage.cli.console import InputError, counted, quoted
from ensemblage.cli.database import sandbox
from ensemblage.cli.decoding import decoded
from ensemblage.cli.layout import Layout, find_layout, records
from ensemblage.cli.table import Table

MAX_ROW_BYTES = 2_000_000

_SEPARATORS = ",;\t|"
_FAULTS_SHOWN = 5

_READ = """
    FROM read_csv($path, columns = $columns, delim = $separator, quote = '"', escape = '"', new_line = '\\n',
                  nullstr = $absent, max_line_size = $longest, header = false, auto_detect = false,
                  hive_partitioning = false, store_rejects = true)
"""
_FAULTS = f"""
    SELECT line_byte_position, min(csv_line), list(error_type::VARCHAR) FROM reject_errors
    WHERE trim(csv_line, $blanks) != '' GROUP BY ALL ORDER BY 1 LIMIT {_FAULTS_SHOWN}
"""


def read_delimited(
    source: str, reopen: Callable[[], IO[bytes]], encoding: str, expected: Collection[str], size: int | None
) -> Iterator[Table]:
    """Batches of about `size` characters, or else one of all rows."""
    with decoded(source, reopen(), encoding) as stream:
        head = _ended(_read(stream, 2 * MAX_ROW_BYTES))
    body = Body(source, find_layout({mark: records(head, mark) for mark in _SEPARATORS}, expected), "line")
    layout, lines_before = body.layout, body.layout.header.end
    with decoded(source, reopen(), encoding) as stream:
        for _ in range(lines_before):
            stream.readline()
        for text in _blocks(stream, layout.separator, size) if size else [_ended(_read(stream))]:
            cells = _split(source, text, layout, lines_before)
            table = body.table(cells, partial(records, text, layout.separator, lines_before))
            yield replace(table, encoding=encoding)
            lines_before += text.count("\n") if size else 0
    body.finish()


def _read(stream: IO[str], size: int = -1) -> str:
    return stream.read(size).replace("\0", "")


def _ended(text: str) -> str:
    """With one line end after its last line."""
    if text.endswith("\n") and not text.endswith("\n\n") and len(text) > 1:
        return text  # As most are, which spares two copies.
    return (lines := text.rstrip("\n")) and lines + "\n"


def _blocks(stream: IO[str], separator: str, size: int) -> Iterator[str]:
    """The text in pieces that each end with a row."""
    cell = rf'(?: ?"[^"]*+(?:""[^"]*+)*+"|(?! ?"))[^{separator}\n]*+'  # Only a quote at its start opens a cell.
    whole_rows = re.compile(rf"(?:{cell}(?:[{separator}]{cell})*+\n)*+")
    text = ""
    while more := stream.read(size):
        # Cutting waits for more text, and stops short of the last line with cells: empty ones at the end are no rows.
        end = text.rstrip("\n").rfind("\n") + 1
        if '"' in text and (rows := whole_rows.match(text, 0, end)):
            end = rows.end()
        if not end and len(text) > 2 * MAX_ROW_BYTES:
            end = len(text)  # An unclosed quote or too long a row, which splitting will report.
        if end:
            yield text[:end]
        text = text[end:] + more.replace("\0", "")
    yield _ended(text)


def _split(source: str, text: str, layout: Layout, lines_before: int) -> pa.Table:
    body = text.encode()
    options = {
        "columns": {f"c{position}": "VARCHAR" for position in range(layout.width)},
        "separator": layout.separator,
        "longest": MAX_ROW_BYTES,
        # DuckDB lets a row have extra cells if they are null, so we name a null that cannot occur. In a
        # single column, though, it keeps an empty line only as a null.
        "absent": "\r" if layout.width > 1 else "",
    }
    with sandbox(body) as (connection, path):
        try:
            cells = connection.sql(_READ, params={"path": path, **options}).to_arrow_table()
        except duckdb.InvalidInputException as error:
            raise InputError(f"{source} cannot be read as CSV. {str(error).splitlines()[0]}") from error
        faults = connection.execute(_FAULTS, {"blanks": f" \t\n{layout.separator}"}).fetchall()
    if faults:
        raise InputError("\n".join(_describe(source, body, layout, lines_before, *fault) for fault in faults))
    return cells


def _describe(
    source: str, body: bytes, layout: Layout, lines_before: int, offset: int, row: str, causes: list[str]
) -> str:
    # DuckDB's own line numbers count a quoted line break as none; its offsets start at 1.
    start = offset - 1
    while body[start : start + 1] == b"\n":
        start += 1
    line = lines_before + body.count(b"\n", 0, start) + 1
    row = row.strip("\n")
    if "UNQUOTED VALUE" in causes:
        fault = 'has a stray or unclosed quote. Close it, and write a quote inside quotes as ""'
    elif "LINE SIZE OVER MAXIMUM" in causes:
        fault = f"is longer than {MAX_ROW_BYTES:,} bytes, which is the limit. Look for an unclosed quote"
    else:
        found = len(next(records(row + "\n", layout.separator)).cells)
        mend = "Add the missing" if found < layout.width else "Quote any cell that holds a"
        fault = (
            f"has {counted(found, 'cell')} instead of {layout.width}. {mend} {layout.separator!r}, or delete the line"
        )
    return f"{source}, line {line}: {quoted(row)} {fault}."
