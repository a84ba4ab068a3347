"""Each class beside scikit-learn's of the same name: signatures, attributes, results' shapes, errors and warnings."""

from collections.abc import Iterator
from inspect import Parameter, isroutine, signature

import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
import sklearn.multiclass
import sklearn.tree
from catalogue import ESTIMATORS, WITHOUT_TARGET, numbers
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import DataConversionWarning
from sklearn.linear_model import LogisticRegression, Ridge

# As docs/scikit-learn.md lists them.
OTHER_DEFAULTS = {
    "GradientBoosting": {"n_jobs": None},
    "HistGradientBoosting": {"n_jobs": None, "subsample": 1.0, "min_samples_leaf": "auto"},
    "Bagging": {"perturbations": None},
    "OutputCode": {"estimator": None, "code": "dense", "decoding": "loss"},
    "VotingClassifier": {"cv": None, "random_state": 0, "reject_label": None},
    "VotingRegressor": {"cv": None, "voting": "soft"},
}
ABSENT = {  # scikit-learn's base classes give these to subclasses that have no use for them.
    "DecisionTreeRegressor": "class_weight",
    "RandomForestRegressor": "class_weight",
    "ExtraTreesRegressor": "class_weight",
    "GradientBoostingClassifier": "criterion alpha",
    "GradientBoostingRegressor": "criterion",
    "IsolationForest": "bootstrap_features estimator estimator_params oob_score",
    "RandomTreesEmbedding": "bootstrap class_weight criterion estimator estimator_params max_features max_samples "
    "oob_score param",
}
X = pd.DataFrame(numbers(60)[0], columns=list("abcde"))
Y = np.arange(60) % 3


def each(estimators):
    return pytest.mark.parametrize("kind", list(map(type, estimators)), ids=lambda kind: kind.__name__)


def twin(kind):
    homes = (sklearn.ensemble, sklearn.tree, sklearn.multiclass)
    return next(getattr(home, kind.__name__) for home in homes if hasattr(home, kind.__name__))


def small(kind):
    parameters, member = signature(kind).parameters, LogisticRegression() if "Class" in kind.__name__ else Ridge()
    given = {"n_estimators": 3, "max_iter": 3, "estimators": [("a", member), ("b", clone(member))], "voting": "soft"}
    if kind.__name__ == "OutputCodeClassifier":
        given["estimator"] = member
    return kind(**{name: value for name, value in given.items() if name in parameters})


def positional(function):
    return [name for name, it in signature(function).parameters.items() if it.kind == it.POSITIONAL_OR_KEYWORD]


def starts_alike(ours, theirs):
    return positional(ours)[: len(positional(theirs))] == positional(theirs)


def defaults(function):
    parameters = signature(function).parameters.items()
    return {name: it.default for name, it in parameters if it.kind != it.VAR_KEYWORD and it.default != "deprecated"}


def form(value):
    """What does not depend on a random stream."""
    if isinstance(value, Iterator):
        return form(list(value))
    if isinstance(value, list | tuple):
        return [form(item) for item in value]
    if sparse.issparse(value):
        return type(value), value.shape[0]
    if isinstance(value, np.ndarray):
        return value.shape
    return value if isinstance(value, int | np.integer | str | None) else None


@each(ESTIMATORS + WITHOUT_TARGET)
def test_parameters_and_their_defaults(kind):
    family = kind.__name__.removesuffix("Classifier").removesuffix("Regressor")
    others = OTHER_DEFAULTS.get(family, OTHER_DEFAULTS.get(kind.__name__, {}))
    assert defaults(kind) == defaults(twin(kind)) | others
    assert starts_alike(kind, twin(kind))


@pytest.mark.filterwarnings("ignore:::sklearn")
@pytest.mark.parametrize("n_classes", [2, 3])
@each(ESTIMATORS + WITHOUT_TARGET)
def test_methods_and_attributes(kind, n_classes):
    ours, theirs = (small(which).fit(X, Y % n_classes) for which in (kind, twin(kind)))
    public = {name for name in dir(theirs) if not name.startswith("_") and hasattr(theirs, name)}
    absent = {name for name in public if not hasattr(ours, name)}
    assert absent <= set(ABSENT.get(kind.__name__, "").split())
    by_book = {"code_book_", "estimators_"} if hasattr(ours, "code_book_") else set()  # Ours repeats no column.
    for name in sorted(public - absent - by_book - ours.get_params().keys() - {"estimator_params"}):
        our, their = getattr(ours, name), getattr(theirs, name)
        if not isroutine(their):
            assert form(our) == form(their), name
            continue
        assert starts_alike(our, their), name
        assert defaults(their).keys() <= defaults(our).keys(), name
        assert all(it in (Parameter.empty, defaults(our)[key]) for key, it in defaults(their).items()), name
        if positional(their)[:1] == ["X"] and "y" not in positional(their):
            assert form(our(X)) == form(their(X)), name


@each(ESTIMATORS + WITHOUT_TARGET)
def test_a_bad_parameter_is_an_error_of_both_kinds(kind):
    name = "n_jobs" if "n_jobs" in defaults(kind) else "random_state"
    with pytest.raises(ValueError, match=name) as caught:
        small(kind).set_params(**{name: "many"}).fit(X, Y)
    assert isinstance(caught.value, TypeError)


@each(ESTIMATORS)
def test_a_sparse_target_is_an_error_of_both_kinds(kind):
    with pytest.raises(ValueError, match="sparse") as caught:
        small(kind).fit(X, sparse.csr_array(Y[:, None]))
    assert isinstance(caught.value, TypeError)


@pytest.mark.parametrize("y", [Y[:, None], Y[:, None].tolist()], ids=["array", "list"])
@each([model for model in ESTIMATORS if not hasattr(model, "get_depth")])
def test_a_target_that_comes_as_a_column_is_warned_of(kind, y):
    with pytest.warns(DataConversionWarning):
        small(kind).fit(X, y)


@each(ESTIMATORS + WITHOUT_TARGET)
def test_an_unfitted_model_is_true(kind):
    assert small(kind)
