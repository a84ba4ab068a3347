"""The checks on an estimator's parameters, and on one that another asks for answers."""

from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from ensemblage.base.classes import Classes
from ensemblage.base.foreign import is_estimator
from ensemblage.base.parameters import check_parameters
from ensemblage.engine.packing import require
from ensemblage.meta.relabelled import Forwarding


def check_own_parameters(model: Any) -> None:
    """Of one of our estimators. Some act after `fit` too, such as `n_jobs`."""
    allowed = model._allowed_parameters() if hasattr(model, "_allowed_parameters") else getattr(model, "_allowed", {})
    check_parameters(model, allowed)


def check_fitted(member: Any) -> None:
    """Ours, in any of the wrappers that a file spells out. Other libraries' estimators are taken on trust."""
    require(is_estimator(member), "a member is missing")
    if type(member) is FrozenEstimator:
        check_fitted(member.estimator)
    elif type(member) is Pipeline:
        steps = [step for _, step in member.steps if step not in (None, "passthrough")]
        require(steps and all(hasattr(step, "transform") for step in steps[:-1]), "a pipeline lacks a step")
        for step in steps:
            check_fitted(step)
    elif isinstance(member, Forwarding):
        require("estimator_" in vars(member), "a member is not fitted")
    elif type(member).__module__.startswith("ensemblage."):
        require("_classes" in vars(member), "a member is not fitted")


def check_members(members: list[Any], classes: Classes | None) -> None:
    """They are fitted, and their labels are among the `classes`, or are numbers if there are none."""
    for member in members:
        check_fitted(member)
        if isinstance(labels := getattr(member, "classes_", None), np.ndarray):
            if classes is None:
                require(labels.dtype.kind in "biuf", "a member predicts labels, not numbers")
            elif len(classes.labels) == 1:
                require(np.isin(labels, classes.labels[0]).all(), "a member has other classes")
