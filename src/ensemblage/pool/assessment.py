"""An ensemble and its members, tried on rows that they never saw. Each finding is worked out only when it is wanted."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ensemblage.base.foreign import take_rows
from ensemblage.columns import Encoded, Schema, learn_schema
from ensemblage.pool import probing
from ensemblage.pool.comparison import Comparison
from ensemblage.pool.evidence import Evidence
from ensemblage.pool.explanation import Explanation
from ensemblage.pool.findings import Findings, Giveaway, Importance, find

PROBED_ROWS = 2_000


class Trial(NamedTuple):
    """One fit of the ensemble."""

    predict: Callable[[Any], np.ndarray]  # Numbers or probabilities.
    rows: np.ndarray  # Of the evidence. It saw none of them.
    reliance: np.ndarray | None = None  # By column, if the fit can say which it leans on.


def some_rows(rows: np.ndarray, most: int) -> np.ndarray:
    """A random sample, in order, and the same each time."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


class Assessment(ABC):
    evidence: Evidence
    validation: str
    n_members: int | None = None  # See `Findings`.

    @property
    @abstractmethod
    def weights(self) -> np.ndarray:
        """By member of the evidence."""

    @property
    @abstractmethod
    def predictions(self) -> np.ndarray:
        """The ensemble's, for the scored rows."""

    @abstractmethod
    def compare(self) -> Comparison: ...

    @abstractmethod
    def explain(self) -> Explanation: ...

    @abstractmethod
    def table(self, rows: np.ndarray) -> Any:
        """These rows of the evidence, as the user gave them. None if there are no columns to speak of."""

    @abstractmethod
    def trials(self) -> list[Trial]:
        """No two have a row in common."""

    @cached_property
    def _sample(self) -> tuple[Evidence, Encoded | None]:
        rows = some_rows(np.arange(len(self.evidence.target)), PROBED_ROWS)
        table = self.table(rows)
        return self.evidence.of_members([]).of_rows(rows), None if table is None else _as_numbers(table)

    @property
    def schema(self) -> Schema | None:
        """Of a sample of the rows, which may lack some levels."""
        return None if (table := self._sample[1]) is None else table.schema

    def importances(self) -> list[Importance]:
        """By permutation, for the leading columns."""
        if self._sample[1] is None:
            return []
        trials = self.trials()
        rows = some_rows(np.concatenate([trial.rows for trial in trials]), PROBED_ROWS)
        parts = [(trial.predict, own) for trial in trials if (own := np.flatnonzero(np.isin(rows, trial.rows))).size]
        order = np.concatenate([own for _, own in parts]).argsort()

        def predict(table: Any) -> np.ndarray:
            return np.concatenate([ask(take_rows(table, own)) for ask, own in parts])[order]

        table, known = self.table(rows), self.evidence.of_members([]).of_rows(rows)
        columns = _suspects(trials, table, predict)
        return probing.importances(predict, table, known.target, known.weights, known.groups, known.metric, columns)

    def giveaways(self) -> list[Giveaway]:
        rows, table = self._sample
        if table is None:
            return []
        if classify := rows.metric.for_classes:
            responses = (rows.target[:, None] == np.unique(rows.target)).astype(np.float64)
        else:
            responses = (rows.target[:, None] - rows.target[0]) / (np.ptp(rows.target) or 1)
        is_tested = rows.blocks > rows.blocks.max() / 2  # Blocks keep groups whole, and follow time.
        if is_tested.all():
            return []
        columns = probing.leading_columns(table, rows.target, classify)
        return probing.giveaways(table, responses, np.flatnonzero(~is_tested), np.flatnonzero(is_tested), columns)

    def findings(self) -> Findings:
        found = find(self.evidence, self.predictions, self.compare(), self.explain(), self.validation)
        return replace(found, importances=self.importances(), giveaways=self.giveaways(), n_members=self.n_members)


def _as_numbers(table: Any) -> Encoded | None:
    """None for cells that only the members can read, such as lists of words."""
    try:
        return Encoded(*learn_schema(table))
    except (TypeError, ValueError):
        return None


def _suspects(trials: list[Trial], table: Any, predict: Callable[[Any], np.ndarray]) -> np.ndarray:
    """The columns that the ensemble may lean on. The target has no say, or chance would pass for importance."""
    if table.shape[1] <= probing.MOST_COLUMNS:
        return np.arange(table.shape[1])
    if all(getattr(trial.reliance, "shape", None) == table.shape[1:] for trial in trials):
        reliance = np.sum(np.array([trial.reliance for trial in trials]), axis=0)
        return np.argsort(-reliance, kind="stable")[: probing.MOST_COLUMNS]
    answers = predict(table)
    if answers.ndim == 2:
        answers = answers[:, 1] if answers.shape[1] == 2 else answers.argmax(axis=1)
    return probing.leading_columns(Encoded(*learn_schema(table)), answers, classify=answers.dtype.kind == "i")
