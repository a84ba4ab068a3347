"""`fit`: spread the members if the table is in memory, and otherwise fit on samples of it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import ceil
from typing import Any

import dask
import numpy as np
from distributed import Client, KilledWorker, get_client
from joblib import parallel_config

from ensemblage.base import parameters as may_be
from ensemblage.base.cluster import Sealed
from ensemblage.base.foreign import is_estimator, kind_of_estimator
from ensemblage.base.progress import progress_bar
from ensemblage.base.seeds import draw_seeds
from ensemblage.dask import members
from ensemblage.dask.partitions import partitions_of, stack
from ensemblage.dask.samples import Deal, count_by_class, plan_deals, tally

SAMPLE_CELLS = 10_000_000
_SHARE_FOR_SAMPLES = 0.1  # Of the cluster's memory. Pieces are copied as they travel, and fits need room too.


def fit(
    estimator: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    *,
    sample_rows: int | None = None,
    n_samples: int | None = None,
) -> Any:
    """An ordinary model, fitted on the current client's cluster. `estimator` is left as it is.

    A table in memory is sent to every worker, and the result is that of a local fit, bit for bit.

    A Dask DataFrame or array is dealt into samples that each span all partitions. A forest shares its trees out among
    them. Any other estimator is fitted on each, and the result is a vote among those fits. It depends on the
    estimator's `random_state`, and not on the workers or the partitions.

    sample_rows : the most rows in a sample. By default, as many as hold ten million cells.
    n_samples : by default enough to use every row, but at most 10. A forest can have one for each tree.
    """
    sizes = {"sample_rows": sample_rows, "n_samples": n_samples}
    beside = {"y": y, "sample_weight": sample_weight, "groups": groups}
    beside = {name: values for name, values in beside.items() if values is not None}
    _check_arguments(estimator, beside, sizes)
    keywords, client = members.keywords_for(estimator, beside), _current_client()
    if dask.is_dask_collection(X):
        try:
            return fit_on_samples(client, estimator, partitions_of(X, beside), keywords, sample_rows, n_samples)
        except KilledWorker as error:
            error.add_note("If the workers ran out of memory, lower sample_rows, or make the partitions smaller.")
            raise
    for name, value in (sizes | beside).items():
        if dask.is_dask_collection(value) or (name in sizes and value is not None):
            raise ValueError(f"This {name} needs X to be a Dask DataFrame or array. Got a {type(X).__name__}.")
    with parallel_config(backend="dask", client=client):
        return members.fit_plainly(estimator, keywords, {"X": X} | beside)


def _check_arguments(estimator: Any, beside: dict[str, Any], sizes: dict[str, Any]) -> None:
    if not is_estimator(estimator):
        raise TypeError(f"estimator must be an object with a fit method. Got {estimator!r} instead.")
    for name, size in sizes.items():
        if size is not None and not may_be.integer(1).test(size):
            raise ValueError(f"{name} must be an integer of at least 1, or None. Got {size!r} instead.")
    if "y" not in beside and members.can_average(estimator):
        raise ValueError(f"{type(estimator).__name__} needs y.")
    if getattr(estimator, "warm_start", False):
        raise ValueError("warm_start cannot act, since this fits a new model. Use merge to join forests.")
    members.check_early(estimator)


def _current_client() -> Client:
    try:
        return get_client()
    except ValueError:
        raise ValueError("There is no cluster to fit on. Make a distributed.Client first.") from None


def results_of(client: Client, tasks: Sequence[Any]) -> Iterator[Any]:
    """In order. After an error or Ctrl-C, the cluster drops the rest."""
    futures = client.compute([dask.delayed(Sealed)(task) for task in tasks])
    try:
        for future in futures:
            yield future.result().value
    except BaseException:
        client.cancel(futures)
        raise


def fit_on_samples(
    client: Client,
    estimator: Any,
    partitions: list[Any],
    keywords: dict[str, str],
    sample_rows: int | None,
    n_samples: int | None,
    tell: Callable[[int, int, int], object] = lambda *_: None,
) -> Any:
    """`partitions` are lazy `Rows`. `tell` hears the number of samples, their size, and the number of rows."""
    classify = kind_of_estimator(estimator) == "classifier"
    tallies = list(results_of(client, [dask.delayed(tally)(rows, classify) for rows in partitions]))
    if not (n_rows := count_by_class(tallies).total()):
        raise ValueError("X has no rows to learn from, or every sample_weight is zero.")
    sample_rows = sample_rows or max(SAMPLE_CELLS // max(tallies[0].n_columns, 1), 1)
    n_hands = ceil(n_rows / sample_rows)
    n_samples = members.count_samples(estimator, n_hands, n_samples)
    tell(n_samples, round(n_rows / n_hands), n_rows)
    if n_hands == n_samples == 1:
        whole = dask.delayed(partial(members.fit_plainly, estimator, keywords))(dask.delayed(stack)(*partitions))
        return next(results_of(client, [whole]))

    members.check_can_sample(estimator, sample_rows, tallies[0].n_outputs)
    deal_seeds, member_seeds = draw_seeds(members.seed_of(estimator), 2 * n_samples).reshape(-1, 2).T
    unfitted, deals, fits = members.members_for(estimator, member_seeds), plan_deals(tallies, n_hands, classify), []
    at_once = _samples_at_once(client, sum(each.n_bytes for each in tallies) / n_hands)
    with progress_bar("Fitting samples", n_samples, shown=bool(getattr(estimator, "verbose", 0))) as advance:
        for first in range(0, n_samples, at_once):
            numbers = range(n_samples)[first : first + at_once]
            tasks = [
                dask.delayed(partial(members.fit_member, unfitted[number], keywords))(sample)
                for number, sample in zip(numbers, _samples(partitions, deals, numbers, deal_seeds), strict=True)
            ]
            for each in results_of(client, tasks):
                fits.append(each)
                advance(1)
    return members.unite(estimator, unfitted, fits)


def _samples_at_once(client: Client, sample_bytes: float) -> int:
    """How many to cut in one pass over the table: one for each thread, or a multiple if the memory allows."""
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    n_threads = max(sum(worker["nthreads"] for worker in workers), 1)
    room = _SHARE_FOR_SAMPLES * sum(worker["memory_limit"] or 0 for worker in workers)
    return n_threads * max(int(room / sample_bytes / n_threads), 1)


def _samples(partitions: list[Any], deals: list[Deal], numbers: range, seeds: np.ndarray) -> list[Any]:
    """Lazy samples, which share one read of each partition."""
    pieces = [
        dask.delayed(partial(deal.cut, numbers, seeds), nout=len(numbers))(rows)
        for deal, rows in zip(deals, partitions, strict=True)
        if len(deal.sizes)
    ]
    return [dask.delayed(stack)(*own) for own in zip(*pieces, strict=True)]
