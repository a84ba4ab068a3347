"""The assessment of any one model: of a fitted one on rows held out from it, or of an unfitted one on folds."""

import math
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ensemblage import combine, diversity
from ensemblage.base.foreign import is_pairwise, take_rows
from ensemblage.diversity.members import ask
from ensemblage.meta.problem import Problem
from ensemblage.pool.assessment import Assessment, Trial, some_rows
from ensemblage.pool.combiners import NO_LIMITS, usual_methods
from ensemblage.pool.comparison import Comparison, enter, tabulate
from ensemblage.pool.evidence import Evidence, deal_blocks
from ensemblage.pool.explanation import Contribution, Explanation, explain
from ensemblage.pool.lineup import COPIES, STACK, VOTE, Lineup, ask_members, core, line_up
from ensemblage.pool.metrics import find_metric

ENSEMBLE = "ensemble"
_MOST_ROWS, _FEWEST_ROWS = 50_000, 1_000
_MOST_ANSWERS = 10_000_000  # By member, row and class. Past this, rows are sampled, and copies are left out.
_FEWEST_COPIES = 10


class ModelAssessment(Assessment):
    """`models` are fits of one estimator. `model_of` has, for each row of `problem`, one that never saw it."""

    def __init__(
        self,
        models: list[Any],
        model_of: np.ndarray,
        problem: Problem,
        validation: str,
        metric: str | None = None,
        every_member: bool = False,
    ) -> None:
        self._models, self._problem, self._labels = models, problem, problem.labels
        lineup = self._line_up()
        self.is_alone = lineup is None
        names, weights, self.method = lineup or Lineup((type(core(models[0])).__name__,), np.ones(1), VOTE)
        n_rows, count = self._afford(len(names), every_member or self.method != COPIES)
        self._rows = rows = some_rows(np.arange(len(problem.y)), n_rows)
        self._model_of, self._given_weights = model_of[rows], weights[:count] / weights.sum()
        self.n_members = len(names) if count < len(names) else None
        self.validation = validation + f" A random {n_rows:,} of them were used." * (n_rows < len(problem.y))
        part = problem.part(rows)
        by_row = (
            part.target,
            self._labels,
            np.ones(n_rows),
            part.groups,
            deal_blocks(self._model_of, part.groups, False),
        )
        judged_by = find_metric(metric or self._usual_metric(), self._labels is not None)
        self.evidence = Evidence(names[:count], self._ask_members(len(names), count), *by_row, False, judged_by)

    def _line_up(self) -> Lineup | None:
        """What all the fits have in common. AdaBoost may stop sooner in one fold than in another."""
        lineups: list[Any] = [line_up(model, take_rows(self._problem.X, np.arange(1))) for model in self._models]
        if not all(lineups) or len({own.names[0] for own in lineups}) > 1:
            return None
        names = min((own.names for own in lineups), key=len)
        if any(own.names[: len(names)] != names for own in lineups):
            return None
        return Lineup(names, np.mean([own.weights[: len(names)] for own in lineups], axis=0), lineups[0].method)

    @property
    def _width(self) -> int:
        return 1 if self._labels is None else len(self._labels)

    def _afford(self, n_members: int, needs_all: bool) -> tuple[int, int]:
        """How many rows and members to study."""
        fewest = n_members if needs_all else min(n_members, _FEWEST_COPIES)
        n_rows = min(len(self._problem.y), _MOST_ROWS, max(_FEWEST_ROWS, _MOST_ANSWERS // (fewest * self._width)))
        return n_rows, min(n_members, max(fewest, _MOST_ANSWERS // (n_rows * self._width)))

    def _usual_metric(self) -> str | None:
        """A lone tree, for one, rules classes out, so its log loss would say only where probabilities are clipped."""
        if self._labels is None:
            return None
        if not hasattr(self._models[0], "predict_proba"):
            return "accuracy"
        return "brier" if self.method == COPIES or not self.predictions.all() else None

    def _by_row(self, answer: Any, leading: tuple[int, ...], step: int) -> np.ndarray:
        """Each row's answers from the fit that never saw it, asked for `step` rows at a time."""
        answers = np.empty((*leading, len(self._rows), *([] if self._labels is None else [self._width])))
        for number, model in enumerate(self._models):
            own = np.flatnonzero(self._model_of == number)
            for rows in (own[start : start + step] for start in range(0, len(own), step)):
                place: Any = *map(slice, leading), rows
                answers[place] = answer(model, take_rows(self._problem.X, self._rows[rows]))
        return answers

    def _ask_members(self, n_members: int, count: int) -> np.ndarray:
        if self.is_alone:
            return self.predictions[None]
        step = 1 + _MOST_ANSWERS // (n_members * self._width)
        return self._by_row(lambda model, table: ask_members(model, table, self._labels)[:count], (count,), step)

    @cached_property
    def predictions(self) -> np.ndarray:
        return self._by_row(partial(ask, classes=self._labels), (), _MOST_ROWS)

    @property
    def weights(self) -> np.ndarray:
        """Among the members that are studied. Equal, where a second learner gives none a weight of its own."""
        weights = np.nan_to_num(self._given_weights, nan=1)
        return weights / weights.sum()

    def compare(self) -> Comparison:
        evidence, count = self.evidence, len(self.evidence.names)
        entrants = [(ENSEMBLE, self.predictions, np.flatnonzero(self.weights))]
        if count > 1 and self.method != COPIES:
            entrants += enter(evidence, usual_methods(evidence), NO_LIMITS)
        return tabulate(evidence, entrants, np.full(count, np.nan))

    def explain(self) -> Explanation:
        """The weights are the model's own, and a dropped member's is shared out among the others."""
        evidence, weights, unknown = self.evidence, self.weights, np.full(len(self.weights), np.nan)
        classes = None if self._labels is None else np.arange(self._width)
        split = diversity.error_ambiguity(evidence.predictions, evidence.target, weights, classes=classes)
        average = combine.average(evidence.predictions, weights)
        # For the scores and twins, which no method affects. The cheapest method, on the fewest blocks, will do.
        plain = explain(replace(evidence, blocks=np.sign(evidence.blocks)), "best", NO_LIMITS, unknown, unknown)

        def reweighed(row: Contribution) -> Contribution:
            own = evidence.names.index(row.name)
            share, without = float(weights[own]), math.nan
            if share < 1 and self.method != STACK:
                without = evidence.score((average - share * evidence.predictions[own]) / (1 - share)).value
            ambiguity = float(split.member_ambiguities[own])
            return row._replace(weight=float(self._given_weights[own]), score_without=without, ambiguity=ambiguity)

        rows = list(map(reweighed, plain))
        order = np.argsort([-row.weight for row in rows], kind="stable")
        return replace(
            plain,
            rows=[rows[own] for own in order],
            method=self.method,
            score=evidence.score(average).value,
            correlations=plain.correlations[np.ix_(order, order)],
            **{term: getattr(split, term) for term in ("error", "member_error", "ambiguity")},
        )

    def table(self, rows: np.ndarray) -> Any:
        has_columns = len(self._problem.X.shape) == 2 and not is_pairwise(self._models[0])
        return take_rows(self._problem.X, self._rows[rows]) if has_columns else None

    def trials(self) -> list[Trial]:
        return [
            Trial(
                partial(ask, model, classes=self._labels),
                np.flatnonzero(self._model_of == number),
                getattr(model, "feature_importances_", None),
            )
            for number, model in enumerate(self._models)
        ]
