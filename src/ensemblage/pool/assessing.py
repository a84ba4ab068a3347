"""From whatever the user has at hand to its assessment."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ensemblage.base.foreign import ESTIMATOR, Layout, is_pairwise, kind_of_estimator
from ensemblage.base.training import read_training
from ensemblage.columns import count_rows, read_labels
from ensemblage.diversity.labels import check_comparable
from ensemblage.forests.insights import Insights
from ensemblage.meta.prefit import admit
from ensemblage.meta.problem import Problem
from ensemblage.pool.assessment import Assessment
from ensemblage.pool.of_model import ModelAssessment
from ensemblage.pool.of_pool import PoolAssessment, describe_folds
from ensemblage.pool.pool import Pool


def is_fitted(model: Any) -> bool:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def assess(
    subject: Any, X: Any = None, y: Any = None, groups: Any = None, *, metric: str | None = None, **options: Any
) -> Assessment:
    """A fitted pool needs no table. A fitted model is tried on `X` and `y`, and an unfitted one is cross-validated."""
    if (X is None) != (y is None):
        raise ValueError("X and y go together: pass both, or neither.")
    if isinstance(subject, Pool):
        if X is None:
            return PoolAssessment(subject)
        if not is_fitted(subject):
            return PoolAssessment(clone(subject).set_params(metric=metric or subject.metric).fit(X, y, groups))
        subject, metric = subject.combine(), metric or subject.evidence_.metric.name
    name = type(subject).__name__
    if not ESTIMATOR.test(subject) or kind_of_estimator(subject) not in ("classifier", "regressor"):
        raise TypeError(f"A {name} is not a classifier, a regressor or a Pool, so there is nothing to score.")
    if X is None:
        raise ValueError(
            f"This {name} keeps no rows to be judged on. Pass X and y: rows that it never saw or, if it is not "
            "fitted, rows to cross-validate it on."
        )
    if hasattr(subject, "findings_"):
        metric = metric or subject.findings_.comparison.metric.name
    return (_held_out if is_fitted(subject) else _cross_validated)(subject, X, y, groups, metric=metric, **options)


def read_held_out(model: Any, X: Any, y: Any, groups: Any = None) -> Problem:
    """The rows, with every class that they or the model have."""
    name = type(model).__name__
    problem = Problem.read(X, y, None, groups, classify=kind_of_estimator(model) == "classifier")
    if len(problem.y) < 2:
        raise ValueError("X has one row, and it takes at least two to say how sure a score is.")
    if problem.groups is not None and not problem.groups.any():
        raise ValueError("groups has a single group, and it takes at least two to say how sure a score is.")
    if problem.labels is not None and hasattr(model, "classes_"):
        check_comparable(problem.labels.tolist(), np.asarray(model.classes_).tolist(), "y")
    return admit({name: model}, problem, Layout.learn(problem.X), all_fitted=True)[1]


def _was_fitted_on(model: Any, X: Any, y: Any) -> bool:
    """Only our forests can tell, by the fingerprint that they keep."""
    fits = [bags for bags in model._bags if bags.sampler.n_rows == count_rows(X)] if isinstance(model, Insights) else []
    if not fits or (is_classifier(model) and not np.isin(read_labels(y), model.classes_).all()):
        return False
    rows = read_training(X, y, None, classify=is_classifier(model), earlier=model)
    return any(
        replace(rows, weights=bags.sampler.weights, groups=bags.sampler.groups).fingerprint() == bags.fingerprint
        for bags in fits
    )


def _held_out(model: Any, X: Any, y: Any, groups: Any, **options: Any) -> Assessment:
    if _was_fitted_on(model, X, y):
        raise ValueError(
            f"These are the rows that the {type(model).__name__} was fitted on, which would flatter it. Pass rows "
            "that it never saw, or an unfitted copy to cross-validate."
        )
    problem = read_held_out(model, X, y, groups)
    validation = (
        f"The figures come from the {len(problem.y):,} rows of the table that the model was tried on, and hold only "
        "if it was not fitted on any of those rows."
    )
    return ModelAssessment([model], np.zeros(len(problem.y), int), problem, validation, **options)


def _cross_validated(estimator: Any, X: Any, y: Any, groups: Any, **options: Any) -> Assessment:
    gives_labels = kind_of_estimator(estimator) == "classifier" and not hasattr(estimator, "predict_proba")
    metric = options["metric"] or ("accuracy" if gives_labels else None)
    pool = Pool([estimator], metric=metric).fit(X, y, groups)
    if is_pairwise(estimator):  # Its folds' fits each read other columns, which only the pool knows.
        return PoolAssessment(pool)
    model_of = np.empty(len(pool.rows_), int)
    for number, fold in enumerate(pool._folds):
        model_of[fold.test] = number
    [member] = pool._members.values()
    return ModelAssessment([*member.fold_models], model_of, pool._problem, describe_folds(pool), **options)
