"""A folder of Parquet files as pieces that workers read, and a small table that shows what is in them all."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemblage.cli.console import InputError, remark
from ensemblage.cli.parquet import plan_row_groups, read_row_groups
from ensemblage.cli.table import Table

_PREVIEW_CELLS = 1_000_000
_NUMBERS_THAT_MAY_BE_CLASSES = 100


class Piece(NamedTuple):
    path: Path
    row_groups: range
    n_rows: int

    def read(self) -> Table:
        if not self.path.exists():
            raise InputError(f"A worker cannot find {self.path}. The workers must see the files at the same path.")
        return read_row_groups(self.path, self.row_groups)


class Glimpse(NamedTuple):
    """Some rows of a piece."""

    cells: pa.Table
    places: list[str]  # Where each of them is.


def list_files(path: Path) -> list[Path]:
    """In the order of their names, at any depth. Spark and others mark what is not data by a leading _ or dot."""
    if not path.is_dir():
        return [path]
    found = (file.relative_to(path) for file in path.rglob("*") if file.suffix.lower() in (".parquet", ".pq", ".parq"))
    names = sorted(name for name in found if not any(part.startswith(("_", ".")) for part in name.parts))
    if any("=" in part for name in names for part in name.parent.parts):
        remark(f"{path} has subfolders named like column=value. Only the columns inside the files are read.")
    if not (files := [path / name for name in names if (path / name).is_file()]):
        raise InputError(f"{path} holds no .parquet files.")
    return files


def list_pieces(path: Path, files: Sequence[Path]) -> list[Piece]:
    pieces = [Piece(file.absolute(), *plan) for file in files for plan in plan_row_groups(file)]
    if not pieces:
        raise InputError(f"{path} has no rows of data.")
    return pieces


def glimpse(piece: Piece, share: float, target: str, has_classes: bool) -> Glimpse:
    """An even spread of rows, and the first with each class, and with a value and a gap in each column.

    `share` is this piece's share of the whole table.
    """
    table = piece.read()
    n_wanted = min(math.ceil(share * _PREVIEW_CELLS / len(table.names)), len(table))
    rows = np.linspace(0, len(table) - 1, n_wanted, dtype=np.intp).tolist()
    for column in table.columns:
        gaps = column.is_null(nan_is_null=True)
        rows += [max(pc.index(gaps, state).as_py(), 0) for state in (False, True)]
    labels = table[target]
    if labels.null_count < len(labels) and not pa.types.is_nested(labels.type):
        distinct = labels.unique()
        if has_classes or labels.type == pa.string() or len(distinct) <= _NUMBERS_THAT_MAY_BE_CLASSES:
            rows += pc.index_in(distinct, labels).drop_null().to_pylist()
    rows = sorted(set(rows))
    places = [f"{table.locate(row)} of {piece.path.name}" for row in rows]
    return Glimpse(pa.table(table.columns, table.names).take(rows), places)


def preview(path: Path, glimpses: Sequence[Glimpse]) -> Table:
    """The rows from which the columns' types, the task and the classes are settled."""
    try:
        cells = pa.concat_tables([each.cells for each in glimpses], promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"The files in {path} do not make one table. {error}") from error
    places = [place for each in glimpses for place in each.places]
    return Table(str(path), cells.column_names, cells.columns, places.__getitem__)
