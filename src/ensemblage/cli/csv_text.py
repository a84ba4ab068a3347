"""Spell a table as CSV in which the user's text stays text."""

import pyarrow as pa
import pyarrow.compute as pc

from ensemblage.cli.console import InputError, printable, quoted

_FORMULA = r"^([\s\pZ\x{FEFF}]*[-+=@\x{FF0B}\x{FF0D}\x{FF1D}\x{FF20}]|\t)"  # Also in full width.
_HARMLESS = r"^([-+]+|[=@]|[-+][\d.,]+([eE][-+]?\d+)?%?)$"
_NEEDS_QUOTES = r'[",;\t\n]'  # Some spreadsheets also split at a semicolon or a tab.


def header_line(table: pa.Table, for_terminal: bool) -> str:
    return ",".join(_inert(pa.array(table.column_names), for_terminal).to_pylist()) + "\n"


def row_lines(table: pa.Table, for_terminal: bool) -> str:
    cells = [_spelled(name, column, for_terminal) for name, column in zip(table.column_names, table, strict=True)]
    return "\n".join([*pc.binary_join_element_wise(*cells, ",", null_handling="replace").to_pylist(), ""])


def _spelled(name: str, column: pa.ChunkedArray, for_terminal: bool) -> pa.ChunkedArray:
    try:
        texts = column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
        raise InputError(f"Column {quoted(name)} holds {column.type}, which CSV cannot. Write Parquet.") from error
    if pa.types.is_floating(column.type):  # 1.0, so that a reader of the first rows does not expect integers.
        is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))
        return pc.binary_join_element_wise(texts, pc.if_else(is_whole, ".0", ""), "")
    if pa.types.is_boolean(column.type):
        return pc.ascii_capitalize(texts)
    return texts if pa.types.is_integer(column.type) else _inert(texts, for_terminal)


def _inert(texts: pa.ChunkedArray, for_terminal: bool) -> pa.ChunkedArray:
    """Text that neither a spreadsheet nor a terminal will act on."""
    texts = pc.replace_substring(texts, "\r", "\n")
    runs = pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _HARMLESS))
    texts = pc.binary_join_element_wise(pc.if_else(runs, "'", ""), texts, "")
    if for_terminal:
        texts = pa.array([text and printable(text) for text in texts.to_pylist()], pa.string())
    quote = pc.if_else(pc.match_substring_regex(texts, _NEEDS_QUOTES), '"', "")
    return pc.binary_join_element_wise(quote, pc.replace_substring(texts, '"', '""'), quote, "")
