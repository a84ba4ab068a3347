"""Members that are our own trees: grown on one encoding, kept in one table, and walked in one pass."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy.special import logit

from ensemblage.base.cluster import by_parts, spreads
from ensemblage.base.constraints import columns_meant
from ensemblage.base.foreign import names_of
from ensemblage.base.jobs import count_threads, threads_to_predict
from ensemblage.base.members import OwnTrees
from ensemblage.base.parameters import check_parameters
from ensemblage.base.progress import progress_bar
from ensemblage.base.training import Training
from ensemblage.base.weights import class_weights
from ensemblage.columns import Matrix, Schema
from ensemblage.engine.deep.forest import grow_forest
from ensemblage.engine.deep.state import Problem
from ensemblage.engine.deep.varied import Variant, grow_varied
from ensemblage.engine.predict import Predictor
from ensemblage.engine.renumber import with_columns
from ensemblage.engine.table import NodeTable, join
from ensemblage.forests.tree import DecisionTree
from ensemblage.meta.members import Identity, Members, Plan, row_weights
from ensemblage.perturb import Bag


def _tree_of(pattern: DecisionTree, identity: Identity) -> DecisionTree:
    tree = copy.copy(pattern)
    tree.random_state = identity.seed
    return tree.set_params(**identity.parameters)


def _problem(tree: DecisionTree, training: Training) -> Problem:
    check_parameters(tree, tree._allowed_parameters())
    return tree._problem(training, random=tree.splitter == "random", exact=False)


def _weights(tree: DecisionTree, training: Training, bag: Bag) -> np.ndarray:
    weights = row_weights(bag)
    if training.classes is None or (class_weight := getattr(tree, "class_weight", None)) is None:
        return weights
    if not (weights := weights * class_weights(class_weight, training.classes, training.y, weights)).any():
        raise ValueError(f"class_weight={class_weight!r} is zero for every row that one of the members drew.")
    return weights


class _Nursery:
    """Grows the trees of a plan, and keeps their identities and notes by index."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.drawn: dict[int, tuple[Identity, Any]] = {}

    @cached_property
    def _usual_problem(self) -> Problem:
        return _problem(self.plan.estimator, self.plan.training)

    def _draw(self, index: int) -> Bag:
        bag, note = self.plan.draw(index)
        self.drawn[index] = Identity.of(self.plan.seeds[index], bag, self.plan.training.schema.n_columns), note
        return bag

    def _weigh(self, seeds: np.ndarray) -> np.ndarray:
        tree, _, training, all_seeds, *_ = self.plan
        weights = np.empty((len(seeds), len(training.y)))
        for own, seed in zip(weights, seeds, strict=True):
            for index in np.flatnonzero(all_seeds == seed).tolist():  # Should a seed recur, so does its bag.
                own[:] = _weights(tree, training, self._draw(index))
        return weights

    def _variant(self, index: int) -> Variant:
        bag, (identity, _) = self._draw(index), self.drawn[index]
        tree, training = self.plan.estimator, self.plan.training
        if identity.parameters or not np.may_share_memory(bag.y, training.y):
            tree, training = _tree_of(tree, identity), replace(training, y=bag.y.reshape(len(bag.y), -1))
            problem = _problem(tree, training)
        else:
            problem = self._usual_problem
        if (columns := identity.columns) is not None:
            quota, directions = columns_meant(tree.max_features, len(columns)), problem.rules.directions[columns]
            problem = problem._replace(rules=problem.rules._replace(max_features=quota, directions=directions))
        return Variant(identity.seed, problem, _weights(tree, training, bag), columns)

    def _from_cluster(self) -> Iterator[NodeTable]:
        task = partial(_grow_some, self.plan._replace(X=None, n_jobs=1, verbose=0))
        for table, drawn in by_parts(task, range(len(self.plan.seeds)), -1):
            self.drawn |= drawn
            yield table

    def after(self, earlier: list[NodeTable]) -> Iterator[NodeTable]:
        """The earlier trees, and then the new ones as they are grown."""
        plan, threads = self.plan, count_threads(self.plan.n_jobs)
        if spreads(plan.n_jobs):
            grown = self._from_cluster()
        elif plan.only_rows_differ:
            grown = grow_forest(self._usual_problem, plan.seeds, self._weigh, threads)
        else:
            variants, (n_rows, n_columns) = map(self._variant, range(len(plan.seeds))), plan.training.matrix.shape
            grown = grow_varied(variants, n_rows * n_columns, threads)
        yield from earlier
        with progress_bar("Growing trees", len(plan.seeds), shown=bool(plan.verbose)) as advance:
            for table in grown:
                advance(table.n_trees)
                yield table


def _grow_some(plan: Plan, indices: range) -> tuple[NodeTable, dict[int, tuple[Identity, Any]]]:
    """One worker's trees, and what its nursery kept, by index in the whole plan."""
    nursery = _Nursery(plan._replace(seeds=plan.seeds[indices], draw=lambda index: plan.draw(indices[index])))
    table = join(nursery.after([]), len(indices))
    return table, {indices[index]: drawn for index, drawn in nursery.drawn.items()}


@dataclass(eq=False)
class TreeMembers(OwnTrees, Members):
    schema: Schema
    table: NodeTable  # Its splits name the columns of the whole schema.

    @classmethod
    def fit(cls, plan: Plan, earlier: Self | None = None) -> tuple[Self, list[Any]]:
        tables, before = ([earlier.table], earlier.identities) if earlier else ([], [])
        nursery, training = _Nursery(plan), plan.training
        table = join(nursery.after(tables), len(before) + len(plan.seeds))
        identities, notes = zip(*map(nursery.drawn.__getitem__, range(len(plan.seeds))), strict=True)
        shared = plan.estimator, training.classes, training.y.shape[1], [*before, *identities]
        return cls(*shared, training.schema, table), list(notes)

    def sums(self, table: Matrix, n_jobs: int | None, skip: np.ndarray | None = None, params: Any = None) -> np.ndarray:
        return self._together.sums(table, threads_to_predict(table, n_jobs), skip)

    def log_odds(self, table: Matrix, n_jobs: int | None) -> np.ndarray:
        return logit(self._apart.sums(table, threads_to_predict(table, n_jobs)).T, order="C")

    @cached_property
    def _together(self) -> Predictor:
        return Predictor(self.table, self.schema.level_counts)

    @cached_property
    def _apart(self) -> Predictor:
        return Predictor(self.table, self.schema.level_counts, self.table.n_trees)

    @cached_property
    def _views(self) -> list[DecisionTree]:
        views = [_tree_of(self.estimator, identity) for identity in self.identities]
        for index, (view, (_, columns, _)) in enumerate(zip(views, self.identities, strict=True)):
            schema, tree = self.schema, self.table.trees(index, index + 1)
            if columns is not None:
                schema, tree = _narrowed(schema, tree, columns)
            view._adopt(schema, self.classes, tree)
        return views


def _narrowed(schema: Schema, tree: NodeTable, columns: np.ndarray) -> tuple[Schema, NodeTable]:
    """The tree as it reads a table of just its own columns."""
    numbers = np.zeros(schema.n_columns, np.int64)
    distinct, first_places = np.unique(columns, return_index=True)
    numbers[distinct] = first_places
    kinds = {index: (kind, levels) for index, kind, levels in schema.special}
    special = tuple((place, *kinds[column]) for place, column in enumerate(columns.tolist()) if column in kinds)
    return Schema(len(columns), schema.names and names_of(schema.names, columns), special), with_columns(tree, numbers)
