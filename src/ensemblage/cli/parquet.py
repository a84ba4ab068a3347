"""Read Parquet, whose columns come with their types."""

from collections.abc import Iterator
from functools import partial
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from ensemblage.cli.console import InputError
from ensemblage.cli.table import Table, check_width

MAX_CELLS = 500_000_000  # Of a file that is read whole.

_BUFFER_BYTES = 1 << 16  # For each column. With none, a whole row group is held, which may be the whole file.


def read_parquet(source: str, stream: IO[bytes], size: int | None) -> Iterator[Table]:
    """Batches of about `size` bytes, or else one of all rows."""
    try:
        with stream, pq.ParquetFile(stream, buffer_size=_BUFFER_BYTES if size else 0, pre_buffer=False) as file:
            check_width(source, len(file.schema_arrow))
            if not size and file.metadata.num_rows * len(file.schema_arrow) > MAX_CELLS:
                raise InputError(f"{source} has more than {MAX_CELLS:,} cells, which is the limit.")
            rows_before = 0
            for cells in file.iter_batches(_rows_in(size, file.metadata)) if size else [file.read()]:
                columns = [_plain(column) for column in pa.table(cells).columns]
                yield Table(source, cells.column_names, columns, partial(_locate, rows_before))
                rows_before += len(cells)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source} is not a readable Parquet file. {str(error).splitlines()[0]}") from error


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
