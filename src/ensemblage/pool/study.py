"""The questions that a pool answers from its members' out-of-fold predictions alone."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ensemblage.base import parameters as may_be
from ensemblage.pool import outside
from ensemblage.pool.combiners import Blend, Limits, check_method, learn, usual_methods
from ensemblage.pool.comparison import Comparison, enter, tabulate
from ensemblage.pool.evidence import Evidence
from ensemblage.pool.explanation import Explanation, explain
from ensemblage.pool.results import in_bytes

_AVERAGES = may_be.one_of("greedy", "optimal", "average", "best")


class Study(ABC):
    """Each question takes these arguments.

    method : "greedy" selection, "optimal" weights, the simple "average", the "best" member alone, or "stacking" with
        coefficients that are not negative. For numbers also the "median". For classes also a "plurality" vote, and
        "logistic" stacking on log-probabilities.
    max_members, max_size : the most members that the ensemble may use, and the most bytes that they may take.
    """

    evidence_: Evidence
    _columns: np.ndarray | None  # The classes, in the order of the columns of the user's probabilities.

    @abstractmethod
    def _sizes(self) -> np.ndarray: ...

    @abstractmethod
    def _predict_seconds(self) -> np.ndarray: ...

    @property
    def names_(self) -> list[str]:
        """Of the members that finished."""
        return list(self.evidence_.names)

    @property
    def predictions_(self) -> np.ndarray:
        """Out of fold: by member and row of `rows_`, and for classifiers by class of `classes_`."""
        return self.evidence_.predictions

    def _limits(self, max_members: Any, max_size: Any) -> Limits:
        if not (may_be.integer(1) | may_be.NONE).test(max_members):
            raise ValueError(f"max_members must be an integer of at least 1. Got {max_members!r} instead.")
        if max_size is None:
            return Limits(max_members)
        if not may_be.number(0).test(max_size):
            raise ValueError(f"max_size must be a number of bytes, such as 20e6. Got {max_size!r} instead.")
        if np.isnan(sizes := self._sizes()).any():
            raise ValueError(f"max_size needs the size of {self.names_[np.isnan(sizes).argmax()]!r}, which is unknown.")
        if sizes.min() > max_size:
            raise ValueError(
                f"max_size is {max_size:,.0f} bytes, and the smallest member takes {in_bytes(sizes.min())}."
            )
        return Limits(max_members, max_size, sizes)

    def _learn(self, method: str, max_members: Any, max_size: Any) -> Blend:
        check_method(method, self.evidence_)
        return learn(method, self._limits(max_members, max_size), self.evidence_)

    def compare(
        self, methods: Sequence[str] | None = None, *, max_members: int | None = None, max_size: float | None = None
    ) -> Comparison:
        """Every combiner, every member and a constant answer, each with its gain over the best member.

        A combiner is scored on rows that its weights were not fitted on. The verdict is on the first of `methods`.
        """
        evidence = self.evidence_
        methods = [methods] if isinstance(methods, str) else methods or usual_methods(evidence)
        for method in methods:
            check_method(method, evidence)
        return tabulate(evidence, enter(evidence, methods, self._limits(max_members, max_size)), self._sizes())

    def explain(
        self, method: str = "greedy", *, max_members: int | None = None, max_size: float | None = None
    ) -> Explanation:
        """What each member adds to a weighted average, which other it is most like, and what it costs."""
        evidence = self.evidence_
        if not _AVERAGES.test(method):
            raise ValueError(f"Only an average can be explained: method must be {_AVERAGES.description}.")
        return explain(evidence, method, self._limits(max_members, max_size), self._sizes(), self._predict_seconds())

    def weights(
        self, method: str = "greedy", *, max_members: int | None = None, max_size: float | None = None
    ) -> dict[str, float]:
        """By member. For a second learner, each one's share of the coefficients."""
        blend = self._learn(method, max_members, max_size)
        return dict(zip(self.names_, blend.all_weights(len(self.names_)).tolist(), strict=True))

    def combine_predictions(
        self, predictions: Any, method: str = "greedy", *, max_members: int | None = None
    ) -> np.ndarray:
        """Numbers or probabilities for new rows, from the members' own, in any form that `from_predictions` takes."""
        blend, given = self._learn(method, max_members, None), outside.by_name(predictions, self.names_)
        needed = [self.names_[member] for member in blend.members]
        if lacking := [name for name in needed if name not in given]:
            raise ValueError(f"predictions lacks the member {lacking[0]!r}.")
        return blend.rule(outside.stacked({name: given[name] for name in needed}, self._columns))
