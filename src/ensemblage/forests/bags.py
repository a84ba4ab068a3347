"""Which rows each tree of a forest saw, and the estimate made from those that it did not."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score

from ensemblage.base.training import Training, read_training
from ensemblage.base.tree_model import without_lone_output
from ensemblage.columns import count_rows
from ensemblage.engine.native.threads import stream
from ensemblage.engine.predict import Predictor
from ensemblage.engine.sampling import Sampler

_COUNTS_AT_ONCE = 2**18


class Bags(NamedTuple):
    """The samples of the trees that one call of `fit` added. They are drawn again from the seeds when needed."""

    seeds: np.ndarray
    sampler: Sampler
    rows: np.ndarray | None  # Which of the given rows were present, if not all.
    fingerprint: int

    def batches(self) -> list[np.ndarray]:
        """The seeds, a few at a time."""
        step = 1 + _COUNTS_AT_ONCE // self.sampler.n_rows
        return [self.seeds[first : first + step] for first in range(0, len(self.seeds), step)]

    def counts(self) -> Iterator[np.ndarray]:
        """How often each row was drawn, by tree and row, for a few trees at a time."""
        return map(self.sampler.counts, self.batches())

    def drawn_rows(self) -> list[np.ndarray]:
        rows = (np.arange(self.sampler.n_rows) if self.rows is None else self.rows).astype(np.int32)
        return [np.repeat(rows, counts.astype(np.intp)) for batch in self.counts() for counts in batch]


def seen_by_tree(bags: list[Bags], threads: int) -> tuple[np.ndarray, np.ndarray]:
    """A bit by tree and row (little end first), set if the tree drew the row; and by row, how many trees did not."""

    def draw(batch: tuple[Sampler, np.ndarray]) -> np.ndarray:
        return batch[0].counts(batch[1]) > 0

    batches = [(each.sampler, seeds) for each in bags for seeds in each.batches()]
    seen, n_unseen = [], np.zeros(bags[0].sampler.n_rows, np.int32)
    for is_seen in stream(draw, batches, threads) if len(batches) > 1 else map(draw, batches):
        seen.append(np.packbits(is_seen, axis=1, bitorder="little"))
        n_unseen += len(is_seen) - is_seen.sum(axis=0, dtype=np.int32)
    return np.concatenate(seen), n_unseen


def recall_training(forest: Any, X: Any, y: Any) -> Training:
    """The rows of a forest's fit, read again, with the weights and groups that they had. Any others are refused."""
    bags: list[Bags] = [each for each in forest._bags if len(each.seeds)]
    absent = "There is no out-of-bag estimate"
    if sum(len(each.seeds) for each in bags) != len(forest):
        raise ValueError(f"{absent} after merging forests or changing estimators_: the trees' rows are unknown.")
    if not all(each.sampler.n_draws for each in bags):
        raise ValueError(f"{absent} unless the forest is fitted with bootstrap=True.")
    if len({(each.fingerprint, each.sampler.n_rows) for each in bags}) > 1:
        raise ValueError(f"{absent} after a warm start on other rows or groups.")

    _, sampler, rows, fingerprint = bags[-1]
    other_rows = "Out-of-bag estimates need the X and y that the forest was fitted on, in the same order"
    n_given, n_needed = count_rows(X), sampler.n_rows if rows is None else rows.max() + 1
    if n_given < n_needed or (rows is None and n_given > n_needed):
        raise ValueError(f"{other_rows}, but X has {n_given:,} rows.")
    is_present = None if rows is None else np.bincount(rows, minlength=n_given)
    training = read_training(X, y, is_present, classify=is_classifier(forest), earlier=forest)
    training = replace(training, weights=sampler.weights, groups=sampler.groups)
    if (training.fingerprint(), len(training.y), training.schema) != (fingerprint, sampler.n_rows, forest.schema_):
        raise ValueError(f"{other_rows}, but these differ.")
    return training


def out_of_bag(
    predictor: Predictor, bags: list[Bags], training: Training, metric: Callable[..., float] | None, threads: int
) -> dict[str, Any]:
    """The `oob_*` attributes. A row that every tree saw has no estimate: it is NaN, and counts in no score."""
    seen, n_unseen = seen_by_tree(bags, threads)
    covered = n_unseen > 0
    sums, n_trees = predictor.sums(training.matrix, threads, skip=seen), np.maximum(n_unseen, 1)[:, None]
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
