"""Read Parquet, whose columns come with their types."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from ensemblage.cli.console import InputError
from ensemblage.cli.table import Table, check_width

MAX_CELLS = 500_000_000  # Of a file that is read whole.

_RUN_BYTES = 1 << 24
_BUFFER_BYTES = 1 << 16  # For each column. With none, a whole row group is held, which may be the whole file.


@contextmanager
def _opened(source: str, stream: IO[bytes], buffer_size: int = 0) -> Iterator[pq.ParquetFile]:
    try:
        with stream, pq.ParquetFile(stream, buffer_size=buffer_size, pre_buffer=False) as file:
            check_width(source, len(file.schema_arrow))
            yield file
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source} is not a readable Parquet file. {str(error).splitlines()[0]}") from error


def _table(source: str, cells: pa.Table | pa.RecordBatch, rows_before: int) -> Table:
    return Table(source, cells.column_names, list(map(_plain, pa.table(cells).columns)), partial(_locate, rows_before))


def read_parquet(source: str, stream: IO[bytes], size: int | None) -> Iterator[Table]:
    """Batches of about `size` bytes, or else one of all rows."""
    with _opened(source, stream, _BUFFER_BYTES if size else 0) as file:
        if not size and file.metadata.num_rows * len(file.schema_arrow) > MAX_CELLS:
            raise InputError(f"{source} has more than {MAX_CELLS:,} cells, which is the limit.")
        rows_before = 0
        for cells in file.iter_batches(_rows_in(size, file.metadata)) if size else [file.read()]:
            yield _table(source, cells, rows_before)
            rows_before += len(cells)


def plan_row_groups(path: Path) -> Iterator[tuple[range, int]]:
    """Runs of row groups that are each worth a task, with their numbers of rows."""
    with _opened(str(path), path.open("rb")) as file:
        first, n_rows, enough = 0, 0, _rows_in(_RUN_BYTES, file.metadata)
        for end in range(1, file.num_row_groups + 1):
            n_rows += file.metadata.row_group(end - 1).num_rows
            if n_rows >= enough or (n_rows and end == file.num_row_groups):
                yield range(first, end), n_rows
                first, n_rows = end, 0


def read_row_groups(path: Path, groups: range) -> Table:
    with _opened(str(path), path.open("rb")) as file:
        rows_before = sum(file.metadata.row_group(index).num_rows for index in range(groups.start))
        return _table(str(path), file.read_row_groups(list(groups), use_threads=False), rows_before)


def _rows_in(size: int, metadata: pq.FileMetaData) -> int:
    stored = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
    return 1 + size // max(8 * metadata.num_columns, stored // max(metadata.num_rows, 1), 1)


def _locate(rows_before: int, row: int) -> str:
    return f"row {rows_before + row + 1}"


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """With one type for all text."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain(column.cast(kind.value_type))
    if getattr(kind, "extension_name", "") == "arrow.uuid":
        return pa.chunked_array([[cell and str(cell) for cell in column.to_pylist()]], pa.string())
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(column.cast(kind.storage_type))
    return column.cast(pa.string()) if kind in (pa.large_string(), pa.string_view()) else column
