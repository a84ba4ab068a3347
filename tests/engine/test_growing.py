"""Every node of a grown tree against a brute-force search."""

import naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from ensemblage import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from ensemblage.engine.deep import allocate

CRITERIA = ["gini", "entropy", "squared_error", "absolute_error", "poisson"]


def tree_for(criterion, **parameters):
    kind = DecisionTreeClassifier if criterion in ("gini", "entropy") else DecisionTreeRegressor
    return kind(criterion=criterion, **parameters)


@st.composite
def problems(draw, most_rows=60, most_columns=10):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n_rows, n_columns = rng.integers(2, most_rows), rng.integers(1, most_columns)
    X = rng.normal(size=(n_rows, n_columns)).round(rng.choice([0, 1, 9]))
    X[rng.random(X.shape) < rng.choice([0, 0.7])] = 0
    X[1:][rng.random(X[1:].shape) < rng.choice([0, 0.2])] = np.nan
    y = rng.integers(0, rng.choice([2, 2, 3, 9]), (n_rows, rng.choice([1, 1, 3]))).astype(float)
    y[0] = 1
    weights = [np.ones(n_rows), rng.integers(1, 4, n_rows) * 1.0, rng.lognormal(size=n_rows)][rng.integers(3)]
    return X, y, weights, int(rng.choice([1, 1, 3]))


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=25)
@given(problem=problems())
def test_every_split_is_the_best_and_every_node_is_summed_up_rightly(criterion, problem):
    X, y, weights, min_leaf = problem
    model = tree_for(criterion, min_samples_leaf=min_leaf, random_state=0).fit(X, y, weights)
    tree, passes = model.tree_, model.decision_path(X).toarray().astype(bool).T
    assert_array_equal(tree.n_node_samples, passes.sum(axis=1))
    assert_allclose(tree.weighted_n_node_samples, passes @ weights)
    for node, rows in enumerate(passes):
        assert tree.impurity[node] == pytest.approx(naive.impurity(criterion, y[rows], weights[rows]), abs=1e-5)
        is_pure = (y[rows] == y[rows][0]).all()
        best = None if is_pure else naive.best_gain(criterion, X[rows], y[rows], weights[rows], min_leaf)
        assert (best is None) == (tree.children_left[node] < 0)
        if best is not None:
            left = passes[tree.children_left[node]][rows]
            assert naive.gain(criterion, y[rows], weights[rows], left) == pytest.approx(best, abs=1e-5)
            continue
        for output, column in enumerate(y[rows].T):
            if criterion == "absolute_error":
                expected = [naive.weighted_median(column, weights[rows])]
            elif criterion in ("gini", "entropy"):
                expected = [np.average(column == label, weights=weights[rows]) for label in np.unique(y[:, output])]
            else:
                expected = [np.average(column, weights=weights[rows])]
            assert_allclose(tree.value[node, output, : len(expected)], expected, atol=1e-12)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("splitter", ["best", "random"])
@settings(max_examples=20)
@given(problem=problems(most_rows=400, most_columns=30), max_features=st.sampled_from([1, "sqrt", None]))
def test_sparse_and_dense_grow_the_same_tree(criterion, splitter, problem, max_features):
    X, y, weights, min_leaf = problem
    options = {"splitter": splitter, "min_samples_leaf": min_leaf, "max_features": max_features, "random_state": 1}
    dense, thin = (tree_for(criterion, **options).fit(table, y, weights) for table in (X, sparse.csc_array(X)))
    assert_array_equal(thin.tree_.threshold, dense.tree_.threshold)
    assert_array_equal(thin.apply(sparse.csr_array(X)), dense.apply(X))


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor, ExtraTreesRegressor])
@pytest.mark.parametrize("n_columns", [12, 150])
def test_layout_and_tile_size_do_not_change_a_forest(kind, n_columns, monkeypatch):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((1500, n_columns)) < 0.6, 0, rng.normal(size=(1500, n_columns)))
    y = (X[:, :4] > 0).sum(axis=1)
    forest = kind(3, max_features=10, random_state=0)
    expected = forest.fit(X, y).apply(X)
    assert_array_equal(forest.fit(sparse.csr_array(X), y).apply(X), expected)
    monkeypatch.setattr(allocate, "_TILE_CELLS", 1)
    assert_array_equal(forest.fit(X, y).apply(X), expected)


def test_a_single_tree_finds_the_exact_threshold_among_many_values():
    x = np.random.default_rng(0).permutation(100_000)[:, None] * 1.0
    assert DecisionTreeClassifier(max_depth=1).fit(x, x[:, 0] > 71_234).tree_.threshold[0] == 71_234.5


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
def test_a_forest_separates_more_than_65536_values(kind):
    x = np.arange(70_000.0)[:, None]
    assert_array_equal(kind(1, bootstrap=False).fit(x, x[:, 0]).predict(x), x[:, 0])


def test_random_thresholds_are_uniform_in_value_not_in_rank():
    x = np.append(np.linspace(0, 1, 99), 100)[:, None]
    forest = ExtraTreesRegressor(2000, max_depth=1, random_state=0).fit(x, x[:, 0])
    thresholds = [tree.tree_.threshold[0] for tree in forest]
    assert_allclose(np.quantile(thresholds, [0.1, 0.5, 0.9]), [10, 50, 90], atol=3)


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_values_at_the_ends_of_float64_are_told_apart(splitter):
    x = np.array([-1.7e308, -1, -5e-324, 0, 5e-324, 1, np.nextafter(1, 2), 1.6e308, 1.7e308])[:, None]
    y = np.arange(len(x)) % 2
    assert_array_equal(DecisionTreeClassifier(splitter=splitter).fit(x, y).predict(x), y)


def test_weights_of_wildly_different_size_all_count():
    x, y = np.arange(200.0)[:, None], np.arange(200) % 3
    for kind in (DecisionTreeClassifier, DecisionTreeRegressor):
        assert_array_equal(kind().fit(x, y, 10.0 ** -np.arange(200)).predict(x), y)


def test_a_hundred_classes_are_learned():
    x, y = np.arange(1000.0)[:, None], np.arange(1000) // 7
    assert_array_equal(RandomForestClassifier(2, bootstrap=False).fit(x, y).predict(x), y)
