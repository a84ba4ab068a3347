"""The kernels behind importance, quantiles and proximities, against the definitions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier

from ensemblage import RandomForestClassifier, RandomForestRegressor
from ensemblage.engine import permutation, proximity, quantiles, residents

SEEDS, LEVELS, LEAF_SIZES = st.integers(0, 999), st.sampled_from([3, 64, 150]), st.sampled_from([1, 4, 40])


def table(rng, n_rows, n_levels):
    shop = rng.integers(n_levels, size=n_rows)
    frame = pd.DataFrame(
        {"x": rng.normal(size=n_rows).round(1), "z": rng.normal(size=n_rows), "shop": shop.astype(str)}
    )
    return frame.mask(rng.random(frame.shape) < 0.1), (frame["x"] + shop % 3 + rng.normal(size=n_rows)).to_numpy()


def errors(tree, X, y):
    if not is_classifier(tree):
        return ((tree.predict(X) - y).reshape(len(y), -1) ** 2).mean(axis=1)
    shares, classes = tree.predict_proba(X), tree.classes_
    by_output = zip(shares, classes, y.T, strict=True) if y.ndim > 1 else [(shares, classes, y)]
    return np.mean([((own - (labels == truth[:, None])) ** 2).sum(axis=1) / 2 for own, labels, truth in by_output], 0)


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
@settings(max_examples=12)
@given(SEEDS, LEVELS, LEAF_SIZES, st.sampled_from([2, 4]), st.booleans())
def test_forks_give_what_predicting_the_shuffled_table_gives(kind, seed, n_levels, leaf_size, n_classes, two_outputs):
    X, signal = table(np.random.default_rng(seed), 500, n_levels)
    y = (np.column_stack([signal, 2 * signal]) if two_outputs else signal).round() % n_classes
    forest, calls, judge = kind(1, min_samples_leaf=leaf_size, random_state=seed).fit(X, y), [], permutation._judge
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(permutation, "_judge", lambda *given: (judge(*given), calls.append(given)))
        found = forest.oob_permutation_importance(X, y).importances_mean
    _, _, trial, _, _, _, room, _ = calls[0]
    rows, step = trial.origins, room.donors[0] // 8 - room.own.rows[0]  # A row has eight keys.
    assert_array_equal(np.sort(rows), np.setdiff1d(np.arange(500), forest.estimators_samples_[0]))
    own, donors = X.iloc[rows], X.iloc[np.roll(rows, -step)]
    shuffled = [errors(forest[0], own.assign(**{name: donors[name].to_numpy()}), y[rows]).mean() for name in X]
    assert_allclose(found, shuffled - errors(forest[0], own, y[rows]).mean(), atol=1e-12)


@settings(max_examples=25)
@given(SEEDS, LEAF_SIZES, st.sampled_from([0, 5]), st.booleans(), st.booleans())
def test_quantiles_are_those_of_the_weighted_neighbours(seed, leaf_size, decimals, is_weighted, other_rows):
    rng = np.random.default_rng(seed)
    (X, y), new = table(rng, 200, 5), table(rng, 15, 6)[0]
    forest = RandomForestRegressor(7, min_samples_leaf=leaf_size, random_state=seed).fit(X, y)
    X, y = table(rng, 30, 7) if other_rows else (X, y)
    y, weights = y.round(decimals), rng.integers(3, size=len(y)) if is_weighted else np.ones(len(y))
    levels = [0, *rng.random(4), 1]
    found = forest.keep_targets(X, y, weights).predict_quantiles(new, levels)
    for row, together in zip(found, forest.apply(new)[:, None] == forest.apply(X), strict=True):
        by_tree = together * weights[:, None]
        shares = (by_tree / np.maximum(by_tree.sum(axis=0), 1)).sum(axis=1)
        near = shares > 0
        expected = np.quantile(y[near], levels, weights=shares[near], method="inverted_cdf") if near.any() else np.nan
        assert_array_equal(row, expected)


@settings(max_examples=25)
@given(SEEDS, LEAF_SIZES, st.sampled_from([1, 3, 9]), st.sampled_from([1, 4, 119]), st.booleans())
def test_nearest_rows_are_the_best_of_the_whole_matrix(seed, leaf_size, n_trees, n_neighbors, other_rows):
    rng = np.random.default_rng(seed)
    (X, y), new = table(rng, 120, 5), table(rng, 20, 6)[0]
    forest = RandomForestRegressor(n_trees, min_samples_leaf=leaf_size, random_state=seed).fit(X, y)
    matrix = (forest.apply(new if other_rows else X)[:, None] == forest.apply(X)).mean(axis=2)
    if not other_rows:
        np.fill_diagonal(matrix, -1)
    nearness, rows = forest.proximities(new, n_neighbors, among=X) if other_rows else forest.proximities(X, n_neighbors)
    assert_array_equal(rows, np.argsort(-matrix, kind="stable")[:, :n_neighbors])
    assert_array_equal(nearness, np.take_along_axis(matrix, rows, axis=1))


def test_the_way_that_work_is_divided_up_changes_nothing(monkeypatch):
    X, y = table(np.random.default_rng(0), 300, 5)
    forest = RandomForestRegressor(9, min_samples_leaf=3, random_state=0).fit(X, y)

    def answers():
        importance = forest.oob_permutation_importance(X, y).importances_mean
        return importance, forest.keep_targets(X, y).predict_interval(X), *forest.proximities(X)

    expected = answers()
    monkeypatch.setattr(permutation, "_RISES_AT_ONCE", 7)
    monkeypatch.setattr(proximity, "_MOST_MEETINGS", 999)
    monkeypatch.setattr(quantiles, "_MOST_RUNS", 99)
    monkeypatch.setattr(residents, "_LEAVES_AT_ONCE", 500)
    for found, own in zip(answers(), expected, strict=True):
        assert_array_equal(found, own)
