"""AdaBoost's members when they are our own trees: grown on one encoding, kept in one table, and walked in one pass."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ensemblage.base.jobs import count_threads, threads_to_predict
from ensemblage.base.members import OwnTrees
from ensemblage.base.parameters import check_parameters
from ensemblage.base.training import Training
from ensemblage.base.weights import class_weights
from ensemblage.boosting.adaboost_members import Members, draw_counts
from ensemblage.boosting.adaboost_rounds import Learn
from ensemblage.columns import Matrix, Schema
from ensemblage.engine.deep.answers import node_answers
from ensemblage.engine.deep.series import Series
from ensemblage.engine.median import weighted_medians
from ensemblage.engine.native.threads import share
from ensemblage.engine.predict import Predictor
from ensemblage.engine.table import ENTRIES, LINK, NODES, TEST, NodeTable
from ensemblage.forests.tree import DecisionTree

_ANSWERS_IN_CACHE, _ANSWERS_IN_MEMORY = 2**16, 2**22


def tree_learner(tree: DecisionTree, training: Training) -> Learn:
    check_parameters(tree, tree._allowed_parameters())
    problem = tree._problem(training, random=tree.splitter == "random", exact=False)
    series, class_weight = Series(problem, count_threads(None)), getattr(tree, "class_weight", None)

    def learn(seed: int, shares: np.ndarray) -> tuple[NodeTable, np.ndarray]:
        if training.classes is None:
            return series.grow(seed, draw_counts(seed, shares))
        if class_weight is not None:
            shares = shares * class_weights(class_weight, training.classes, training.y, shares)
        return series.grow(seed, shares)

    return learn


@dataclass(eq=False)
class TreeMembers(OwnTrees, Members):
    table: NodeTable
    schema: Schema
    tree: DecisionTree  # Unfitted, with the parameters of them all.
    seeds: np.ndarray

    def each_answer(self, table: Matrix) -> Iterator[np.ndarray]:
        at_once = 1 + _ANSWERS_IN_MEMORY // table.shape[0]
        for first in range(0, self.table.n_trees, at_once):
            some = self._answerer.table.trees(first, min(first + at_once, self.table.n_trees))
            yield from Predictor(some, self.schema.level_counts, some.n_trees).sums(table, threads_to_predict(table)).T

    def votes(self, table: Matrix, width: int) -> np.ndarray:
        return self._voter.sums(table, threads_to_predict(table))

    def medians(self, table: Matrix) -> np.ndarray:
        medians, at_once, answerer = (
            np.empty(table.shape[0]),
            1 + _ANSWERS_IN_CACHE // self.table.n_trees,
            self._answerer,
        )

        def find_medians(first: int) -> None:
            rows = slice(first, first + at_once)
            medians[rows] = weighted_medians(answerer.sums(table[rows], 1), self.weights)

        share(find_medians, range(0, len(medians), at_once), threads_to_predict(table))
        return medians

    def _with_leaves(self, tests: np.ndarray, **changes: Any) -> NodeTable:
        """The same splits. `tests` is by node."""
        nodes = self.table.nodes.copy()
        np.copyto(nodes[:, TEST], tests.view(np.int64), where=nodes[:, LINK] == 0)
        return self.table._replace(nodes=nodes, **changes)

    @cached_property
    def _answerer(self) -> Predictor:
        """Has a sum for each tree, which is just that tree's answer."""
        table = self._with_leaves(node_answers(self.table, classify=self.classes is not None), width=1)
        return Predictor(table, self.schema.level_counts, table.n_trees)

    @cached_property
    def _voter(self) -> Predictor:
        """Each leaf holds its tree's weight, for the class that it chooses."""
        places, starts = node_answers(self.table, classify=True), self.table.starts.copy()
        sizes = np.diff(starts[:, NODES])
        weights = np.repeat(self.weights, sizes)
        if self.table.width == 1:
            return Predictor(self._with_leaves(weights * places), self.schema.level_counts)
        starts[:, ENTRIES] = starts[:, NODES]  # One entry for each node.
        spans = 1 << 32 | np.arange(len(places)) - np.repeat(starts[:-1, NODES], sizes)
        table = self._with_leaves(spans, starts=starts, entry_places=places.astype(np.int32), entry_values=weights)
        return Predictor(table, self.schema.level_counts)

    @cached_property
    def _views(self) -> list[DecisionTree]:
        views = [copy.copy(self.tree) for _ in self.seeds]
        for index, (view, seed) in enumerate(zip(views, self.seeds.tolist(), strict=True)):
            view.random_state = seed
            view._adopt(self.schema, self.classes, self.table.trees(index, index + 1))
        return views
