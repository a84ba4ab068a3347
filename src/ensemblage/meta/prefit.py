"""Members that were fitted elsewhere, whose columns and classes need not be those of the ensemble's `fit`."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from ensemblage.base.classes import Classes
from ensemblage.base.foreign import Layout
from ensemblage.meta.problem import Problem
from ensemblage.meta.relabelled import Relabelled


def _check_columns(name: str, member: Any, layout: Layout) -> None:
    """Ours find their columns by name. Some others would silently read them by position."""
    own = getattr(member, "feature_names_in_", getattr(member, "feature_names_", None))
    given: Any = layout.schema and layout.schema.feature_names
    if own is None or given is None or hasattr(member, "predict_one"):
        return
    own, given = ([str(column).replace(" ", "_") for column in names] for names in (own, given))  # As LightGBM does.
    if own != given and sorted(own) == sorted(given):
        raise ValueError(f"The member {name!r} was fitted on the columns of X in another order: {own}.")


def _is_text(labels: np.ndarray) -> bool:
    return isinstance(labels[0], str | bytes)


def _with_classes(problem: Problem, known: np.ndarray) -> Problem:
    """Classes that `y` lacks take the last places."""
    assert problem.classes
    [labels], [places] = problem.classes.labels, problem.classes.places
    if not (new := known[~np.isin(known, labels)]).size:
        return problem
    labels, places = np.append(labels, new), np.append(places, len(labels) + np.arange(len(new)))
    order = labels.argsort()
    return replace(problem, classes=Classes([labels[order]], [places[order]]), target=order.argsort()[problem.target])


def admit(
    members: dict[str, Any], problem: Problem, layout: Layout, *, all_fitted: bool = False
) -> tuple[Any, Problem]:
    """The members as they are to be used, and the problem with every class that one of them knows."""
    admitted = dict(members)
    for name, member in members.items():
        if not (all_fitted or isinstance(member, FrozenEstimator)):
            continue
        check_is_fitted(member)
        _check_columns(name, member, layout)
        if (labels := problem.labels) is None or problem.y.ndim > 1 or not hasattr(member, "classes_"):
            continue
        if _is_text(known := np.asarray(member.classes_)) == _is_text(labels):
            problem = _with_classes(problem, known)
        elif np.array_equal(known, np.arange(len(labels))):  # It was fitted on what a LabelEncoder gave.
            admitted[name] = FrozenEstimator(Relabelled(member)._adopt(member, labels))
        else:
            raise ValueError(f"The member {name!r} knows the classes {known.tolist()}, but y has {labels.tolist()}.")
    return admitted, problem
