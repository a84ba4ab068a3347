"""Try members side by side until the time is up, or until more of them no longer help.

While every member is quick, results are taken in at fixed turns and no timing is used, so the seed fixes the outcome
for any number of threads. Once one is slow, the search is pressed: it takes results as they come, and watches its pace.
"""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import numpy as np

from ensemblage.auto.clock import Clock
from ensemblage.auto.field import Field, Tuned
from ensemblage.auto.lesson import AbandonedError, Effort
from ensemblage.auto.member import Member
from ensemblage.auto.portfolio import Portfolio
from ensemblage.auto.recipes import FIRST, Recipe
from ensemblage.combine import greedy_weights
from ensemblage.pool.combiners import learn

TIME_IS_UP, NO_GAIN, AS_GIVEN, INTERRUPTED = "time limit", "no gain", "members given", "interrupted"

_MOST_LANES, _CELLS_AT_ONCE = 4, 40_000_000  # On a larger table, threads share one member, which saves memory.
_RESERVE = 0.05  # Of the time limit, as are the next four: kept for weights and findings.
_AIM, _MOST = 0.18, 0.75  # What a booster is paced to take, and what any member may.
_LEAST = 0.04  # Too little to start a member in.
_TRIFLE = 0.04  # A member that takes longer must first show that it would help.
_PATIENCE, _LEAST_GAIN = 8, 1e-3  # The search ends once so many members together lower the loss by less than this.
_SECONDS_PER_PREDICTION = 1.5e-6
_POLL = 0.05


class Attempt(NamedTuple):
    tuned: Tuned
    was_hurried: bool
    seconds: float
    scored: Any = None  # What `Field.score` gave, unless the member was not worth it.


class Search:
    def __init__(self, field: Field, clock: Clock, threads: int, tell: Callable[[str], None]) -> None:
        """`tell` is called often, with a few words on the state of the search."""
        self._field, self._clock, self._tell = field, clock, tell
        self._n_lanes = min(threads, _MOST_LANES, max(_CELLS_AT_ONCE // field.problem.X.matrix.size, 1))
        self._halt = threading.Event()
        self._effort = Effort(threads // self._n_lanes, self._halt.is_set, growth=field.splits.growth)
        self._lanes = ThreadPoolExecutor(self._n_lanes, "ensemblage-member")
        self._open, self._is_pressed = dict[str, Future[Attempt]](), False  # Started, and not yet taken in.
        self._starts: dict[str, float] = {}
        self._rivals: list[np.ndarray] = []
        self._weights, self._losses = dict[str, float](), list[float]()

    def close(self) -> None:
        """Members that are under way give up at their next step."""
        self._halt.set()
        self._lanes.shutdown(wait=False, cancel_futures=True)

    def replay(self, members: Mapping[str, Member]) -> str:
        futures = {name: self._lanes.submit(self._field.score, own, self._effort) for name, own in members.items()}
        for name, future in futures.items():
            while not wait([future], _POLL).done:
                self._tell(name)
            self._field.admit(name, members[name], *future.result())
        return AS_GIVEN

    def _would_help(self, tuned: Tuned) -> bool:
        """Whether it would get a weight beside the members so far, on the rows that they were all tuned on."""
        if not (rivals := self._rivals):
            return True
        problem = self._field.problem
        rows = problem.part(self._field.splits.tuning.test)
        weights = greedy_weights([*rivals, tuned.answers], rows.y, sample_weight=rows.weights, classes=problem.labels)
        return bool(weights[-1])

    def _attempt(self, name: str, member: Member, seconds: float, trifle: float) -> Attempt:
        """`seconds` are for tuning. The other fits take longer in proportion."""
        elapsed, work = self._clock.elapsed, self._field.splits.work
        self._starts[name] = start = elapsed()
        try:
            tuned = self._field.tune(member, self._effort._replace(seconds_left=lambda: start + seconds - elapsed()))
            attempt = Attempt(tuned, elapsed() - start >= seconds, elapsed() - start)
            if attempt.seconds * (work - 1) > trifle and not self._would_help(tuned):
                self._is_pressed = True
                return attempt
            return attempt._replace(scored=self._field.score(tuned.member, self._effort, tuned))
        finally:
            del self._starts[name]

    def _take_in(self, name: str, portfolio: Portfolio) -> None:
        field = self._field
        try:
            tuned, was_hurried, seconds, scored = self._open.pop(name).result()
        except (AbandonedError, MemoryError, ValueError) as error:
            field.failures_[name] = error
            portfolio.note(name, None, None, False)
            return
        portfolio.note(name, tuned.model.settings_, seconds if self._is_pressed else None, was_hurried)
        if scored:
            field.admit(name, tuned.member, *scored)
            self._rivals = [*self._rivals, tuned.answers]
            evidence = field.evidence_
            blend = learn("greedy", field.limits, evidence)
            self._weights = dict(zip(evidence.names, blend.all_weights(len(evidence.names)).tolist(), strict=True))
            self._losses.append(evidence.loss(blend(evidence.predictions)))
        elif self._losses:
            self._losses.append(self._losses[-1])

    def _has_stalled(self) -> bool:
        losses = self._losses
        return len(losses) > _PATIENCE and min(losses[-_PATIENCE:]) >= min(losses[:-_PATIENCE]) * (1 - _LEAST_GAIN)

    def _start_next(self, portfolio: Portfolio, make: Callable[[Recipe], Member], limit: float, left: float) -> bool:
        if (portfolio.is_explored and self._has_stalled()) or ((self._losses or self._open) and left < limit * _LEAST):
            return False
        work = self._field.splits.work
        most = float(np.clip(left * 0.9, limit * _LEAST, limit * _MOST)) / work
        if recipe := portfolio.next(self._weights, min(most / 1.5, limit * _AIM / work), most):
            self._open[recipe.name] = self._lanes.submit(
                self._attempt, recipe.name, make(recipe), most, limit * _TRIFLE
            )
        return bool(recipe)

    def _reserve(self, limit: float) -> float:
        """The seconds to keep for weights and findings, which grow with the members' predictions."""
        n_predictions = self._field.evidence_.predictions.size if self._losses else 0
        return min(limit * _RESERVE + n_predictions * _SECONDS_PER_PREDICTION, limit / 3)

    def _ready(self) -> list[str]:
        return [name for name, future in self._open.items() if future.done()]

    def explore(self, portfolio: Portfolio, make: Callable[[Recipe], Member], limit: float) -> str:
        """Returns why it ended. The first member is always waited for, however late."""
        try:
            while True:
                left = limit - self._reserve(limit) - (now := self._clock.elapsed())
                if left <= 0 and self._losses and FIRST not in self._open:
                    return TIME_IS_UP
                self._is_pressed |= now - min([*self._starts.values()], default=now) > limit * _TRIFLE
                room = self._n_lanes if self._is_pressed else _MOST_LANES
                if len(self._open) < room and self._start_next(portfolio, make, limit, left):
                    continue
                if not self._open:
                    return TIME_IS_UP if left < limit / 5 and not self._has_stalled() else NO_GAIN
                self._tell(", ".join([*self._starts]))
                awaited = [*self._open][: None if self._is_pressed else 1]
                wait([self._open[name] for name in awaited], _POLL, FIRST_COMPLETED)
                for name in filter(awaited.__contains__, self._ready()):
                    self._take_in(name, portfolio)
        finally:  # Also after Ctrl-C.
            for name in self._ready():
                self._take_in(name, portfolio)
