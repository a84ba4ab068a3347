"""Where each kind of ensemble keeps its members, and which table and labels they know."""

from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble as theirs
from sklearn import multiclass
from sklearn.base import is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, validate_data

from ensemblage.base.classes import Classes
from ensemblage.base.foreign import Layout, take_columns, with_rows
from ensemblage.base.jobs import threads_to_predict
from ensemblage.base.wrapper import Wrapper
from ensemblage.boosting.model import BoostedModel
from ensemblage.columns.names import find_names
from ensemblage.diversity.labels import check_comparable
from ensemblage.engine.table import NodeTable
from ensemblage.forests.blind import BlindForest
from ensemblage.forests.forest import Forest
from ensemblage.meta import OutputCodeClassifier
from ensemblage.meta.panel import Panel


def _theirs(*families: str) -> tuple[type, ...]:
    return tuple(getattr(theirs, family + kind) for family in families for kind in ("Classifier", "Regressor"))


_THEIR_FORESTS, _THEIR_BAGGING = _theirs("RandomForest", "ExtraTrees"), _theirs("Bagging")
_THEIR_ADABOOST, _THEIR_PANELS = _theirs("AdaBoost"), _theirs("Voting", "Stacking")

_REFUSED = {
    (BoostedModel, *_theirs("GradientBoosting", "HistGradientBoosting")): (
        "its trees correct one another. staged_predict gives the prediction after each round"
    ),
    (OutputCodeClassifier, multiclass.OutputCodeClassifier): (
        "each parts two sets of classes. Pass its estimators_ for the sides that they choose"
    ),
    (BlindForest, theirs.IsolationForest, theirs.RandomTreesEmbedding): "it has none",
}


class Member(NamedTuple):
    model: Any
    columns: np.ndarray | None = None  # The positions of those that it reads, or None for all.
    is_encoded: bool = False  # Whether its labels are positions among the ensemble's classes.


class Trees(NamedTuple):
    """Our own, which all read one matrix."""

    table: NodeTable
    level_counts: np.ndarray
    classes: Classes | None
    threads: int


def open_ensemble(model: Any, X: Any) -> tuple[list[Member] | Trees, Any, np.ndarray | None]:
    """The members, the table that they read, and the sorted classes if there are any."""
    if isinstance(model, list | tuple):
        return _open_list(model, with_rows(X))
    if isinstance(model, FrozenEstimator):
        return open_ensemble(model.estimator, X)
    if isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            X = step.transform(_by_name(step, X)) if hasattr(step, "transform") else X
        return open_ensemble(model[-1], X)
    if hasattr(model, "best_estimator_"):
        return open_ensemble(model.best_estimator_, X)
    opener = _opener(model)
    check_is_fitted(model)
    classes = _classes_of(model)
    members, table = opener(model, X)
    return members, table, classes


def check_one_output(model: Any, n_outputs: int) -> None:
    if n_outputs > 1:
        raise ValueError(f"{type(model).__name__} predicts several outputs, but diversity is measured on one.")


def _classes_of(model: Any) -> np.ndarray | None:
    classes = None if is_regressor(model) else getattr(model, "classes_", None)
    by_output = isinstance(classes, list) and np.ndim(classes[0]) > 0
    check_one_output(model, len(classes or ()) if by_output else getattr(model, "n_outputs_", 1))
    return None if classes is None else np.asarray(classes)


def _opener(model: Any) -> Any:
    name = type(model).__name__
    for kinds, reason in _REFUSED.items():
        if isinstance(model, kinds):
            raise TypeError(f"The members of {name} do not predict the target: {reason}.")
    for kinds, opener in _OPENERS.items():
        if isinstance(model, kinds):
            return opener
    if hasattr(model, "fit"):
        check_is_fitted(model)  # A search that is not fitted has no ensemble yet.
    wanted = "a forest, a bagging, AdaBoost, voting or stacking ensemble, or a list of fitted estimators"
    raise TypeError(f"{name} has no members that each predict the target. Pass {wanted}.")


