"""One call of `fit`: the rows and their scores, to which rounds of trees are added."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ensemblage.base.constraints import UNLIMITED
from ensemblage.base.training import Training
from ensemblage.boosting.objectives import LINKS, check_targets, class_objective, number_objective, squared
from ensemblage.boosting.validation import Validation
from ensemblage.engine import summary
from ensemblage.engine.boosted.bins import Bins, bin_table
from ensemblage.engine.boosted.booster import Booster
from ensemblage.engine.boosted.edges import MAX_BINS
from ensemblage.engine.boosted.quantiles import weighted_quantile
from ensemblage.engine.boosted.state import HELD_OUT, IN_BAG, OUT_OF_BAG, PADDING, Problem, Rules
from ensemblage.engine.native.memory import return_freed_memory
from ensemblage.engine.sampling import choose
from ensemblage.engine.table import NodeTable, join

# A leaf with next to no curvature would take an enormous Newton step. Under a log or logit link, splits leave at
# least this much of a typical row's weight in hessian, and no tree moves a score by more than this.
_MIN_HESSIAN, _MAX_LEAP = 1e-3, 4.0
_MIN_LEVEL_ROWS = 3
_MANY_ROWS = 2**17


class Settings(NamedTuple):
    """What the two vocabularies both come down to, in the user's units."""

    loss: str
    level: float
    learning_rate: float
    subsample: float
    is_newton: bool
    max_leaves: int | None
    max_depth: int | None
    min_leaf: int
    column_share: float
    min_split: int = 2
    min_weight_share: float = 0.0
    min_gain: float = 0.0
    leaf_price: float = 0.0
    l2: float = 0.0
    max_bins: int = MAX_BINS
    directions: np.ndarray | None = None  # By column.
    max_columns: int = 0
    sets: np.ndarray | None = None  # By set and column.


def _padded(parts: list[np.ndarray], size: int, dtype: type = np.float64) -> np.ndarray:
    array: np.ndarray = np.zeros(size, dtype)
    np.concatenate(parts, out=array[: sum(map(len, parts))])
    return array


