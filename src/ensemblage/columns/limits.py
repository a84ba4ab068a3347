"""The largest tables. A sparse matrix or a broadcast view can claim any shape in a few bytes, so that comes first."""

from typing import Any

from scipy import sparse

MAX_ROWS_READ = 2**31 - 1  # A fit takes fewer.
MAX_COLUMNS = 2**26
MAX_CELLS = 2**36  # Of a dense table.


def check_shape(X: Any) -> None:
    """Refuse a table that is too large, without reading it."""
    match getattr(X, "shape", None):
        case (int(n_rows), int(n_columns)):
            if n_rows > MAX_ROWS_READ:
                raise ValueError(f"X has {n_rows:,} rows, and a table may have at most {MAX_ROWS_READ:,}.")
            if n_columns > MAX_COLUMNS:
                raise ValueError(f"X has {n_columns:,} columns, and a table may have at most {MAX_COLUMNS:,}.")
            if n_rows * n_columns > MAX_CELLS and not (sparse.issparse(X) or hasattr(X, "sparse")):
                raise ValueError(
                    f"X has {n_rows * n_columns:,} cells, and a dense table may have at most {MAX_CELLS:,}."
                )