def _open_our_forest(model: Any, X: Any) -> tuple[Trees, Any]:
    table, matrix = model._fitted().table, model.schema_.convert(X, type(model).__name__)
    return _trees(model, table, matrix), matrix


def _open_our_wrapper(model: Any, X: Any) -> tuple[list[Member] | Trees, Any]:
    members, table = model._fitted(), model._read(X)
    if hasattr(members, "table"):
        return _trees(model, members.table, table), table
    if not hasattr(members, "identities"):
        return list(map(Member, members.fitted)), table
    return [Member(own, each.columns) for own, each in zip(members.fitted, members.identities, strict=True)], table


def _trees(model: Any, table: NodeTable, matrix: Any) -> Trees:
    threads = threads_to_predict(matrix, getattr(model, "n_jobs", None))
    return Trees(table, model.schema_.level_counts, model._classes, threads)


def _open_their_copies(model: Any, X: Any) -> tuple[list[Member], Any]:
    """These members are fitted on an array, whatever the ensemble was given."""
    X = validate_data(
        model,
        _by_name(model, X),
        reset=False,
        dtype=np.float32 if isinstance(model, _THEIR_FORESTS) else None,
        accept_sparse="csr",
        ensure_all_finite=False,
        allow_nd=True,
    )
    is_encoded = hasattr(model, "classes_") and not isinstance(model, _THEIR_ADABOOST)
    columns = getattr(model, "estimators_features_", [None] * len(model.estimators_))
    return [Member(*each, is_encoded) for each in zip(model.estimators_, columns, strict=True)], X


def _open_panel(model: Any, X: Any) -> tuple[list[Member], Any]:
    """Of voting or stacking. scikit-learn's members know encoded labels, unless they came fitted; ours never do."""
    X = model._read(X) if isinstance(model, Panel) else with_rows(_by_name(model, X))
    members = [Member(each, _columns_of(each, X)) for each in model.estimators_]
    if not hasattr(model, "classes_"):
        return members, X
    if any(is_regressor(member.model) for member in members):
        raise ValueError(f"The members of this {type(model).__name__} are regressors. Pass its estimators_ instead.")
    if isinstance(model, Panel):
        return members, X
    positions = np.arange(len(model.classes_))
    return [each._replace(is_encoded=np.array_equal(each.model.classes_, positions)) for each in members], X


def _open_list(models: Any, X: Any) -> tuple[list[Member], Any, np.ndarray | None]:
    if not models or not all(hasattr(model, "predict") for model in models):
        raise TypeError("A list of members must hold one or more fitted estimators, and nothing else.")
    members = [Member(model, _columns_of(model, X)) for model in models]
    known = [classes for classes in map(_classes_of, models) if classes is not None]
    if not known:
        return members, X, None
    if len(known) < len(models):
        raise ValueError("The members must be all fitted classifiers, or all fitted regressors.")
    for index, classes in enumerate(known):
        check_comparable(classes.tolist(), known[0].tolist(), f"Member {index}")
    return members, X, np.unique(np.concatenate(known))


def _columns_of(model: Any, X: Any) -> np.ndarray | None:
    """Where in `X` the named columns are that `model` was fitted on, unless that is all of them in order."""
    wanted, schema = getattr(model, "feature_names_in_", None), Layout.learn(X).schema
    if wanted is None or schema is None or schema.feature_names is None:
        return None
    given = tuple(schema.feature_names)
    # LightGBM keeps its names with underscores for spaces. An exact name comes first.
    spellings = {name.replace(" ", "_"): name for name in given} | {name: name for name in given}
    wanted = tuple(spellings.get(name, name) for name in wanted)
    return None if wanted == given else np.array(find_names(wanted, given, "X"))


def _by_name(model: Any, X: Any) -> Any:
    if not hasattr(model, "feature_names_in_"):
        return X
    return take_columns(X := with_rows(X), _columns_of(model, X))


_OPENERS = {
    (Forest,): _open_our_forest,
    (Wrapper,): _open_our_wrapper,
    (*_THEIR_FORESTS, *_THEIR_BAGGING, *_THEIR_ADABOOST): _open_their_copies,
    (Panel, *_THEIR_PANELS): _open_panel,
}
