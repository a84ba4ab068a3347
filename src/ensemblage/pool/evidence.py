"""What members predicted for rows that they never saw, and the honest scoring of any way to combine that."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ensemblage.base.rows import keep_rows
from ensemblage.base.weights import balancing_weights
from ensemblage.combine.objectives import OBJECTIVES, Objective
from ensemblage.meta.folds import USUAL_FOLDS, Fold
from ensemblage.meta.problem import Problem
from ensemblage.pool.metrics import METRICS, Metric, Score

Rule = Callable[[np.ndarray], np.ndarray]  # From the members' predictions to the ensemble's.


def deal_blocks(first_tested_by: np.ndarray, groups: np.ndarray | None, is_ordered: bool) -> np.ndarray:
    """Each row's block. Blocks follow the members' folds where there are several, so that they part the same rows."""
    if np.ptp(first_tested_by):
        units = np.unique(first_tested_by, return_inverse=True)[1]
    else:
        units = np.arange(len(first_tested_by)) if groups is None else np.unique(groups, return_inverse=True)[1]
        if not is_ordered:
            units = np.random.default_rng(0).permutation(units.max() + 1)[units]
    if not units.any():
        raise ValueError("Combiners are fitted on some rows and scored on others, so at least two must be tested.")
    return units * min(USUAL_FOLDS, units.max() + 1) // (units.max() + 1)


@dataclass(frozen=True, eq=False)
class Evidence:
    names: tuple[str, ...]
    predictions: np.ndarray  # By member and row, and by class if they are probabilities.
    target: np.ndarray  # By row: a number, or the column of its class.
    labels: np.ndarray | None  # Of those columns.
    weights: np.ndarray
    groups: np.ndarray | None
    blocks: np.ndarray  # A combiner is scored on each block in turn, and fitted on the others,
    is_ordered: bool  # or only on the earlier ones. Then the first block is never scored.
    metric: Metric

    def of_members(self, members: Any) -> Self:
        fewer = replace(self, names=tuple(self.names[each] for each in members), predictions=self.predictions[members])
        if "objective" in vars(self):  # Far cheaper than making it again.
            fewer.__dict__["objective"] = self.objective.of_members(members)
        return fewer

    def of_rows(self, rows: np.ndarray) -> Self:
        by_row = "target", "weights", "groups", "blocks"
        return keep_rows(self, rows, by_row, predictions=self.predictions.take(rows, axis=1))

    @cached_property
    def scored(self) -> Self:
        """The rows on which all members and combiners are scored."""
        return self.of_rows(np.flatnonzero(self.blocks > self.blocks.min())) if self.is_ordered else self

    @property
    def fitting_weights(self) -> np.ndarray:
        if self.metric.name != "balanced_accuracy":
            return self.weights
        return self.weights * balancing_weights(self.target[:, None], self.weights)

    @cached_property
    def objective(self) -> Objective:
        weights = self.fitting_weights
        return OBJECTIVES[self.metric.loss](self.predictions, self.target, weights / weights.sum())

    @cached_property
    def own_classes_only(self) -> Self:
        """Under the log loss, averages and their scores depend on no other probabilities. It is far less to copy."""
        if self.metric.name != "log_loss":
            return self
        own = self.predictions[:, np.arange(len(self.target)), self.target, None]
        return replace(self, predictions=np.ascontiguousarray(own), target=np.zeros_like(self.target), labels=None)

    def score(self, predictions: np.ndarray, metric: Metric | None = None) -> Score:
        """`predictions` are for the `scored` rows."""
        rows = self.scored
        return (metric or self.metric).measure(predictions, rows.target, rows.weights / rows.weights.sum())

    def loss(self, predictions: np.ndarray) -> float:
        """What weights are fitted to lower, for predictions of all the rows."""
        names = {
            "log_loss": "log_loss",
            "absolute_error": "mae",
            "squared_error": "brier" if self.metric.for_classes else "rmse",
        }
        weights = self.fitting_weights
        return METRICS[names[self.metric.loss]].measure(predictions, self.target, weights / weights.sum()).value

    def gain(self, score: Score, other: Score) -> tuple[float, float, float]:
        """How much better `score` is, and an interval for that."""
        gain = score.minus(other, self.metric.sign)
        return gain.value, *gain.interval(self.scored.groups)

    @cached_property
    def member_scores(self) -> list[Score]:
        return list(map(self.score, self.scored.predictions))

    @property
    def best_member(self) -> int:
        return int(np.argmax([self.metric.sign * score.value for score in self.member_scores]))

    def turns(self) -> Iterator[tuple[Self, np.ndarray]]:
        """The evidence to fit a combiner on, and which of the `scored` rows it then predicts."""
        for block in np.unique(self.scored.blocks):
            others = self.blocks < block if self.is_ordered else self.blocks != block
            yield replace(self.of_rows(np.flatnonzero(others)), is_ordered=False), self.scored.blocks == block

    def cross_fit(self, *learners: Callable[..., Any]) -> np.ndarray:
        """For each way to learn a rule, its predictions for the `scored` rows, none of which it was fitted on."""
        results = np.empty((len(learners), *self.scored.predictions.shape[1:]))
        for seen, rows in self.turns():
            unseen = self.scored.predictions.compress(rows, axis=1)
            for result, learn in zip(results, learners, strict=True):
                result[rows] = learn(seen)(unseen)
        return results

    def baseline(self) -> np.ndarray:
        """The one answer that is best for all rows. It is told their targets, so that it is never beaten by luck."""
        rows = self.scored
        if self.metric.for_classes:
            answer = np.bincount(rows.target, rows.weights, self.predictions.shape[2]) / rows.weights.sum()
        elif self.metric.loss == "absolute_error":
            answer = np.quantile(rows.target, 0.5, weights=rows.weights, method="inverted_cdf")
        else:
            answer = np.average(rows.target, weights=rows.weights)
        return np.broadcast_to(answer, rows.predictions.shape[1:])


def before_members(problem: Problem, folds: list[Fold], metric: Metric) -> tuple[Evidence, np.ndarray]:
    """Evidence with no members yet, and the rows of the problem that it is about: those that some fold tests."""
    first_tested_by = np.full(len(problem.y), -1)
    for index, fold in reversed(list(enumerate(folds))):
        first_tested_by[fold.test] = index
    tested = problem.part(rows := np.flatnonzero(first_tested_by >= 0))
    weights = np.ones(len(rows)) if tested.weights is None else tested.weights / tested.weights.max()
    is_ordered = all(fold.train.max() < fold.test.min() for fold in folds)
    blocks = deal_blocks(first_tested_by[rows], tested.groups, is_ordered)
    by_row = tested.target, problem.labels, weights, tested.groups, blocks
    return Evidence((), np.empty((0, len(rows))), *by_row, is_ordered, metric), rows
