"""From the cells under a header to a table, for delimited text and sheets alike."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemblage.cli.console import InputError, counted, quoted, remark
from ensemblage.cli.layout import Layout, Record
from ensemblage.cli.table import Table, check_width

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|[合总]计", re.IGNORECASE)


class Body:
    """Leaves out what is not data, one batch after another, and then says what that was."""

    def __init__(self, source: str, layout: Layout | None, line_word: str) -> None:
        if layout is None:
            raise InputError(f"{source} is empty.")
        check_width(source, layout.width)
        if layout.header.line > 1:
            remark(f"{source}: the header is on {line_word} {layout.header.line}; what is above it is left out.")
        self.source, self.layout, self.line_word = source, layout, line_word
        self.named = [position for position, name in enumerate(layout.names) if name]
        # In a single column, an empty line is how a missing value is written.
        self._not_data = {"empty row": [""] * layout.width, "repeated header": layout.names} if layout.width > 1 else {}
        self._left_out = Counter[str]()
        self._last_row: list[str] = []

    def table(self, cells: pa.Table, records: Callable[[], Iterable[Record]]) -> Table:
        """`records` gives the same rows as `cells`, with their line numbers, if a message needs one."""

        def locate(index: int) -> str:
            lines = (record.line for record in records() if self._is_data(record.cells))
            return f"{self.line_word} {next(islice(lines, index, None), '?')}"

        for description, row in self._not_data.items():
            cells = self._without(cells, row, description)
        if len(cells):
            self._last_row = [str(column[-1]).strip() for column in cells.columns]
        names, columns = self.layout.names, []
        for position, column in enumerate(cells.columns):
            if names[position]:
                columns.append(pc.if_else(pc.equal(column, ""), None, column))
            elif pc.any(pc.not_equal(pc.utf8_trim_whitespace(column), "")).as_py():
                remark(f"{self.source}: column {position + 1} is left out, since the header gives it no name.")
        return Table(self.source, [names[position] for position in self.named], columns, locate, self.layout.separator)

    def finish(self) -> None:
        for description, count in self._left_out.items():
            remark(f"{self.source}: {counted(count, description)} left out.")
        if total := next(filter(_TOTAL.fullmatch, self._last_row), None):
            remark(f"{self.source}: the last row says {quoted(total)} and is read as data. If it is a sum, delete it.")

    def _is_data(self, row: list[str]) -> bool:
        return not self._not_data or (any(row) and row != self._not_data["repeated header"])

    def _without(self, cells: pa.Table, row: list[str], description: str) -> pa.Table:
        equal = np.ones(len(cells), dtype=bool)
        for column, cell in zip(cells.columns, row, strict=True):
            equal &= pc.equal(pc.utf8_trim_whitespace(column), cell).to_numpy()
            if not equal.any():
                return cells
        self._left_out[description] += int(equal.sum())
        return cells.filter(~equal)
