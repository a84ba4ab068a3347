"""Try members side by side until the time is up, or until more of them no longer help."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import numpy as np

from ensemblage.auto.clock import Clock
from ensemblage.auto.field import Field, Tuned
from ensemblage.auto.lesson import AbandonedError, Effort
from ensemblage.auto.member import Member
from ensemblage.auto.portfolio import Portfolio, Recipe
from ensemblage.combine import greedy_weights
from ensemblage.pool.combiners import learn

TIME_IS_UP, NO_GAIN, AS_GIVEN, INTERRUPTED = "time limit", "no gain", "members given", "interrupted"

_MOST_LANES, _CELLS_AT_ONCE = 8, 40_000_000  # On a larger table, threads share one member, which saves memory.
# As shares of the time limit: for weights and findings; that a booster aims at; that a member may take; that is too
# little to start one in; and that one may take without first showing that it would help.
_RESERVE, _AIM, _MOST, _LEAST, _TRIFLE = 0.05, 0.18, 0.75, 0.04, 0.04
_PATIENCE, _LEAST_GAIN = 8, 1e-3  # The search ends once so many members together lower the loss by less than this.
_POLL = 0.05


class Attempt(NamedTuple):
    tuned: Tuned
    was_hurried: bool
    scored: Any = None  # What `Field.score` gave, unless the member was not worth it.


class Search:
    def __init__(self, field: Field, clock: Clock, threads: int, tell: Callable[[str], None]) -> None:
        """`tell` is called often, with a few words on the state of the search."""
        self._field, self._clock, self._tell = field, clock, tell
        self._n_lanes = min(threads, _MOST_LANES, max(_CELLS_AT_ONCE // field.problem.X.matrix.size, 1))
        self._halt = threading.Event()
        self._effort = Effort(threads // self._n_lanes, self._halt.is_set, growth=field.splits.growth)
        self._lanes = ThreadPoolExecutor(self._n_lanes, "ensemblage-member")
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

    def _attempt(self, member: Member, seconds: float, trifle: float) -> Attempt:
        """`seconds` are for tuning. The other fits take longer in proportion."""
        work = self._field.splits.work
        deadline = self._clock.elapsed() + seconds
        tuned = self._field.tune(member, self._effort._replace(seconds_left=lambda: deadline - self._clock.elapsed()))
        was_hurried = self._clock.elapsed() >= deadline
        if tuned.seconds * (work - 1) > trifle and not self._would_help(tuned):
            return Attempt(tuned, was_hurried)
        return Attempt(tuned, was_hurried, self._field.score(tuned.member, self._effort, tuned))

    def _take_in(self, name: str, future: Future[Attempt], portfolio: Portfolio) -> None:
        field = self._field
        try:
            tuned, was_hurried, scored = future.result()
        except (AbandonedError, MemoryError, ValueError) as error:
            field.failures_[name] = error
            portfolio.note(name, None, 0, False)
            return
        portfolio.note(name, tuned.model.settings_, tuned.seconds, was_hurried)
        if scored:
            field.admit(name, tuned.member, *scored)
            self._rivals = [*self._rivals, tuned.answers]
            evidence = field.evidence_.for_weights
            blend = learn("greedy", field.limits, evidence)
            self._weights = dict(zip(evidence.names, blend.all_weights(len(evidence.names)).tolist(), strict=True))
            self._losses.append(evidence.loss(blend(evidence.predictions)))
        elif self._losses:
            self._losses.append(self._losses[-1])

    def _has_stalled(self) -> bool:
        losses = self._losses
        return len(losses) > _PATIENCE and min(losses[-_PATIENCE:]) >= min(losses[:-_PATIENCE]) * (1 - _LEAST_GAIN)

    def explore(self, portfolio: Portfolio, make: Callable[[Recipe], Member], time_limit: float) -> str:
        """Returns why it ended. The first member is always waited for, however late."""
        end, running = time_limit * (1 - _RESERVE), dict[Future[Attempt], str]()
        while True:
            left = end - self._clock.elapsed()
            is_late = bool(self._losses or running) and left < time_limit * _LEAST
            is_stalled = portfolio.is_explored and self._has_stalled()
            if len(running) < self._n_lanes and not (is_late or is_stalled):
                most = float(np.clip(left * 0.9, time_limit * _LEAST, time_limit * _MOST)) / self._field.splits.work
                if recipe := portfolio.next(
                    self._weights, min(most / 1.5, time_limit * _AIM / self._field.splits.work), most
                ):
                    running[self._lanes.submit(self._attempt, make(recipe), most, time_limit * _TRIFLE)] = recipe.name
                    continue
            if not running or (left <= 0 and self._losses):
                return NO_GAIN if is_stalled or left > time_limit / 2 else TIME_IS_UP
            self._tell(", ".join(running.values()))
            for future in wait(running, _POLL, FIRST_COMPLETED).done:
                self._take_in(running.pop(future), future, portfolio)
