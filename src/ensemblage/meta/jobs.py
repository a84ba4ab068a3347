"""Share members out among joblib's workers, and add up their answers in an order that no number of workers changes."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any

from joblib import effective_n_jobs

from ensemblage.base.cluster import by_parts

Task = Callable[[Any], Any]


def _count_workers(n_jobs: int | None) -> int:
    """Dask's backend would answer with the size of its cluster even for 1, which is what a single row asks for."""
    return 1 if n_jobs == 1 else effective_n_jobs(n_jobs)


def _apply(task: Task, items: Sequence[Any]) -> list[Any]:
    return list(map(task, items))


def each_in_jobs(task: Task, items: Sequence[Any], n_jobs: int | None, verbose: int = 0) -> Iterable[Any]:
    """`map(task, items)`. A worker gets a single call, so the data that `task` holds travels to it once."""
    if min(_count_workers(n_jobs), len(items)) == 1 and not verbose:
        return map(task, items)
    return chain.from_iterable(by_parts(partial(_apply, task), items, n_jobs, verbose))


def _halves(items: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
    return items[: len(items) // 2], items[len(items) // 2 :]


def _total(task: Task, add: Any, items: Sequence[Any]) -> Any:
    """The total of the first half, added to that of the second. None is nothing."""
    if len(items) < 2:
        return task(items[0]) if items else None
    first, second = (_total(task, add, half) for half in _halves(items))
    return second if first is None else first if second is None else add(first, second, out=first)


def total_in_jobs(task: Task, add: Any, items: Sequence[Any], n_jobs: int | None) -> Any:
    """The tasks' arrays, which may be overwritten, reduced by the ufunc `add`.

    Each worker takes whole branches of one fixed tree of additions, so it sends back little, and rounding is the same.
    """
    n_workers, branches = _count_workers(n_jobs), [items]
    while len(branches) % n_workers and len(branches) < min(4 * n_workers, len(items)):
        branches = [half for branch in branches for half in _halves(branch)]
    return _total(lambda total: total, add, list(each_in_jobs(partial(_total, task, add), branches, n_jobs)))
