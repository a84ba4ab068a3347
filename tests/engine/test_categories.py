import itertools

import naive
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from ensemblage import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)


def named(levels):
    return [f"level {level}" for level in levels]


@pytest.mark.parametrize("n_rows", [20, 300])
@pytest.mark.parametrize("seed", range(5))
def test_the_best_of_all_sets_is_found(n_rows, seed):
    rng = np.random.default_rng(seed)
    levels, y, weights = (rng.integers(7, size=n_rows), rng.normal(size=(n_rows, 1)), rng.lognormal(size=n_rows))
    X, present = pd.DataFrame({"shop": named(levels)}), np.unique(levels)
    sets = (chosen for size in range(1, len(present)) for chosen in itertools.combinations(present, size))
    best = max(naive.gain("squared_error", y, weights, np.isin(levels, chosen)) for chosen in sets)
    left = X["shop"].isin(DecisionTreeRegressor(max_depth=1).fit(X, y, weights).tree_.left_categories(0))
    assert naive.gain("squared_error", y, weights, left.to_numpy()) == pytest.approx(best)


def test_one_split_parts_thousands_of_levels():
    rng = np.random.default_rng(0)
    levels = rng.integers(5000, size=30_000)
    X, y = pd.DataFrame({"shop": named(levels)}), rng.integers(2, size=5000)[levels]
    assert_array_equal(DecisionTreeClassifier(max_depth=1).fit(X, y).predict(X), y)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, RandomForestClassifier, ExtraTreesClassifier])
def test_levels_that_matter_only_together_are_learned(kind):
    first, second = np.tile(np.indices((6, 6)).reshape(2, -1), 10)
    X, y = pd.DataFrame({"a": named(first), "b": named(second)}), (first + second) % 3
    assert_array_equal(kind(random_state=0).fit(X, y).predict(X), y)


@pytest.mark.parametrize(
    "kind", [RandomForestClassifier, ExtraTreesClassifier, RandomForestRegressor, ExtraTreesRegressor]
)
@pytest.mark.parametrize("n_levels", [50, 1000, 10**9])
def test_a_useless_column_of_many_levels_costs_little(kind, n_levels):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(6000, 3)), columns=list("abc"))
    signal = X["a"] + X["b"] * X["c"]
    y = signal + rng.normal(size=6000) * 0.5
    y = y > 0 if "Classifier" in kind.__name__ else y
    tables = X, X.assign(noise=named(rng.integers(n_levels, size=6000)))
    without, with_noise = (
        kind(40, random_state=0).fit(each[:3000], y[:3000]).score(each[3000:], y[3000:]) for each in tables
    )
    assert with_noise > without - 0.02


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
def test_a_useful_column_of_many_levels_beats_its_integer_codes(kind):
    rng = np.random.default_rng(0)
    levels, x = rng.integers(1000, size=12_000), rng.normal(size=12_000)
    y = rng.normal(size=1000)[levels] + x + rng.normal(size=12_000) * 0.5
    tables = (pd.DataFrame({"shop": shop, "x": x}) for shop in (named(levels), levels))
    native, coded = (kind(30, random_state=0).fit(X[:9000], y[:9000]).score(X[9000:], y[9000:]) for X in tables)
    assert native > max(0.78, coded + 0.1)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_sparse_matrix_is_refused_where_categories_are_expected():
    forest = RandomForestRegressor(2, warm_start=True).fit(pd.DataFrame({"shop": list("abc")}), [1, 2, 3])
    X = sparse.csr_array(np.ones((3, 1)))
    with pytest.raises(ValueError, match="sparse"):
        forest.predict(X)
    with pytest.raises(ValueError, match="sparse"):
        forest.set_params(n_estimators=3).fit(X, [1, 2, 3])
