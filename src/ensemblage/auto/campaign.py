"""One fit of an automatic ensemble: split the rows, search for members, and conclude."""

import math
import warnings
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning

from ensemblage.auto.choice import choose
from ensemblage.auto.clock import Clock
from ensemblage.auto.field import Field
from ensemblage.auto.member import Member, lesson_of
from ensemblage.auto.pace import Pace
from ensemblage.auto.portfolio import Portfolio
from ensemblage.auto.recipes import Recipe
from ensemblage.auto.review import review
from ensemblage.auto.search import INTERRUPTED, Search
from ensemblage.auto.splits import make_splits
from ensemblage.auto.training import Material
from ensemblage.base.jobs import count_threads
from ensemblage.base.progress import countdown
from ensemblage.base.seeds import draw_seeds
from ensemblage.pool.findings import Findings

_IMPORTANCE_SHARE = 0.03  # Of the time limit.


class Conclusion(NamedTuple):
    chosen: dict[str, Member]  # Fitted, heaviest first.
    weights: np.ndarray
    power: float | None
    members: dict[str, Member]  # All that were scored, unfitted.
    seed: int
    findings: Findings
    reason: str


class Campaign:
    def __init__(self, settings: Any, material: Material, clock: Clock) -> None:
        """`settings` is the estimator, of which only the parameters are read."""
        self._settings, self._material, self._clock = settings, material, clock
        state, limit = settings.random_state, settings.time_limit
        self._seed = int(state if isinstance(state, int | np.integer) else draw_seeds(state, 1)[0])
        self._seeds, self._lesson = np.random.default_rng(self._seed), lesson_of(material.training, self._seed)
        splits = make_splits(material.problem, material.times, limit, Pace(self._lesson).fit_seconds(), self._seed)
        self._field = Field(None, metric=settings.metric)
        self._field.open(material.problem, splits, settings.max_members, settings.max_size)

    @property
    def has_members(self) -> bool:
        return bool(self._field.estimators_)

    def _make(self, recipe: Recipe) -> Member:
        seed, settings = int(self._seeds.integers(2**31 - 1)), self._settings
        return settings._member(
            recipe.learner, recipe.features, recipe.settings, random_state=seed, n_jobs=settings.n_jobs
        )

    def search(self) -> str:
        """Returns why it ended."""
        settings, field = self._settings, self._field
        with (
            countdown(settings.time_limit, self._clock.elapsed, shown=bool(settings.verbose)) as tell,
            closing(Search(field, self._clock, count_threads(settings.n_jobs), tell)) as search,
        ):
            if given := settings.members:
                return search.replay(
                    {name: clone(own).set_params(n_jobs=settings.n_jobs) for name, own in given.items()}
                )
            portfolio = Portfolio(self._lesson, len(field.rows_), absolute=settings.metric == "mae")
            return search.explore(portfolio, self._make, settings.time_limit)

    def conclude(self, reason: str) -> Conclusion:
        field, limit = self._field, self._settings.time_limit
        failures = "; ".join(f"{name}: {error}" for name, error in field.failures_.items())
        if not self.has_members:
            raise ValueError(f"No member could be fitted. {failures}") from next(iter(field.failures_.values()))
        if failures:
            warnings.warn(f"Members failed and are left out. {failures}", FitFailedWarning, stacklevel=4)

        def spare_seconds() -> float:
            left = math.inf if self._settings.members else limit - self._clock.elapsed()
            return 0 if reason == INTERRUPTED else min(left, limit * _IMPORTANCE_SHARE)

        blend, power = choice = choose(field.limits, field.evidence_)
        findings = review(field, choice, self._lesson, spare_seconds)
        findings.table_digest = self._material.digest
        order = np.argsort(-blend.weights, kind="stable")
        chosen = {field.names_[index]: field.estimators_[index] for index in blend.members[order]}
        return Conclusion(chosen, blend.weights[order], power, field.tried, self._seed, findings, reason)
