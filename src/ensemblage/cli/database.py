"""DuckDB, confined to one file's bytes."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb


@contextmanager
def sandbox(content: bytes = b"") -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    """Yield a connection and the path of a private file that holds `content`.

    DuckDB never sees the user's own path, so it cannot take one for a URL, a pattern or a partition.
    """
    with tempfile.TemporaryDirectory(prefix="ensemblage-") as folder:
        path = Path(folder, "table")
        path.write_bytes(content)
        with duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "temp_directory": folder,
            }
        ) as connection:
            connection.execute("SET enable_progress_bar = false")
            try:
                yield connection, str(path)
            except RuntimeError as error:
                if str(error) == "Query interrupted":  # DuckDB's only trace of a Ctrl-C.
                    raise KeyboardInterrupt from None
                raise
