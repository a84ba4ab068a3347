"""The columns that --keep carries from a table into the results."""

from collections.abc import Iterable

import pyarrow as pa

from ensemblage.cli.console import quoted, remark
from ensemblage.cli.table import Table, name_key


def kept_columns(table: Table, keep: Iterable[str]) -> dict[str, pa.ChunkedArray]:
    """Cells as the file has them, not as a model reads them."""
    return {name: table[name] for name in map(table.find, keep)}


def after_kept(kept: dict[str, pa.ChunkedArray], results: pa.Table) -> pa.Table:
    """The results keep their names, which scripts rely on. Many programs ignore letter case, so we do too."""
    ours, taken = set(map(name_key, results.column_names)), set(map(name_key, [*results.column_names, *kept]))
    names = []
    for name in kept:
        free = name
        if name_key(name) in ours:
            while name_key(free) in taken:
                free = f"input_{free}"
            taken.add(name_key(free))
            remark(f"The results have a column {quoted(name)} of their own, so the table's is named {quoted(free)}.")
        names.append(free)
    return pa.table([*kept.values(), *results.columns], [*names, *results.column_names])
