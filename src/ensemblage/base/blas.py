"""Hold BLAS to one thread while members are fitted side by side. Its own threads would crowd them and change bits."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

# The setting belongs to the process. If each of two overlapping fits restored what it had found, it would stay at 1.
_lock = threading.Lock()
_holders: list[Any] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _lock:
        _holders.append(_holders[0] if _holders else threadpool_limits(1, "blas"))
    try:
        yield
    finally:
        with _lock:
            limits = _holders.pop()
            if not _holders:
                limits.restore_original_limits()
