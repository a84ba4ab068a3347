"""What the forests that need no target share."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from ensemblage.base import parameters as may_be
from ensemblage.base.fitted import check_warm_start
from ensemblage.base.jobs import count_threads
from ensemblage.base.progress import progress_bar
from ensemblage.base.seeds import draw_seeds
from ensemblage.base.training import Training, check_fit_shape, read_training
from ensemblage.base.tree_model import ManyTrees
from ensemblage.columns import Schema, count_rows
from ensemblage.engine.blind.forest import grow_forest
from ensemblage.engine.blind.samples import Samples
from ensemblage.engine.blind.state import Rules
from ensemblage.engine.predict import Predictor
from ensemblage.engine.table import NodeTable, join
from ensemblage.forests.forest import MAX_TREES
from ensemblage.forests.tree import DecisionTreeRegressor


class Planting(NamedTuple):
    """The trees that one call of `fit` added. Their samples are drawn again from the seeds when needed."""

    seeds: np.ndarray
    samples: Samples
    rows: np.ndarray | None  # Which of the given rows were present, if not all.

    def by_tree(self, drawn: np.ndarray) -> list[np.ndarray]:
        return list(np.broadcast_to(drawn, (len(self.seeds), drawn.shape[1])))

    def drawn_rows(self) -> list[np.ndarray]:
        drawn = np.sort(self.samples.rows(self.seeds))
        return self.by_tree(drawn if self.rows is None else self.rows[drawn])


@dataclass(eq=False, repr=False)
class BlindForest(ManyTrees):
    """Trees that cut a random column at a random point. A subclass gives their `_design`.

    n_estimators : the number of trees.
    warm_start : whether `fit` keeps the trees that it has, and adds more.
    n_jobs : threads; None for the cores that are available. The result does not depend on it.
    random_state : the seed, which fixes the result bit for bit.
    verbose : whether to show a progress bar.
    """

    n_estimators: int = 100
    _: KW_ONLY
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0
    _plantings: list[Planting] = field(init=False)
    _members: list[DecisionTreeRegressor] = field(init=False)  # Made on demand.

    def _allowed_parameters(self) -> dict[str, may_be.Allowed]:
        return {
            "n_estimators": may_be.integer(1, MAX_TREES),
            "warm_start": may_be.BOOLEAN,
            "n_jobs": may_be.N_JOBS,
            "random_state": may_be.RANDOM_STATE,
            "verbose": may_be.integer(0) | may_be.BOOLEAN,
        }

    def _design(self, n_rows: int, n_columns: int) -> tuple[Rules, Samples]:
        raise NotImplementedError

    def _tree_parameters(self, samples: Samples) -> dict[str, Any]:
        raise NotImplementedError

    def _calibrate(self, predictor: Predictor, training: Training) -> dict[str, float]:
        """The fitted attributes that follow from the finished trees."""
        return {}

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Grow the trees. `y` is ignored, and rows of weight zero are left out altogether."""
        may_be.check_parameters(self, self._allowed_parameters())
        continues = self.warm_start and hasattr(self, "schema_")
        n_grown = len(self) if continues else 0
        check_warm_start(self.n_estimators, n_grown, "trees")
        n_rows = count_rows(check_fit_shape(X))

        earlier = self if continues else None
        training = read_training(X, np.zeros(n_rows), sample_weight, classify=False, earlier=earlier)
        rules, samples = self._design(*map(int, training.matrix.shape))
        if training.weights is not None and np.ptp(training.weights):
            samples = samples._replace(weights=training.weights)
        added = Planting(draw_seeds(self.random_state, self.n_estimators)[n_grown:], samples, training.rows)
        table = join(self._grow(earlier, training, rules, added), self.n_estimators)
        predictor = Predictor(table, training.schema.level_counts)
        calibration = self._calibrate(predictor, training)

        plantings, members = (self._plantings, self._members) if continues else ([], [])
        self._adopt_trees(training.schema, table, [*plantings, added] if added.seeds.size else plantings, calibration)
        self._predictor, self._members = predictor, members  # The predictor may have made its plan already.
        return self

    def _grow(self, earlier: Self | None, training: Training, rules: Rules, added: Planting) -> Iterator[NodeTable]:
        """The earlier trees, and then the new ones as they are grown."""
        if earlier is not None:
            yield earlier._fitted().table
        level_counts, threads = training.schema.level_counts, count_threads(self.n_jobs)
        with progress_bar("Growing trees", len(added.seeds), shown=bool(self.verbose)) as advance:
            for table in grow_forest(training.matrix, level_counts, rules, added.samples, added.seeds, threads):
                advance(table.n_trees)
                yield table

    def _adopt_trees(
        self, schema: Schema, table: NodeTable, plantings: list[Planting], calibration: dict[str, float]
    ) -> None:
        self._adopt(schema, None, table)
        self._plantings, self._members = plantings, []
        for name, value in calibration.items():
            setattr(self, name, value)

    def _new_tree(self, samples: Samples, seed: int | None) -> DecisionTreeRegressor:
        shape = self._tree_parameters(samples)
        return DecisionTreeRegressor(splitter="random", max_features=1, random_state=seed, **shape)

    @property
    def estimator_(self) -> DecisionTreeRegressor:
        """An unfitted tree like those of the forest."""
        self._fitted()
        return self._new_tree(self._plantings[-1].samples, None)

    @property
    def estimators_(self) -> list[DecisionTreeRegressor]:
        """The trees, as estimators that read the whole table and predict a row's path length."""
        table, members = self._fitted().table, self._members.copy()
        origins = [(planting.samples, int(seed)) for planting in self._plantings for seed in planting.seeds]
        for index in range(len(members), table.n_trees):
            members.append(self._new_tree(*origins[index]))
            members[-1]._adopt(self.schema_, None, table.trees(index, index + 1))
        self._members = members
        return members.copy()

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """For each tree, the rows that it drew, in order and with repeats."""
        self._fitted()
        return [rows for planting in self._plantings for rows in planting.drawn_rows()]

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {**state, "_members": []} if "_members" in state else state
