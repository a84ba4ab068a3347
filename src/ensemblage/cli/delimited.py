"""Split delimited text into columns of text, accounting for every line."""

import re
from collections.abc import Collection
from itertools import islice

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemblage.cli.console import InputError, counted, quoted, remark
from ensemblage.cli.database import sandbox
from ensemblage.cli.layout import MAX_ROW_BYTES, Layout, find_layout, records
from ensemblage.cli.table import Table, check_width

_FAULTS_SHOWN = 5
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)

_READ = """
    FROM read_csv($path, columns = $columns, delim = $separator, quote = '"', escape = '"', new_line = '\\n',
                  nullstr = $absent, max_line_size = $longest, header = false, auto_detect = false,
                  hive_partitioning = false, store_rejects = true)
"""
_FAULTS = f"""
    SELECT line_byte_position, min(csv_line), list(error_type::VARCHAR) FROM reject_errors
    WHERE trim(csv_line, $blanks) != '' GROUP BY ALL ORDER BY 1 LIMIT {_FAULTS_SHOWN}
"""


def read_delimited(source: str, text: str, expected: Collection[str]) -> Table:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").rstrip("\n") + "\n"
    layout = find_layout(text, expected)
    if layout is None:
        raise InputError(f"{source} is empty.")
    check_width(source, layout.width)
    if layout.header.line > 1:
        remark(f"{source}: the header is on line {layout.header.line}; what is above it is left out.")
    names = (layout.header.cells + [""] * layout.width)[: layout.width]
    cells = _split(source, text, layout)

    def is_data(row: list[str]) -> bool:
        return layout.width == 1 or (any(row) and row != names)

    def locate(index: int) -> str:
        rows = (record for record in records(text, layout.separator) if record.line > layout.header.end)
        return f"line {next(islice((row.line for row in rows if is_data(row.cells)), index, None), '?')}"

    if layout.width > 1:  # In a single column, an empty line is how a missing value is written.
        cells = _without(source, cells, [""] * layout.width, "empty row")
        cells = _without(source, cells, names, "repeated header")
    last_row = [str(column[-1]).strip() for column in cells.columns if len(column)]
    if total := next(filter(_TOTAL.fullmatch, last_row), None):
        remark(f"{source}: the last row says {quoted(total)} and is read as data. If it is a sum, delete it.")

    named = {}
    for position, column in enumerate(cells.columns):
        if names[position]:
            named[position] = pc.if_else(pc.equal(column, ""), None, column)
        elif pc.any(pc.not_equal(pc.utf8_trim_whitespace(column), "")).as_py():
            remark(f"{source}: column {position + 1} is left out, since the header gives it no name.")
    return Table(source, [names[position] for position in named], [*named.values()], locate, layout.separator)


def _split(source: str, text: str, layout: Layout) -> pa.Table:
    body = "".join(text.split("\n", layout.header.end)[layout.header.end :]).encode()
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
        raise InputError("\n".join(_describe(source, body, layout, *fault) for fault in faults))
    return cells


def _describe(source: str, body: bytes, layout: Layout, offset: int, row: str, causes: list[str]) -> str:
    # DuckDB's own line numbers count a quoted line break as none; its offsets start at 1.
    start = offset - 1
    while body[start : start + 1] == b"\n":
        start += 1
    line = layout.header.end + body.count(b"\n", 0, start) + 1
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


def _without(source: str, cells: pa.Table, row: list[str], description: str) -> pa.Table:
    """Leave out the rows that equal `row`, and say so."""
    equal = np.ones(len(cells), dtype=bool)
    for column, cell in zip(cells.columns, row, strict=True):
        equal &= pc.equal(pc.utf8_trim_whitespace(column), cell).to_numpy()
        if not equal.any():
            return cells
    remark(f"{source}: {counted(int(equal.sum()), description)} left out.")
    return cells.filter(~equal)
