"""Fitting a gradient booster, whichever of scikit-learn's vocabularies its parameters are in."""

import copy
import zlib
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier

from ensemblage.base import parameters as may_be
from ensemblage.base.jobs import count_threads
from ensemblage.base.outputs import check_outputs
from ensemblage.base.progress import progress_bar
from ensemblage.base.seeds import draw_seeds
from ensemblage.base.training import Training, read_training
from ensemblage.boosting.descent import Descent, Settings
from ensemblage.boosting.model import BoostedModel, Origin, starting_scores
from ensemblage.boosting.objectives import CLASS_LINKS, LINKS, REGRESSION_LINKS
from ensemblage.boosting.validation import hold_out, read_validation
from ensemblage.engine.predict import Predictor
from ensemblage.engine.table import lone_leaves

MAX_ROUNDS = 10**7

History = dict[str, list[float]]
Watch = Callable[[], bool]  # Called after each round, to record it. True stops the fit.


@dataclass(eq=False, repr=False, kw_only=True)
class GradientBooster(BoostedModel):
    """The parameters that both vocabularies share. They mean what they do in scikit-learn.

    loss : "log_loss" or "exponential" for classes; "squared_error", "absolute_error", "huber", "quantile",
        "poisson" or "gamma" for numbers.
    learning_rate : the share of each tree's step that is taken.
    subsample : the share of the rows that each round draws, without replacement.
    validation_fraction : the share of the rows that early stopping holds out, unless `fit` is given `X_val`.
    n_iter_no_change, tol : early stopping waits this many rounds for the loss to fall by this much. The target of a
        regressor is measured for `tol` in its own typical size, so that its units do not matter.
    warm_start : whether `fit` keeps the trees that it has, and adds more.
    random_state : the seed for held-out rows and for drawn rows and columns. It fixes the result bit for bit.
    n_jobs : threads; None for the cores that are available. The result does not depend on it.
    verbose : whether to show a progress bar.
    """

    loss: str
    learning_rate: float = 0.1
    subsample: float = 1.0
    validation_fraction: Any = 0.1
    n_iter_no_change: Any
    tol: float
    warm_start: bool = False
    random_state: Any = None
    n_jobs: int | None = None
    verbose: int = 0

    _rounds_parameter: ClassVar[str]

    def _allowed_parameters(self) -> dict[str, may_be.Allowed]:
        return {
            self._rounds_parameter: may_be.integer(1, MAX_ROUNDS),
            "loss": may_be.one_of(*(CLASS_LINKS if is_classifier(self) else REGRESSION_LINKS)),
            "learning_rate": may_be.number(0),
            "subsample": may_be.above_zero(1),
            "tol": may_be.number(0),
            "warm_start": may_be.BOOLEAN,
            "random_state": may_be.RANDOM_STATE,
            "n_jobs": may_be.N_JOBS,
            "verbose": may_be.integer(0) | may_be.BOOLEAN,
        }

    @abstractmethod
    def _settings(self, training: Training, n_rows: int) -> Settings:
        """`n_rows` are those to learn from."""

    @abstractmethod
    def _stops_early(self, n_rows: int, has_validation: bool) -> bool: ...

    @abstractmethod
    def _watch(self, fit: "Fit", stops_early: bool) -> Watch | None:
        """None if no round needs to be seen."""

    def _first_origin(self, X: Any, descent: Descent) -> Origin:
        return Origin(LINKS[self.loss], descent.objective.baseline, descent.seed)

    def _boost(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        given: tuple[Any, Any, Any],
        monitor: Any = None,
        until: Callable[[int], bool] = lambda n_rounds: False,
    ) -> None:
        """`given` is `X_val`, `y_val` and `sample_weight_val`. `until` is asked several times a second."""
        may_be.check_parameters(self, self._allowed_parameters())
        n_rounds, continues = getattr(self, self._rounds_parameter), self.warm_start and hasattr(self, "schema_")
        if continues:
            self._check_warm_start(n_rounds)
        training = self._read_training(X, y, sample_weight, continues)
        validation = read_validation(*given, training, type(self).__name__)
        seed = self._origin.seed if continues else int(draw_seeds(self.random_state, 1)[0])
        stops_early, held, split = self._plan_stopping(training, validation is not None, seed, continues)
        settings = self._settings(training, len(training.y) - (0 if held is None else int(held.sum())))
        descent = Descent(training, held, validation, settings, seed, count_threads(self.n_jobs))
        origin = (self._origin if continues else self._first_origin(X, descent))._replace(split=split)
        fit = Fit(self, X, descent, origin, continues)

        watch = self._watch(fit, stops_early)
        with progress_bar("Boosting", n_rounds - descent.n_rounds, shown=bool(self.verbose)) as advance:
            while descent.n_rounds < n_rounds:
                advance(descent.advance(1 if watch else n_rounds - descent.n_rounds))
                is_done = (watch is not None and watch()) or until(descent.n_rounds)
                if (monitor is not None and monitor(descent.n_rounds - 1, fit.so_far(), {"X": X, "y": y})) or is_done:
                    break
        fit.hand_to(self)

    def _plan_stopping(
        self, training: Training, has_validation: bool, seed: int, continues: bool
    ) -> tuple[bool, np.ndarray | None, int | None]:
        """Whether to stop early; and if rows are held out for that, which they are and their checksum."""
        stops_early = self._stops_early(len(training.y), has_validation)
        if not stops_early or has_validation or self.validation_fraction is None:
            return stops_early, None, None
        held = hold_out(training, self.validation_fraction, seed)
        split = zlib.crc32(np.packbits(held).data, training.fingerprint())
        if not continues or split == self._origin.split:
            return True, held, split
        if self._stops_early(0, False):  # It was asked for, and not chosen by the table's size.
            raise ValueError("Early stopping needs rows that the warm start's trees never saw; pass X_val and y_val.")
        return False, None, None

    def _check_warm_start(self, n_rounds: int) -> None:
        if n_rounds < (n_grown := self._count_rounds()):
            raise ValueError(
                f"{self._rounds_parameter}={n_rounds} is fewer than the {n_grown} rounds of the warm start."
            )
        if LINKS[self.loss] != self._origin.link:
            raise ValueError(
                f"loss={self.loss!r} cannot go on from trees with the {self._origin.link} link; fit afresh."
            )

    def _read_training(self, X: Any, y: Any, sample_weight: Any, continues: bool) -> Training:
        training = read_training(
            X,
            y,
            sample_weight,
            classify=is_classifier(self),
            class_weight=getattr(self, "class_weight", None),
            earlier=self if continues else None,
            categories=getattr(self, "_named_categories", None),
        )
        check_outputs(y, training, several=False)
        return training


