"""Who the members of a fitted model are, and what say each has."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from ensemblage.diversity import member_predictions
from ensemblage.diversity.opening import Trees, open_ensemble
from ensemblage.meta.panel import is_dropped
from ensemblage.pool.combiners import coefficient_shares

# What `Explanation.method` is for weights that came with the model.
VOTE, STACK, COPIES = "vote", "stack", "copies"


class Lineup(NamedTuple):
    names: tuple[str, ...]
    weights: np.ndarray  # In any unit.
    method: str


def core(model: Any) -> Any:
    """The estimator inside any pipeline, search or `FrozenEstimator`."""
    if isinstance(model, FrozenEstimator):
        return core(model.estimator)
    if isinstance(model, Pipeline):
        return core(model[-1])
    return core(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def _shares_of_stack(stack: Any, count: int) -> np.ndarray:
    """Each member's share of the second learner's coefficients; or NaN, if they cannot be told apart by member."""
    coefficients = np.atleast_2d(getattr(stack.final_estimator_, "coef_", 0.0))
    methods = {method for method in stack.stack_method_ if method != "drop"}
    if stack.passthrough or len(methods) > 1 or coefficients.shape[1] % count or not coefficients.any():
        return np.full(count, np.nan)
    return coefficient_shares(stack.final_estimator_, count)


def _named(model: Any) -> Lineup:
    is_kept = {name: not is_dropped(member) for name, member in dict.items(model.named_estimators_)}
    names = tuple(name for name in is_kept if is_kept[name])
    if hasattr(model, "final_estimator_"):
        return Lineup(names, _shares_of_stack(model, len(names)), STACK)
    if hasattr(model, "weights_"):
        return Lineup(names, model.weights_, VOTE)
    weights = np.ones(len(is_kept)) if model.weights is None else np.array(model.weights, np.float64)
    return Lineup(names, weights[[*is_kept.values()]], VOTE)


def line_up(model: Any, table: Any) -> Lineup | None:
    """None for a model that has no members which each predict the target, such as a booster."""
    inner = core(model)
    if hasattr(inner, "names_"):
        return Lineup(tuple(inner.names_), np.asarray(inner.weights_), VOTE)
    try:
        members = open_ensemble(model, table)[0]
    except (TypeError, ValueError):  # If it is the table that is wrong, the model's own predict will say so.
        return None
    if hasattr(inner, "named_estimators_"):
        return _named(inner)
    count = members.table.n_trees if isinstance(members, Trees) else len(members)
    noun = "tree" if isinstance(members, Trees) or hasattr(members[0].model, "tree_") else "member"
    weights = getattr(inner, "estimator_weights_", np.ones(count))[:count]
    return Lineup(tuple(f"{noun} {number + 1}" for number in range(count)), weights, COPIES)


def ask_members(model: Any, table: Any, labels: np.ndarray | None) -> np.ndarray:
    """By member and row, and by each of the sorted `labels`, which may include some that the model never saw."""
    ensemble = model.estimators_ if hasattr(model, "names_") else model
    answers = member_predictions(ensemble, table, probabilities=labels is not None)
    if labels is None or answers.shape[2] == len(labels):
        return answers
    aligned = np.zeros((*answers.shape[:2], len(labels)))
    aligned[:, :, labels.searchsorted(model.classes_)] = answers
    return aligned
