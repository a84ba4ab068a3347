"""What changes under joblib's Dask backend: a table goes to each worker once, and our own trees leave this machine."""

import os
import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from operator import call
from typing import Any

from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed


@dataclass(eq=False)
class Sealed:
    """Travels as one pickle. Dask would leave its arrays at odd addresses, which changes NumPy's rounding."""

    value: Any

    def __reduce__(self) -> tuple[Any, ...]:
        from cloudpickle import dumps  # type: ignore[import-untyped]

        return _unseal, (dumps(self.value),)


def _unseal(content: bytes) -> Sealed:
    return Sealed(pickle.loads(content))


def _client() -> Any:
    """None under other backends, and for a cluster of one thread, whose tasks joblib runs right here."""
    client = getattr(get_active_backend()[0], "client", None)
    return client if client is not None and effective_n_jobs(-1) > 1 else None


def spreads(n_jobs: int | None) -> bool:
    """Whether work for threads goes to a cluster. Not from within a task, whose siblings keep it busy already."""
    if n_jobs == 1 or not hasattr(get_active_backend()[0], "client"):
        return False
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return _client() is not None
    return False


def _call_sealed(task: Sealed, item: Sealed) -> Sealed:
    return Sealed(task.value(item.value))


def run_jobs(task: Callable[[Any], Any], items: Iterable[Any], **parallel: Any) -> Iterable[Any]:
    """`map(task, items)` through joblib. Left to itself, its Dask backend would copy `task`'s table into each call."""
    items, n_jobs = list(items), parallel.get("n_jobs") or 0
    if n_jobs == 1:  # Which that backend would ignore.
        parallel["backend"] = "sequential"
    elif n_jobs > (most := max(len(items), os.cpu_count() or 1, 2)):  # joblib would start them all, to sit idle.
        parallel["n_jobs"] = most
    if "backend" in parallel or (client := _client()) is None:
        return Parallel(**parallel)(delayed(call)(task, item) for item in items)
    shared = client.scatter(Sealed(task), broadcast=True, hash=False)
    results = Parallel(**parallel)(delayed(_call_sealed)(shared, Sealed(item)) for item in items)
    return (result.value for result in results)


def even_parts(items: Any, n_parts: int) -> list[Any]:
    """Slices, in order."""
    return [items[first:end] for first, end in pairwise(len(items) * part // n_parts for part in range(n_parts + 1))]


def by_parts(task: Callable[[Any], Any], items: Any, n_jobs: int | None, verbose: int = 0) -> Iterable[Any]:
    """`task(part)` for as many slices of `items` as there are workers, in order."""
    return run_jobs(task, even_parts(items, min(effective_n_jobs(n_jobs), len(items))), n_jobs=n_jobs, verbose=verbose)
