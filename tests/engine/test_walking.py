"""The predictor against a walk down `tree_`, one row and one node at a time."""

import pickle

import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ensemblage import DecisionTreeClassifier, ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor
from ensemblage.engine import predict


def table(rng, n_rows, n_levels, missing):
    frame = pd.DataFrame({"x": rng.normal(size=n_rows).round(1), "z": rng.normal(size=n_rows)})
    if n_levels:
        frame["shop"] = [f"s{level}" for level in rng.integers(n_levels, size=n_rows)]
    return frame.mask(rng.random(frame.shape) < missing)


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier, RandomForestRegressor])
@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from([0, 2, 5, 64, 200]), st.sampled_from([0, 0.2]), st.sampled_from([2, 4]))
def test_leaves_paths_and_means(kind, seed, n_levels, missing, n_classes):
    rng = np.random.default_rng(seed)
    X, new = table(rng, 400, n_levels, missing), table(rng, 40, n_levels and n_levels + 3, 0.1 * (seed % 2))
    y = (X.iloc[:, -1].factorize()[0] + (rng.random(400) < 0.2)) % n_classes
    forest = kind(3, min_samples_leaf=2, random_state=seed).fit(X, y)
    paths = [[naive.path(tree.tree_, row, forest.schema_.levels) for tree in forest] for row in new.to_numpy(object)]
    leaves = np.array([[path[-1] for path in row] for row in paths])
    assert_array_equal(forest.apply(new), leaves)

    indicator, starts = forest.decision_path(new)
    for row, own in enumerate(paths):
        assert_array_equal(indicator[[row]].indices, np.concatenate([starts[i] + path for i, path in enumerate(own)]))
    means = np.mean([tree.tree_.value[own, 0] for tree, own in zip(forest, leaves.T, strict=True)], axis=0)
    assert_allclose(getattr(forest, "predict_proba", forest.predict)(new), means.squeeze(), atol=1e-12)

    for tree in forest if not forest.bootstrap else ():  # Training rows arrive where the grower put them.
        is_leaf = tree.tree_.children_left < 0
        assert_array_equal(np.bincount(tree.apply(X))[is_leaf], tree.tree_.n_node_samples[is_leaf])


def test_all_of_the_first_64_levels_can_go_one_way():
    shops = pd.DataFrame(
        {"shop": [f"s{level}" for level in range(64)] * 3 + [f"s{level}" for level in range(64, 300)] * 2}
    )
    for sign in (1, -1):
        y = sign * (np.arange(len(shops)) < 64 * 3)
        assert_array_equal(DecisionTreeClassifier(max_depth=1).fit(shops, y).predict(shops), y)


def test_the_way_that_rows_are_divided_up_changes_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 4))
    forest = RandomForestRegressor(300, max_depth=5, oob_score=True, random_state=0)
    X[500, 1] = np.nan
    estimates = forest.fit(X, X[:, 0]).oob_prediction_
    expected = forest.predict(X)
    monkeypatch.setattr(predict, "_KEYS_AT_ONCE", 60)
    monkeypatch.setattr(predict, "_MOST_WALKS", 9000)
    assert_array_equal(forest.predict(X), expected)
    assert_array_equal(forest.fit(X, X[:, 0]).oob_prediction_, estimates)


@pytest.mark.parametrize(
    "arrange",
    [np.asfortranarray, lambda X: np.repeat(X, 2, axis=1)[:, ::2], lambda X: X[::-1].copy()[::-1], np.float32],
)
def test_any_layout_is_read(arrange):
    X = np.random.default_rng(0).integers(99, size=(300, 5)) / 4
    fits = (RandomForestRegressor(3, random_state=0).fit(each, X.sum(axis=1)) for each in (X, arrange(X)))
    assert_array_equal(next(fits).predict(X), next(fits).predict(arrange(X)))


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_trees_are_added_to_their_outputs_in_order(n_outputs):
    rng = np.random.default_rng(0)
    X, start = rng.normal(size=(200, 4)), rng.normal(size=(200, n_outputs))
    forest = RandomForestRegressor(10, random_state=0).fit(X, X[:, 0])
    expected = start.copy()
    for index, tree in enumerate(forest):
        expected[:, index % n_outputs] += tree.predict(X)
    predictor = predict.Predictor(forest._predictor.table, forest.schema_.level_counts, n_outputs)
    assert_array_equal(pickle.loads(pickle.dumps(predictor)).sums(X, 2, start=start), expected)
