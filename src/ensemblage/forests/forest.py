"""A forest: many deep trees, each on its own sample, averaged."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier

from ensemblage.base import parameters as may_be
from ensemblage.base.classes import Classes
from ensemblage.base.cluster import by_parts, spreads
from ensemblage.base.fitted import check_warm_start
from ensemblage.base.jobs import count_threads
from ensemblage.base.outputs import check_outputs, check_summable
from ensemblage.base.progress import progress_bar
from ensemblage.base.seeds import draw_seeds
from ensemblage.base.training import Training, read_training
from ensemblage.base.tree_model import ManyTrees
from ensemblage.base.weights import balancing_weights
from ensemblage.columns import Schema
from ensemblage.engine.deep.forest import Weigh, grow_forest
from ensemblage.engine.deep.state import Problem
from ensemblage.engine.predict import Predictor
from ensemblage.engine.sampling import MAX_DRAWS, Sampler
from ensemblage.engine.table import NodeTable, join
from ensemblage.forests.bags import Bags, out_of_bag
from ensemblage.forests.growth import SHAPE_PARAMETERS, DeepTrees
from ensemblage.forests.insights import Insights
from ensemblage.forests.tree import DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor

MAX_TREES = 10**6


def _weigh(sampler: Sampler, classes_to_balance: np.ndarray | None, seeds: np.ndarray) -> np.ndarray:
    weights = sampler.weigh(seeds)
    if classes_to_balance is not None:
        for bag in weights:
            bag *= balancing_weights(classes_to_balance, bag)
    return weights


def _grow_some(problem: Problem, weigh: Weigh, seeds: np.ndarray) -> NodeTable:
    """One worker's trees."""
    return join(grow_forest(problem, seeds, weigh, 1), len(seeds))


