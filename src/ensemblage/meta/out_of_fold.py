"""Each member's answers for rows that it never saw. It serves voting, stacking and `Pool` alike."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from ensemblage.base.cluster import run_jobs
from ensemblage.meta.folds import Fold, times_tested
from ensemblage.meta.problem import Problem


class Entry(NamedTuple):
    estimator: Any
    answer: Callable[..., np.ndarray]  # As those in `answers`.
    params: Mapping[str, Any] | None = None  # See `Problem.fit`.


class Outcome(NamedTuple):
    """If the member failed anywhere, there is only the `error`."""

    answers: Any = None  # By tested row and column: the mean over the folds that tested the row.
    models: Sequence[Any] = ()  # One for each fold, if they were to be kept.
    whole: Any = None  # Fitted on all rows, if that was asked for.
    seconds: float = 0.0  # Of fitting and answering, added over the fits.
    error: Exception | None = None


def _run(problem: Problem, keep: bool, job: tuple[Entry, Fold | None]) -> Outcome:
    (entry, fold), start = job, time.perf_counter()
    try:
        model, answers = problem.fit(entry.estimator, fold and fold.train, entry.params), None
        if fold:
            answers = entry.answer(model, problem.table(entry.estimator, fold.test, fold.train), problem.labels, None)
            if not np.isfinite(answers).all():
                raise ValueError(f"The estimator {type(model).__name__} gave a prediction that is not finite.")
    except Exception as error:  # It is the caller who decides whether one member's failure ends the fit.
        return Outcome(error=error)
    return Outcome(answers, whole=model if keep or not fold else None, seconds=time.perf_counter() - start)


def _gather(runs: list[Outcome], folds: list[Fold], n_rows: int) -> Outcome:
    """`runs` has one for each fold, and then perhaps one on all rows."""
    if failed := [run for run in runs if run.error]:
        return failed[0]
    means = None
    if folds:
        if len({run.answers.shape[1] for run in runs[: len(folds)]}) > 1:
            return Outcome(error=ValueError("A member gave different numbers of columns in different folds."))
        sums, counts = np.zeros((n_rows, runs[0].answers.shape[1])), times_tested(folds, n_rows)
        for fold, run in zip(folds, runs, strict=False):
            sums[fold.test] += run.answers
        means = sums[counts > 0] / counts[counts > 0, None]
    models = [run.whole for run in runs[: len(folds)] if run.whole is not None]
    return Outcome(means, models, runs[-1].whole if len(runs) > len(folds) else None, sum(run.seconds for run in runs))


def cross_fit(
    entries: Sequence[Entry], problem: Problem, folds: list[Fold], *, keep: bool, refit: bool, **parallel: Any
) -> Iterator[Outcome]:
    """Fit each member on each fold, and with `refit` on all rows too. Outcomes come in order, each when it is ready.

    `keep` keeps the folds' models. `parallel` goes to joblib, which gets all the fits as one list so that none waits.
    """
    parts: list[Fold | None] = [*folds, None] if refit else [*folds]
    runs = iter(run_jobs(partial(_run, problem, keep), product(entries, parts), return_as="generator", **parallel))
    while own := list(islice(runs, len(parts))):
        yield _gather(own, folds, len(problem.y))