class Fit:
    """A booster's state while it grows. The booster itself is left as it was until the fit has succeeded."""

    def __init__(self, model: GradientBooster, X: Any, descent: Descent, origin: Origin, continues: bool) -> None:
        self.model, self.X, self.descent, self.origin = model, X, descent, origin
        self.history: History = {name: past.tolist() for name, past in model._history.items()} if continues else {}
        training, earlier = descent.training, model._fitted().table if continues else None
        tables = [(X, training.rows), *([descent.validation[:2]] if descent.validation else [])]

        def scores_of(index: int) -> np.ndarray:
            table, rows = tables[index]
            scores = starting_scores(origin, training.classes, table)
            scores = scores if rows is None or origin.init is None else scores[rows]
            if earlier is None:
                return scores
            predictor = Predictor(earlier, training.schema.level_counts, len(origin.baseline))
            return predictor.sums(descent.matrices[index], descent.threads, start=scores)

        descent.start(scores_of, earlier)

    def record(self, name: str, score: float) -> list[float]:
        self.history.setdefault(name, []).append(float(score))
        return self.history[name]

    def hand_to(self, model: BoostedModel) -> None:
        training, width = self.descent.training, len(self.origin.baseline)
        table = self.descent.table() if self.descent.tables else lone_leaves(width)
        history = {name: np.array(scores) for name, scores in self.history.items()}
        model._adopt_rounds(training.schema, training.classes, table, self.origin, history)

    def so_far(self) -> BoostedModel:
        self.hand_to(model := copy.copy(self.model))
        return model