@dataclass(eq=False, repr=False)
class Forest(Insights, ManyTrees, DeepTrees):
    """The parameters and methods that all forests share. See `DeepTrees` for those that shape each tree.

    n_estimators : the number of trees.
    bootstrap : whether each tree gets rows drawn with replacement, with chances in proportion to their weights.
    max_samples : the draws per tree: a count, a share of the rows, or None for as many as there are rows.
    oob_score : True or a `metric(y, predicted)`, to judge each row by the trees that never saw it. That gives
        `oob_score_`, `oob_coverage_`, and `oob_decision_function_` or `oob_prediction_`.
    warm_start : whether `fit` keeps the trees that it has, and adds more.
    n_jobs : threads; None for the cores that are available. The result does not depend on it.
    verbose : whether to show a progress bar.
    """

    n_estimators: int = 100
    _: KW_ONLY
    bootstrap: bool = True
    max_samples: int | float | None = None
    oob_score: bool | Callable[..., float] = False
    warm_start: bool = False
    n_jobs: int | None = None
    verbose: int = 0

    _splitter: ClassVar[str]
    estimator_params: ClassVar[tuple[str, ...]] = ("criterion", *SHAPE_PARAMETERS)
    __metadata_request__fit: ClassVar = {"groups": False}  # Routed groups may be meant for a splitter alone.

    def _allowed_parameters(self) -> dict[str, may_be.Allowed]:
        return {
            **super()._allowed_parameters(),
            "n_estimators": may_be.integer(1, MAX_TREES),
            "bootstrap": may_be.BOOLEAN,
            "max_samples": may_be.integer(1)
            | may_be.share("a positive float", lambda it: 0 < it < np.inf)
            | may_be.NONE,
            "oob_score": may_be.BOOLEAN | may_be.CALLABLE,
            "warm_start": may_be.BOOLEAN,
            "n_jobs": may_be.N_JOBS,
            "verbose": may_be.integer(0) | may_be.BOOLEAN,
        }

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the trees. Rows of weight zero are left out altogether.

        With `groups` (a label per row, such as a subject), each tree draws whole groups, so that out-of-bag
        estimates never come from a tree that saw the row's group.
        """
        may_be.check_parameters(self, self._allowed_parameters())
        needs_bootstrap = {"max_samples": self.max_samples, "oob_score": self.oob_score or None, "groups": groups}
        for name, value in needs_bootstrap.items():
            if value is not None and not self.bootstrap:
                raise ValueError(f"{name} is only available if bootstrap=True.")
        continues = self.warm_start and hasattr(self, "schema_")
        tables, bags = ([self._fitted().table], self._bags) if continues else ([], [])
        n_grown = sum(table.n_trees for table in tables)
        check_warm_start(self.n_estimators, n_grown, "trees")
        if self.n_estimators == n_grown and (not self.oob_score or hasattr(self, "oob_score_")):
            return self

        class_weight = getattr(self, "class_weight", None)
        balances_bags = self.bootstrap and class_weight == "balanced_subsample"
        training = read_training(
            X,
            y,
            sample_weight,
            groups,
            classify=is_classifier(self),
            class_weight=None if balances_bags else class_weight,
            earlier=self if continues else None,
        )
        check_outputs(y, training, several=True)
        check_summable(training, self.n_estimators)
        seeds = draw_seeds(self.random_state, self.n_estimators)[n_grown:]
        added = Bags(seeds, self._sampler(training), training.rows, training.fingerprint())
        if self.oob_score and n_grown > sum(len(each.seeds) for each in bags if each.fingerprint == added.fingerprint):
            raise ValueError("oob_score needs the same rows and groups that the earlier trees were fitted on.")

        threads, bags = count_threads(self.n_jobs), [*bags, added]
        table = join(self._after(tables, training, added, balances_bags, threads), self.n_estimators)
        estimates = {}
        if self.oob_score:
            metric = self.oob_score if callable(self.oob_score) else None
            estimates = out_of_bag(Predictor(table, training.schema.level_counts), bags, training, metric, threads)
        self._adopt(training.schema, training.classes, table)
        self._remember(bags, estimates)
        return self

    def _sampler(self, training: Training) -> Sampler:
        n_rows = len(training.y)
        n_units = n_rows if training.groups is None else int(training.groups.max()) + 1
        wanted = 1.0 if self.max_samples is None else self.max_samples
        n_draws = int(wanted) if isinstance(wanted, Integral) else max(1, int(wanted * n_units))
        if n_draws > MAX_DRAWS:
            raise ValueError(f"max_samples={wanted} means more than {MAX_DRAWS:,} draws per tree.")
        return Sampler(n_rows, n_draws if self.bootstrap else 0, training.weights, training.groups)

    def _after(
        self, earlier: list[NodeTable], training: Training, bags: Bags, balances_bags: bool, threads: int
    ) -> Iterator[NodeTable]:
        """The earlier trees, and then the new ones as they are grown."""
        weigh = partial(_weigh, bags.sampler, training.y if balances_bags else None)
        yield from earlier
        with progress_bar("Growing trees", len(bags.seeds), shown=bool(self.verbose)) as advance:
            problem = self._problem(training, random=self._splitter == "random", exact=False)
            grown: Iterable[NodeTable] = grow_forest(problem, bags.seeds, weigh, threads)
            if len(bags.seeds) > 1 and spreads(self.n_jobs):
                grown = by_parts(partial(_grow_some, problem, weigh), bags.seeds, -1)
            for table in grown:
                advance(table.n_trees)
                yield table
                del table  # Before waiting for the next.

    def _adopt(self, schema: Schema, classes: Classes | None, table: NodeTable, n_sums: int = 1) -> None:
        super()._adopt(schema, classes, table, n_sums)
        self._bags: list[Bags] = []
        # `estimators_` is made on demand. Its second copy shows when the user has changed the first.
        self._members: tuple[list[DecisionTree], list[DecisionTree]] | None = None

    def _remember(self, bags: list[Bags], estimates: dict[str, Any]) -> None:
        self._bags = bags
        for name, estimate in estimates.items():
            setattr(self, name, estimate)

    def _fitted(self) -> Predictor:
        super()._fitted()
        if self._members and self._members[0] != self._members[1]:
            self.estimators_ = self._members[0]
        return self._predictor

    @property
    def estimator(self) -> DecisionTree:
        """An unfitted tree of the kind that the forest grows."""
        return (DecisionTreeClassifier if is_classifier(self) else DecisionTreeRegressor)(splitter=self._splitter)

    @property
    def estimator_(self) -> DecisionTree:
        self._fitted()
        return self.estimator

    @property
    def estimators_(self) -> list[DecisionTree]:
        """The trees, as estimators that share the forest's memory. Changing the list changes the forest."""
        table = self._fitted().table
        if self._members is None:
            seeds = [int(seed) for bags in self._bags for seed in bags.seeds]
            shared: dict[str, Any] = {name: getattr(self, name) for name in self.estimator_params} | {
                "splitter": self._splitter
            }
            members, kind = [], type(self.estimator)
            for index, seed in enumerate([None] * (table.n_trees - len(seeds)) + seeds):
                shared["random_state"] = seed
                members.append(kind(**shared))
                members[-1]._adopt(self.schema_, self._classes, table.trees(index, index + 1))
            self._members = members, members.copy()
        return self._members[0]

    @estimators_.setter
    def estimators_(self, trees: Iterable[DecisionTree]) -> None:
        members = trees if isinstance(trees, list) else list(trees)
        if not members or not all(map(self._can_hold, members)):
            raise ValueError("estimators_ takes one or more trees with this forest's columns, categories and classes.")
        self._adopt(self.schema_, self._classes, join((tree._fitted().table for tree in members), len(members)))
        self._members = members, members.copy()

    def _can_hold(self, tree: Any) -> bool:
        return (
            isinstance(tree, type(self.estimator))
            and (tree._fitted().table.width, tree.schema_) == (self._predictor.table.width, self.schema_)
            and self._classes == tree._classes
        )

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """For each tree, the rows that it drew, in order and with repeats."""
        if self._fitted().table.n_trees != sum(len(bags.seeds) for bags in self._bags):
            raise AttributeError("estimators_samples_ is unknown once estimators_ has been changed.")
        return [rows for bags in self._bags for rows in bags.drawn_rows()]

    def __getstate__(self) -> dict[str, Any]:
        if "schema_" not in vars(self):
            return super().__getstate__()
        self._fitted()
        return {**super().__getstate__(), "_members": None}
