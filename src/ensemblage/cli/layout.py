"""Find where the table starts in delimited text or a sheet, and what separates its cells.

DuckDB's sniffer does not serve here: it takes a title or a ragged row as a reason to pick another
separator or to skip rows, without a word. We know names that the header should hold, which settles it.
"""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from statistics import mode
from typing import NamedTuple

from ensemblage.cli.table import name_key

_HEAD_RECORDS = 60
_WORD = re.compile(r"[^\W\d]")


class Record(NamedTuple):
    line: int  # The first of its lines, counted from 1.
    end: int  # The last.
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def extent(self) -> int:
        """The number of cells, without the empty ones at the end."""
        return max((position for position, cell in enumerate(self.cells, 1) if cell), default=0)


class Layout(NamedTuple):
    separator: str
    header: Record
    width: int  # Cells in each row, which trailing separators can set apart from the header's.

    @property
    def names(self) -> list[str]:
        return (self.header.cells + [""] * self.width)[: self.width]


def records(text: str, separator: str, lines_before: int = 0) -> Iterator[Record]:
    """Parse lazily and with line numbers: for the head of a file and for messages, not for its bulk."""
    csv.field_size_limit(2**31 - 1)
    lines = (match[0] for match in re.finditer(r".*\n", text))
    reader, end = csv.reader(lines, delimiter=separator, skipinitialspace=True), lines_before
    for cells in reader:
        yield Record(end + 1, end := lines_before + reader.line_num, [cell.strip() for cell in cells])


def find_layout(readings: Mapping[str, Iterable[Record]], expected: Collection[str]) -> Layout | None:
    """The likeliest layout, from a file's records as each separator splits them. None if it has no cells."""
    keys = set(map(name_key, expected))

    def known(record: Record) -> int:
        return len(keys.intersection(map(name_key, record.cells)))

    ranked = []
    for separator, reading in readings.items():
        head = list(islice((record for record in reading if record.filled), _HEAD_RECORDS))
        if not head:
            return None
        header = max(_up_to_first_full(head), key=lambda record: (known(record), _words(record)))
        rows = [record for record in head if record.line > header.line]
        fitting = [len(row.cells) for row in rows if _fits(row, header)]
        rank = known(header), header.extent > 1, len(fitting) / max(len(rows), 1), header.extent
        ranked.append((rank, Layout(separator, header, mode(fitting or [len(header.cells)]))))
    return max(ranked, key=lambda entry: entry[0])[1]


def _up_to_first_full(head: list[Record]) -> list[Record]:
    """The records that could be the header. A title has gaps, so no full record is ever skipped as one."""
    usual = mode(len(record.cells) for record in reversed(head))
    first_full = max(head, key=lambda record: (len(record.cells) == usual, record.filled))
    return head[: head.index(first_full) + 1]


def _fits(row: Record, header: Record) -> bool:
    return row.extent <= len(header.cells) and header.extent <= len(row.cells)


def _words(record: Record) -> int:
    return sum(bool(_WORD.search(cell)) for cell in record.cells)
