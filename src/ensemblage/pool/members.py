"""A pool's members: their names, the one estimator that a member's fits make, and what that costs."""

import math
import pickle
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from ensemblage.base.classes import Classes
from ensemblage.base.foreign import ESTIMATOR, Layout, kind_of_estimator
from ensemblage.meta import VotingClassifier, VotingRegressor, answers
from ensemblage.meta.out_of_fold import Outcome

TIMED_ROWS = 1_000


def _plain_name(member: Any) -> str:
    if isinstance(member, Pipeline | FrozenEstimator):
        return _plain_name(member[-1] if isinstance(member, Pipeline) else member.estimator)
    return type(member).__name__


def name_members(members: Any, taken: Sequence[str] = ()) -> dict[str, Any]:
    """From a dict, or a list of estimators or of (name, estimator) pairs. An estimator is named after its class."""
    items = list(members.items()) if isinstance(members, Mapping) else members
    if not isinstance(items, list | tuple) or not items:
        raise ValueError(f"members must be a dict or a list with at least one estimator. Got {members!r} instead.")
    named, met = dict[str, Any](), Counter(name.partition("-")[0] for name in taken)
    for item in items:
        if isinstance(item, list | tuple) and len(item) == 2:
            name, member = item
        else:
            met[name := _plain_name(item)] += 1
            name, member = name if met[name] == 1 else f"{name}-{met[name]}", item
        if not isinstance(name, str) or name in named or name in taken:
            raise ValueError(f"The names in members must be text, and must differ. Got {name!r}.")
        if not ESTIMATOR.test(member):
            raise ValueError(f"The member {name!r} must be {ESTIMATOR.description}. Got {member!r} instead.")
        named[name] = member
    return named


def are_classifiers(members: Mapping[str, Any]) -> bool:
    examples = {kind_of_estimator(member): name for name, member in members.items()}
    if len(examples) > 1 or not examples.keys() <= {"classifier", "regressor"}:
        found = " and ".join(f"{name!r} is {f'a {kind}' if kind else 'neither'}" for kind, name in examples.items())
        raise ValueError(f"members must be all classifiers or all regressors, but {found}.")
    return "classifier" in examples


def as_one(estimator: Any, outcome: Outcome, layout: Layout, classes: Classes | None) -> Any:
    """The fit on all rows if there is one, and otherwise the average of the folds' fits."""
    if outcome.whole is not None:
        return outcome.whole
    if len(outcome.models) == 1 or isinstance(estimator, FrozenEstimator):
        return outcome.models[0]
    folds = [(f"fold{fold}", clone(estimator, safe=False)) for fold in range(1, len(outcome.models) + 1)]
    vote = VotingClassifier(folds, voting="soft") if classes else VotingRegressor(folds)
    return vote._adopt(list(outcome.models), layout, classes)


class _Counter:
    size = 0

    def write(self, part: Any) -> None:
        self.size += memoryview(part).nbytes


def size_of(model: Any) -> float:
    """The bytes that it takes as a pickle, which is near what it takes in memory. NaN if it cannot be pickled."""
    counter = _Counter()
    try:
        pickle.dump(model, counter, protocol=5)
    except (pickle.PicklingError, AttributeError, TypeError):
        return math.nan
    return counter.size


@dataclass(eq=False)
class Member:
    estimator: Any  # As it was given.
    model: Any  # Fitted.
    predictions: np.ndarray  # Out of fold.
    fold_models: Sequence[Any]  # Empty if they were not kept.

    @cached_property
    def size(self) -> float:
        return size_of(self.model)


def time_to_predict(model: Any, table: Any, labels: Any) -> float:
    """In seconds for `TIMED_ROWS` rows. The first call may pay for loading code, so a second is timed too."""
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        (answers.numbers if labels is None else answers.probabilities)(model, table, labels, None)
        seconds.append(time.perf_counter() - start)
    return min(seconds) * TIMED_ROWS / table.shape[0]
