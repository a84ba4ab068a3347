"""Read one sheet of a workbook, by spelling its cells as a clean CSV file would."""

import io
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import timedelta
from functools import partial

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from ensemblage.cli.body import Body
from ensemblage.cli.console import InputError, counted, listed, quoted, remark
from ensemblage.cli.layout import Record, find_layout
from ensemblage.cli.table import Table, name_key


def unpacked_size(content: bytes) -> int:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return sum(part.file_size for part in archive.infolist())
    except zipfile.BadZipFile:
        return len(content)  # The older format, or damage that reading will report.


def read_workbook(source: str, content: bytes, expected: Collection[str], wanted: str | None) -> Table:
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            sheet = _choose_sheet(source, book, wanted)
    except CalamineError as error:
        raise InputError(
            f"{source} is not a readable workbook ({error}). Save the table as xlsx, CSV or Parquet."
        ) from error
    rows, first_line = sheet.to_python(preserve_errors=True), (sheet.start or (0, 0))[0] + 1
    body = Body(source, find_layout({",": _records(rows, first_line)}, expected), "row")
    rows, first_line = rows[body.layout.header.end + 1 - first_line :], body.layout.header.end + 1
    columns = [[row[position] for row in rows] for position in range(body.layout.width)]

    cells = pa.table({str(n): pa.array(map(_spelled, column), pa.string()) for n, column in enumerate(columns)})
    table = body.table(cells, partial(_records, rows, first_line))
    body.finish()
    columns = [columns[position] for position in body.named]
    for name, column in zip(table.names, columns, strict=True):
        if errors := [cell.value for cell in column if type(cell) is CellError]:
            found = f"{counted(len(errors), 'error cell')} in column {quoted(name)}, such as {errors[0]}"
            remark(f"{source}: {found}, read as missing.")
    numbers = ({cell for cell in column if type(cell) in (int, float)} for column in columns)
    return replace(table, stored_numbers=[pa.array(map(_spelled, own), pa.string()) for own in numbers])


def _choose_sheet(source: str, book: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is not None:
        if alike := [sheet.name for sheet in sheets if name_key(sheet.name) == name_key(wanted)]:
            return load(wanted if wanted in alike else alike[0])
        names = listed([sheet.name for sheet in sheets], 20)
        raise InputError(f"{source} has no sheet {quoted(wanted)}. Its sheets are {names}.")
    visible = (load(sheet.name) for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible)
    filled = [sheet for sheet in visible if sheet.start is not None]
    if not filled:
        raise InputError(f"{source} has no visible sheet with data.")
    tables = [sheet for sheet in filled if sheet.width > 1 and sheet.height > 1] or filled  # The rest are notes.
    if len(tables) > 1:
        names = listed([sheet.name for sheet in tables], 20)
        raise InputError(f"{source} has data in the sheets {names}. Name one with --sheet.")
    if len(filled) > 1:
        remark(f"{source}: only the sheet {quoted(tables[0].name)} has a table. --sheet names another.")
    return tables[0]


def _records(rows: list[list], first_line: int) -> Iterator[Record]:
    for line, row in enumerate(rows, first_line):
        yield Record(line, line, [_spelled(cell).strip() for cell in row])


def _spelled(cell: object) -> str:
    match cell:
        case float() if cell.is_integer() and abs(cell) < 2**63:
            return str(int(cell))
        case str():
            return cell.replace("\r\n", "\n").replace("\r", "\n")
        case bool():
            return str(cell).upper()
        case timedelta():
            return _spelled(cell.total_seconds())
        case CellError():
            return ""
    return str(cell)  # For dates and times that is ISO 8601, which reads one way.