class Descent:
    """Rows are those of the training table, some of which may be `held` out, and then those of a validation table."""

    def __init__(
        self,
        training: Training,
        held: np.ndarray | None,
        validation: Validation | None,
        settings: Settings,
        seed: int,
        threads: int,
    ) -> None:
        self.training, self.validation, self.settings = training, validation, settings
        self.seed, self.threads, self.tables = seed, threads, list[NodeTable]()
        self.learning: slice | np.ndarray = (
            slice(len(training.y)) if held is None else np.flatnonzero(~held).astype(np.int32)
        )
        self.matrices = [training.matrix, *([validation.matrix] if validation else [])]
        self.n_rows = sum(matrix.shape[0] for matrix in self.matrices)
        y, weights = training.y[self.learning, 0], training.weights
        self.n_learning, self._weight_unit = len(y), 1.0
        if weights is not None:
            # Whole weights stay whole, and their scale is lost.
            self._weight_unit = float(max(weights.min(), weights.mean() / 128))
            weights = None if weights.min() == weights.max() else np.maximum(weights / self._weight_unit, 1e-20)
        self._weights, own_weights = weights, None if weights is None else weights[self.learning]
        if training.classes:
            self.objective = class_objective(settings.loss, y, own_weights, training.classes.count)
        else:
            check_targets(settings.loss, training.y, "y")  # The held-out rows too.
            self.objective = number_objective(settings.loss, y, own_weights, float(settings.level))
            if validation:
                check_targets(settings.loss, validation.y, "y_val")

    def start(self, scores_of: Callable[[int], np.ndarray], earlier: NodeTable | None) -> None:
        """`scores_of(i)` gives the scores of the i-th matrix by row and output, after the `earlier` trees."""
        settings, rows = self.settings, None if isinstance(self.learning, slice) else self.learning
        min_level = min(max(self.n_learning // 200, 1), _MIN_LEVEL_ROWS)
        level_counts = self.training.schema.level_counts
        bins = bin_table(
            self.matrices, level_counts, rows, settings.max_bins, settings.min_leaf, min_level, self.threads
        )
        if self.n_rows > _MANY_ROWS:
            return_freed_memory()
        problem, first = self._problem(bins.n_rows), 0
        for index, matrix in enumerate(self.matrices):
            problem.scores.reshape(problem.n_outputs, -1)[:, first : first + matrix.shape[0]] = scores_of(index).T
            first += matrix.shape[0]
        has_passengers = self.n_learning < self.n_rows or settings.subsample < 1
        self._booster = Booster(problem, bins, self._rules(bins, min_level), has_passengers, self.threads)
        self.tables = [earlier] if earlier else []
        self.n_rounds = earlier.n_trees // problem.n_outputs if earlier else 0
        self._prepared = -1

    def _problem(self, size: int) -> Problem:
        training, validation, n_outputs = self.training, self.validation, len(self.objective.baseline)
        ys, weights = [training.y[:, 0]], [self._weights]
        if validation:
            ys.append(validation.y)
            weights.append(None if validation.weights is None else validation.weights / validation.weights.max())
        is_weighted = any(each is not None for each in weights)
        filled = [np.ones(len(y)) if each is None else each for y, each in zip(ys, weights, strict=True) if is_weighted]
        roles = np.full(size, HELD_OUT, np.int8)
        roles[self.learning], roles[self.n_rows :] = IN_BAG, PADDING
        return Problem(
            loss=self.objective.loss,
            n_rows=size,
            n_outputs=n_outputs,
            is_weighted=is_weighted,
            y=np.empty(0) if training.classes else _padded(ys, size),
            labels=_padded(ys, size, np.int16) if training.classes else np.empty(0, np.int16),
            weights=_padded(filled, size) if is_weighted else np.empty(0),
            roles=roles,
            scores=np.zeros(n_outputs * size),
            normalisers=np.empty(size * (n_outputs > 1)),
        )

    def _rules(self, bins: Bins, min_level: int) -> Rules:
        settings, objective, columns = self.settings, self.objective, bins.strips["column"]
        impurity_unit, is_curved = squared(objective.gradient_unit), LINKS[settings.loss] != "identity"
        directions = np.zeros(len(columns)) if settings.directions is None else settings.directions[columns]
        sets = np.empty((0, 0)) if settings.sets is None else settings.sets[:, columns]
        return Rules(
            seed=self.seed,
            is_newton=settings.is_newton,
            splits_idly=not (settings.is_newton or settings.min_gain),  # As each vocabulary does in scikit-learn.
            max_leaves=int(min(settings.max_leaves or 0, UNLIMITED)),
            max_depth=int(min(settings.max_depth or UNLIMITED, UNLIMITED)),
            min_split=max(settings.min_split, 2 * settings.min_leaf),
            min_leaf=settings.min_leaf,
            min_level=min_level,
            min_hessian=_MIN_HESSIAN * (is_curved and settings.is_newton),
            min_hessian_share=float(settings.min_weight_share),
            min_gain=float(settings.min_gain) / impurity_unit,
            leaf_price=float(settings.leaf_price) / impurity_unit,
            l2=min(float(settings.l2) / self._weight_unit / objective.hessian_unit, 1e200),
            column_share=float(settings.column_share),
            rate=float(settings.learning_rate) * objective.step_unit,
            max_step=_MAX_LEAP / max(float(settings.learning_rate), 1e-100) if is_curved else np.inf,
            weight_unit=self._weight_unit,
            impurity_unit=impurity_unit,
            is_monotonic=bool(directions.any()),
            directions=directions.astype(np.float32),
            max_columns=settings.max_columns,
            n_sets=len(sets),
            sets=sets.astype(np.uint8).ravel(),
        )

    def prepare(self) -> None:
        """Draw the next round's bag, and find its Huber delta."""
        if self._prepared == self.n_rounds:
            return
        problem, self._prepared = self._booster.problem, self.n_rounds
        if self.settings.subsample < 1:
            n_drawn = max(1, int(self.settings.subsample * self.n_learning))
            is_drawn = choose(self.seed + (self.n_rounds << 32), self.n_learning, n_drawn)
            problem.roles[self.learning] = OUT_OF_BAG - is_drawn.view(np.int8)
        if self.objective.huber_level is not None:
            in_bag = problem.roles == IN_BAG
            sizes = abs(problem.y - problem.scores)[in_bag]
            weights = problem.weights[in_bag] if problem.is_weighted else None
            delta = weighted_quantile(sizes, weights, self.objective.huber_level) / problem.loss.unit
            self._booster.problem = problem._replace(loss=problem.loss._replace(delta=delta))

    def advance(self, most_rounds: int) -> int:
        """Grow at least one round, and return how many."""
        self.prepare()
        n_rounds = min(most_rounds, 1 if self.settings.subsample < 1 else self._booster.rounds_at_once)
        self.tables += self._booster.grow(self.n_rounds, n_rounds)
        self.n_rounds += n_rounds
        return n_rounds

    def losses(self) -> np.ndarray:
        """The mean loss of the rows IN_BAG, OUT_OF_BAG and HELD_OUT."""
        return self._booster.mean_losses() * self.objective.loss_unit

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """By row and output."""
        problem = self._booster.problem
        return problem.scores.reshape(problem.n_outputs, -1).T[rows]

    def table(self) -> NodeTable:
        self.tables = [join(self.tables, sum(table.n_trees for table in self.tables))]
        if not np.isfinite(summary.leaf_values(self.tables[0])).all():
            raise ValueError(f"The scores overflowed: learning_rate={self.settings.learning_rate} is too high.")
        return self.tables[0]
