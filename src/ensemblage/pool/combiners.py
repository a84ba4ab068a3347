"""The ways to combine a pool's members. Each is learned from evidence, and names the estimator that does the same."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ensemblage import combine
from ensemblage.base import parameters as may_be
from ensemblage.combine.weights import ROUNDS, optimise, select
from ensemblage.meta import answers
from ensemblage.meta.second_learner import default_second_learner, second_inputs
from ensemblage.pool.evidence import Evidence, Rule

_MOST_COEFFICIENTS = 2_000  # Past this, a logistic second learner takes minutes and overfits.


class Limits(NamedTuple):
    """On the members that get a weight."""

    max_members: int | None = None
    max_size: float | None = None
    sizes: Any = None  # By member.
    doubt: float = 0  # Over the number of rows, it is the shrinkage of greedy weights.

    def of_members(self, members: Any) -> "Limits":
        return self if self.sizes is None else self._replace(sizes=np.asarray(self.sizes)[members])

    def hold(self, weights: np.ndarray) -> bool:
        used = weights > 0
        fits = self.max_size is None or np.sum(self.sizes, where=used) <= self.max_size
        return bool(fits and used.sum() <= (self.max_members or math.inf))


NO_LIMITS = Limits()


class Blend(NamedTuple):
    members: np.ndarray  # Those that it is given.
    weights: np.ndarray  # Theirs. For a second learner, each one's share of the coefficients.
    rule: Rule  # Of their predictions.
    final: Any = None  # A fitted second learner.

    def __call__(self, predictions: np.ndarray) -> np.ndarray:
        """From the predictions of the whole pool."""
        return self.rule(predictions if len(self.members) == len(predictions) else predictions[self.members])

    def all_weights(self, n_members: int) -> np.ndarray:
        return np.bincount(self.members, self.weights, n_members)


def _weighted(weights: np.ndarray) -> Blend:
    members = np.flatnonzero(weights)
    return Blend(members, weights[members], partial(combine.average, weights=weights[members]))


def _equal(rule: Rule, evidence: Evidence) -> Blend:
    count = len(evidence.names)
    return Blend(np.arange(count), np.full(count, 1 / count), rule)


def _vote_shares(predictions: np.ndarray) -> np.ndarray:
    """A member that cannot choose splits its vote."""
    shares = np.zeros(predictions.shape[1:])
    for own in predictions:
        leads = own == own.max(axis=1, keepdims=True)
        shares += leads / leads.sum(axis=1, keepdims=True)
    return shares / len(predictions)


def _optimal(evidence: Evidence) -> Blend:
    return _weighted(optimise(evidence.objective))


def _greedy(evidence: Evidence, limits: Limits = NO_LIMITS) -> Blend:
    costs = np.zeros(len(evidence.names)) if limits.max_size is None else limits.sizes
    budget, shrinkage = limits.max_size or math.inf, limits.doubt / len(evidence.target)
    return _weighted(select(evidence.objective, ROUNDS, limits.max_members, costs, budget, shrinkage))


def _best(evidence: Evidence) -> Blend:
    return _weighted(np.bincount([evidence.best_member], minlength=len(evidence.names)).astype(np.float64))


def coefficient_shares(final: Any, n_members: int) -> np.ndarray:
    """For a second learner to which each member gives equally many columns."""
    totals = abs(np.atleast_2d(final.coef_)).sum(axis=0).reshape(n_members, -1).sum(axis=1)
    return totals / (totals.sum() or 1)


def _stacked(evidence: Evidence, *, log: bool) -> Blend:
    labels, count = evidence.labels, len(evidence.names)
    final = default_second_learner(classify=labels is not None, plain=not log)
    y, weights = evidence.target if labels is None else labels[evidence.target], evidence.fitting_weights
    if labels is not None and not np.ptp(evidence.target):
        return _equal(combine.average, evidence)  # There is nothing to learn from a single class.
    final.fit(second_inputs(evidence.predictions, log=log), y, sample_weight=weights / weights.mean())

    def rule(predictions: np.ndarray) -> np.ndarray:
        inputs = second_inputs(predictions, log=log)
        return final.predict(inputs) if labels is None else answers.probabilities(final, inputs, labels, None)

    return Blend(np.arange(count), coefficient_shares(final, count), rule, final)


class Combiner(NamedTuple):
    learn: Callable[[Evidence], Blend]
    for_classes: dict[str, Any] | None  # The parameters of the vote or the stack, or None if it does not apply.
    for_numbers: dict[str, Any] | None

    def parameters(self, evidence: Evidence) -> dict[str, Any] | None:
        return self.for_classes if evidence.metric.for_classes else self.for_numbers


_SOFT = {"voting": "soft"}
COMBINERS = {
    "greedy": Combiner(_greedy, _SOFT, {}),
    "optimal": Combiner(_optimal, _SOFT, {}),
    "average": Combiner(partial(_equal, combine.average), _SOFT, {}),
    "median": Combiner(partial(_equal, combine.median), None, {"voting": "median"}),
    "plurality": Combiner(partial(_equal, _vote_shares), {"voting": "hard"}, None),
    "stacking": Combiner(partial(_stacked, log=False), {}, {}),
    "logistic": Combiner(partial(_stacked, log=True), {"stack_method": "predict_log_proba"}, None),
    "best": Combiner(_best, _SOFT, {}),
}


def _methods(evidence: Evidence) -> list[str]:
    return [name for name, combiner in COMBINERS.items() if combiner.parameters(evidence) is not None]


def usual_methods(evidence: Evidence) -> list[str]:
    n_coefficients = len(evidence.names) * evidence.predictions[0, 0].size ** 2
    return [name for name in _methods(evidence) if name != "logistic" or n_coefficients <= _MOST_COEFFICIENTS]


def check_method(method: Any, evidence: Evidence) -> None:
    if not (rule := may_be.one_of(*_methods(evidence))).test(method):
        raise ValueError(f"method must be {rule.description}. Got {method!r} instead.")


def learn(method: str, limits: Limits, evidence: Evidence) -> Blend:
    """Where the limits bind, greedy selection chooses the members, and the method combines those."""
    if method == "greedy":
        return _greedy(evidence, limits)
    blend = COMBINERS[method].learn(evidence)
    if limits.hold(np.bincount(blend.members, minlength=len(evidence.names))):
        return blend
    chosen = _greedy(evidence, limits).members
    blend = COMBINERS[method].learn(evidence.of_members(chosen))
    return blend._replace(members=chosen[blend.members])
