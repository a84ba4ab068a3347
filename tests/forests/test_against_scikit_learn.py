"""Where the result does not depend on a random stream, it is scikit-learn's."""

import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree
from catalogue import numbers
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier

import ensemblage as en


def problem(criterion, n_rows=500):
    X, signal = numbers(n_rows)
    X = X.astype(np.float32)
    if criterion in ("gini", "entropy"):
        return "DecisionTreeClassifier", X, np.digitize(signal, [-0.5, 0.5])
    return ("DecisionTreeRegressor", X, 2 + 2 * np.tanh(signal))  # Several columns would tie at isolating an outlier.


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson", "absolute_error"])
@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 3},
        {"max_leaf_nodes": 9},
        {"min_samples_leaf": 30},
        {"min_samples_split": 0.2},
        {"min_weight_fraction_leaf": 0.07},
        {"min_impurity_decrease": 0.01, "min_samples_leaf": 8},
        {"ccp_alpha": 0.012, "min_samples_leaf": 15},
    ],
)
def test_limited_trees_are_the_same(criterion, limits):
    name, X, y = problem(criterion, 250 if criterion == "absolute_error" else 500)
    weights = np.random.default_rng(0).lognormal(0, 0.5, len(y))
    ours, theirs = (
        kind(criterion=criterion, random_state=0, **limits).fit(X, y, weights)
        for kind in (getattr(en, name), getattr(sklearn.tree, name))
    )
    method = "predict_proba" if is_classifier(ours) else "predict"
    assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-9)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-5)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    for attribute in ("impurity", "n_node_samples", "weighted_n_node_samples", "threshold"):
        assert_allclose(*(np.sort(getattr(model.tree_, attribute)) for model in (ours, theirs)), atol=1e-6)


@pytest.mark.parametrize("criterion", ["entropy", "squared_error"])
def test_the_pruning_path_is_the_same_and_each_step_prunes(criterion):
    name, X, y = problem(criterion)
    ours, theirs = (
        kind(criterion=criterion, min_samples_leaf=20) for kind in (getattr(en, name), getattr(sklearn.tree, name))
    )
    path, expected = ours.cost_complexity_pruning_path(X, y), theirs.cost_complexity_pruning_path(X, y)
    assert_allclose(path.ccp_alphas, expected.ccp_alphas, atol=1e-9)
    assert_allclose(path.impurities, expected.impurities, atol=1e-9)
    sizes = [ours.set_params(ccp_alpha=alpha).fit(X, y).get_n_leaves() for alpha in path.ccp_alphas]
    assert sizes[-1] == 1
    assert (np.diff(sizes) < 0).all()


def test_a_heavy_tail_is_fitted_as_well_as_by_exact_splits():
    x = np.random.default_rng(0).lognormal(0, 2, (10_000, 1))
    errors = [
        np.median(abs(kind(30, random_state=0).fit(x[:5000], x[:5000, 0]).predict(x[5000:]) - x[5000:, 0]))
        for kind in (en.RandomForestRegressor, sklearn.ensemble.RandomForestRegressor)
    ]
    assert errors[0] < 1.1 * errors[1]


def test_graphviz_export_reads_our_tree():
    X, y = [[0.0], [1.0], [2.0], [3.0]], ["a", "a", "b", "b"]
    ours, theirs = en.DecisionTreeClassifier().fit(X, y), sklearn.tree.DecisionTreeClassifier().fit(X, y)
    assert_array_equal(sklearn.tree.export_graphviz(ours), sklearn.tree.export_graphviz(theirs))
