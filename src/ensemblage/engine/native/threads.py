"""One pool of ordinary threads, which is safe to share between callers and to use after `fork`."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Lock
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_pools: dict[int, ThreadPoolExecutor] = {}

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pools.clear)  # A child inherits the pools, but not their threads.


def _pool(threads: int) -> ThreadPoolExecutor:
    return _pools.get(threads) or _pools.setdefault(threads, ThreadPoolExecutor(threads, "ensemblage"))


def count_tasks(work: int, least: int, most: int, threads: int) -> int:
    """Into how many tasks of `least` to `most` to cut the work, so that each thread gets as many."""
    threads = min(threads, max(work // least, 1))
    return threads * -(-work // (threads * most))


def stream(task: Callable[[Item], Result], items: Sequence[Item], threads: int) -> Iterator[Result]:
    """Yield `task(item)` in order. The caller only waits, so it sees Ctrl-C however long a task takes."""
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(_pool(threads).submit(task, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def share(task: Callable[[Item], object], items: Sequence[Item], threads: int) -> None:
    """Run short tasks, in any order. The caller works too, so nothing waits for a thread to wake."""
    if threads == 1 or len(items) == 1:
        for item in items:
            task(item)
        return
    remaining, lock = deque(items), Lock()

    def work() -> None:
        while True:
            with lock:
                if not remaining:
                    return
                item = remaining.popleft()
            task(item)

    helpers = [_pool(threads).submit(work) for _ in range(min(threads, len(items)) - 1)]
    try:
        work()
    finally:
        with lock:
            remaining.clear()
    for helper in helpers:
        if not helper.cancel():
            helper.result()


def lead(task: Callable[[int], object], dismiss: Callable[[], object], threads: int, *, is_long: bool) -> None:
    """Run `task(0)`, with `task(1)` and up beside it until `dismiss` makes them return.

    A long task runs on the pool too, so that the caller sees Ctrl-C. It is queued first, so never behind its helpers.
    """
    futures: list[Future[object]] = []
    try:
        futures.extend(_pool(threads).submit(task, thread) for thread in range(not is_long, threads))
        futures[0].result() if is_long else task(0)
    finally:
        dismiss()
        for future in futures:
            if not future.cancel():
                future.result()
