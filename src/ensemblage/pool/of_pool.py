"""The assessment of a pool's ensemble, from the folds that the pool has fitted already."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ensemblage.base.foreign import is_pairwise, take_rows
from ensemblage.diversity.members import ask
from ensemblage.meta.folds import Fold
from ensemblage.pool.assessment import Assessment, Trial
from ensemblage.pool.combiners import NO_LIMITS, learn
from ensemblage.pool.comparison import Comparison
from ensemblage.pool.explanation import Explanation
from ensemblage.pool.pool import Pool


def describe_folds(pool: Pool) -> str:
    evidence = pool.evidence_
    rows = f"{len(evidence.scored.target):,} rows"
    if not pool._members:
        return (
            f"The figures come from predictions that were made elsewhere, for {rows}, and are taken to be out of fold."
        )
    how = "learned from earlier rows only" if evidence.is_ordered else "never saw it"
    if evidence.groups is not None and not evidence.is_ordered:
        how = "saw no row of its group"
    kind = "one split" if len(pool._folds) == 1 else f"{len(pool._folds)}-fold cross-validation"
    return f"The figures come from {kind} on {rows}: each was predicted by fits that {how}."


class PoolAssessment(Assessment):
    def __init__(self, pool: Pool, method: str = "greedy") -> None:
        self.pool, self.method, self.evidence = pool, method, pool.evidence_
        self.validation = describe_folds(pool)
        self._learn: Any = partial(learn, method, NO_LIMITS)

    @cached_property
    def weights(self) -> np.ndarray:
        return self._learn(self.evidence).all_weights(len(self.evidence.names))

    @cached_property
    def predictions(self) -> np.ndarray:
        return self.evidence.cross_fit(self._learn)[0]

    def compare(self) -> Comparison:
        return self.pool.compare(["greedy"] if len(self.evidence.names) == 1 else None)

    def explain(self) -> Explanation:
        return self.pool.explain(self.method)

    @cached_property
    def _tested(self) -> np.ndarray:
        """Where the rows of the evidence are in the pool's problem."""
        return np.flatnonzero(np.isin(self.pool._problem.given_rows, self.pool.rows_))

    def table(self, rows: np.ndarray) -> Any:
        members = self.pool._members.values()
        if not members or self.pool._layout.schema is None or any(is_pairwise(own.estimator) for own in members):
            return None
        return take_rows(self.pool._problem.X, self._tested[rows])

    def trials(self) -> list[Trial]:
        """One for each fold. If the folds' fits were not kept, only the last fold is fitted again."""
        kept = [member.fold_models for member in self.pool._members.values()]
        numbered, trials = list(enumerate(self.pool._folds)), []
        is_free = np.ones(len(self._tested), bool)
        for number, fold in numbered if all(kept) else numbered[-1:]:
            is_tested = np.isin(self._tested, fold.test)
            if (rows := np.flatnonzero(is_tested & is_free)).size:
                trials.append(
                    Trial(self._ensemble(fold, [own[number] if own else None for own in kept], ~is_tested), rows)
                )
                is_free[rows] = False
        return trials

    def _ensemble(self, fold: Fold, fitted: list[Any], others: np.ndarray) -> Any:
        """As a function of a table. Its weights come from the `others`, unless the only fold tests every row."""
        seen = self.evidence.of_rows(np.flatnonzero(others)) if others.any() else self.evidence
        blend, members = self._learn(replace(seen, is_ordered=False)), [*self.pool._members.values()]
        models = [
            self.pool._problem.fit(members[own].estimator, fold.train) if fitted[own] is None else fitted[own]
            for own in blend.members
        ]
        return lambda table: blend.rule(np.stack([ask(model, table, seen.labels) for model in models]))
