"""Which rows each tree of a forest saw, and the estimate made from those that it did not."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from ensemblage.base.training import Training
from ensemblage.base.tree_model import without_lone_output
from ensemblage.engine.predict import Predictor
from ensemblage.engine.sampling import Sampler

_COUNTS_AT_ONCE = 2**18


class Bags(NamedTuple):
    """The samples of the trees that one call of `fit` added. They are drawn again from the seeds when needed."""

    seeds: np.ndarray
    sampler: Sampler
    rows: np.ndarray | None  # Which of the given rows were present, if not all.
    fingerprint: int

    def counts(self) -> Iterator[np.ndarray]:
        """How often each row was drawn, by tree and row, for a few trees at a time."""
        step = 1 + _COUNTS_AT_ONCE // self.sampler.n_rows
        return (self.sampler.counts(self.seeds[first : first + step]) for first in range(0, len(self.seeds), step))

    def drawn_rows(self) -> list[np.ndarray]:
        rows = (np.arange(self.sampler.n_rows) if self.rows is None else self.rows).astype(np.int32)
        return [np.repeat(rows, counts.astype(np.intp)) for batch in self.counts() for counts in batch]


def out_of_bag(
    predictor: Predictor, bags: list[Bags], training: Training, metric: Callable[..., float] | None, threads: int
) -> dict[str, Any]:
    """The `oob_*` attributes. A row that every tree saw has no estimate: it is NaN, and counts in no score."""
    seen, n_unseen = [], np.zeros(len(training.y))
    for counts in (batch for each in bags for batch in each.counts()):
        seen.append(np.packbits(counts > 0, axis=1, bitorder="little"))
        n_unseen += np.count_nonzero(counts == 0, axis=0)
    covered = n_unseen > 0
    sums, n_trees = (
        predictor.sums(training.matrix, threads, skip=np.concatenate(seen)),
        np.maximum(n_unseen, 1)[:, None],
    )
    if not covered.all():
        lacking = f"{np.count_nonzero(~covered):,} of {len(covered):,} rows were seen by every tree"
        warnings.warn(f"Some inputs do not have OOB scores: {lacking}. Grow more trees to cover them.", stacklevel=3)

    if classes := training.classes:
        name, estimates = "oob_decision_function_", _stack_outputs(classes.probabilities(sums, n_trees))
        # A metric gets indices into `classes_`, as in scikit-learn.
        truth = np.concatenate([places.argsort() for places in classes.places])[training.y]
        predicted = np.column_stack(classes.winners(sums, n_trees))
        metric = metric or (accuracy_score if truth.shape[1] == 1 else _all_outputs_right)
    else:
        name, estimates = "oob_prediction_", sums / n_trees
        truth, predicted, metric = training.y, estimates, metric or r2_score
    estimates[~covered] = np.nan
    by_given_row = np.full((training.n_given, *estimates.shape[1:]), np.nan)
    by_given_row[slice(None) if training.rows is None else training.rows] = estimates
    truth, predicted = without_lone_output(truth[covered]), without_lone_output(predicted[covered])
    return {
        name: without_lone_output(by_given_row),
        "oob_score_": metric(truth, predicted) if covered.any() else np.nan,
        "oob_coverage_": float(covered.mean()),
    }


def _stack_outputs(probabilities: list[np.ndarray]) -> np.ndarray:
    """By row, class and output, padded with zeros."""
    most = max(each.shape[1] for each in probabilities)
    return np.stack([np.pad(each, [(0, 0), (0, most - each.shape[1])]) for each in probabilities], axis=-1)


def _all_outputs_right(truth: np.ndarray, predicted: np.ndarray) -> float:
    return float((truth == predicted).all(axis=1).mean())
