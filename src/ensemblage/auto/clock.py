"""A time limit that does not count compiling, which happens once on a machine."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event


class Clock(event.Listener):
    def __init__(self, spent: float) -> None:
        self._lock, self._depth = threading.Lock(), 0
        self._counted, self._since = spent, time.perf_counter()

    def elapsed(self) -> float:
        with self._lock:
            return self._counted + (0 if self._depth else time.perf_counter() - self._since)

    def _turn(self, step: int) -> None:
        with self._lock:
            now = time.perf_counter()
            self._counted += 0 if self._depth else now - self._since
            self._depth, self._since = max(self._depth + step, 0), now

    def on_start(self, _: Any) -> None:
        self._turn(1)

    def on_end(self, _: Any) -> None:
        self._turn(-1)


@contextmanager
def running_clock(spent: float) -> Iterator[Clock]:
    with event.install_listener("numba:compile", clock := Clock(spent)):
        yield clock
