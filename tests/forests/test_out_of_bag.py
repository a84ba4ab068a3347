"""Permutation importance and the error curve, against each tree's own predictions."""

import numpy as np
import pandas as pd
import pytest
from catalogue import mixed, numbers, target
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier

import ensemblage as en

FORESTS = [
    en.RandomForestClassifier(20, random_state=0),
    en.RandomForestRegressor(20, random_state=0),
    en.ExtraTreesRegressor(20, bootstrap=True, random_state=0),
]
each_forest = pytest.mark.parametrize("forest", FORESTS, ids=lambda forest: type(forest).__name__)


def estimates(forest, X, y):
    importance = forest.oob_permutation_importance(X, y)
    return np.concatenate([importance.importances_mean, importance.importances_std, forest.oob_error_curve(X, y)])


def test_noise_with_many_values_has_no_importance():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(2, size=3000), rng.normal(size=3000)])
    y = np.where(rng.random(3000) < 0.7, X[:, 0], 1 - X[:, 0])
    forest = en.RandomForestClassifier(random_state=0).fit(X, y)
    useful, noise = forest.oob_permutation_importance(X, y).importances_mean
    assert forest.feature_importances_[1] > 0.8
    # A tree is wrong on 2 * 0.7 * 0.3 of the rows, and on half once the useful column is shuffled.
    assert useful == pytest.approx(0.08, abs=0.015)
    assert abs(noise) < 0.015


@pytest.mark.parametrize("max_samples", [None, 1000])
def test_shuffling_a_term_costs_twice_its_variance(max_samples):
    X = np.random.default_rng(0).choice([-1.0, 1.0], (4000, 3))
    y = 3 * X[:, 0] + X[:, 1]
    forest = en.RandomForestRegressor(random_state=0).fit(X, y)
    importance = forest.oob_permutation_importance(X, y, max_samples=max_samples)
    assert_allclose(importance.importances_mean, [18, 2, 0], rtol=0.02)


@pytest.mark.parametrize("forest", FORESTS[:2], ids=["classes", "numbers"])
@pytest.mark.parametrize("weighing", ["none", "chances", "groups"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_curve_is_the_error_of_the_first_trees(forest, weighing, n_classes):
    X, signal = mixed(120)
    y, weights = target(forest, signal, n_classes), np.ones(120) if weighing == "none" else np.arange(120.0) % 4
    groups = np.arange(120) // 3 if weighing == "groups" else None
    forest = clone(forest).set_params(n_estimators=6, min_samples_leaf=3).fit(X, y, weights, groups)
    sums, counts, expected = 0, 0, []
    for tree, drawn in zip(forest, forest.estimators_samples_, strict=True):
        unseen = ~np.isin(np.arange(120), drawn)
        answers = tree.predict_proba(X) if is_classifier(forest) else tree.predict(X)[:, None]
        sums, counts = sums + answers * unseen[:, None], counts + unseen
        if is_classifier(forest):
            heaviest_first = forest._classes.places[0].argsort()  # For ties.
            errors = forest.classes_[heaviest_first[sums[:, heaviest_first].argmax(axis=1)]] != y
        else:
            errors = (sums[:, 0] / np.maximum(counts, 1) - y) ** 2
        expected.append(np.average(errors, weights=weights * (counts > 0)))
    assert_allclose(forest.oob_error_curve(X, y), expected)


@each_forest
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_the_curve_ends_at_the_score(forest, n_outputs):
    X, signal = numbers()
    y = np.column_stack([target(forest, signal), target(forest, X[:, 3])])[:, :n_outputs].squeeze()
    forest = clone(forest).set_params(n_estimators=30, oob_score=True).fit(X, y)
    expected = 1 - forest.oob_score_ if is_classifier(forest) else np.mean((forest.oob_prediction_ - y) ** 2)
    assert forest.oob_error_curve(X, y)[-1] == pytest.approx(expected)


def test_groups_show_that_a_column_only_names_the_subject():
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(200), 5)
    X, y = rng.normal(size=(200, 2))[subjects], rng.integers(2, size=200)[subjects]
    forest = en.RandomForestClassifier(50, random_state=0)
    assert forest.fit(X, y).oob_permutation_importance(X, y).importances_mean.min() > 0.3
    assert forest.fit(X, y, groups=subjects).oob_permutation_importance(X, y).importances_mean.max() < 0.06
    assert forest.oob_error_curve(X, y)[-1] > 0.35


def test_rows_count_by_their_weights_although_heavy_ones_are_seldom_left_out():
    X = np.random.default_rng(0).choice([-1.0, 1.0], (4000, 3))
    y, weights = np.where(X[:, 0] > 0, X[:, 1], X[:, 2]), np.where(X[:, 0] > 0, 3, 1)
    forest = en.RandomForestRegressor(random_state=0).fit(X, y, weights)
    assert_allclose(forest.oob_permutation_importance(X, y).importances_mean[1:], [1.5, 0.5], rtol=0.04)


@each_forest
def test_rows_of_weight_zero_are_absent(forest):
    (X, signal), weights = mixed(), np.arange(300) % 3
    y, kept = target(forest, signal), weights > 0
    absurd = X.assign(size=X["size"].where(kept, np.inf), shop=X["shop"].where(kept, "nowhere"))
    with_them, without = clone(forest).fit(absurd, y, weights), clone(forest).fit(X[kept], y[kept], weights[kept])
    assert_array_equal(estimates(with_them, absurd, y), estimates(without, X[kept], y[kept]))


@each_forest
def test_threads_units_containers_warm_starts_and_files_change_nothing(forest, tmp_path):
    X, signal = numbers(2000)
    X[abs(X) < 0.5], X[::17, 1], y = 0, np.nan, target(forest, signal)
    fitted = clone(forest).set_params(n_jobs=1).fit(X, y)
    expected = estimates(fitted, X, y)
    assert_array_equal(estimates(fitted.set_params(n_jobs=3), X, y), expected)
    for table in (X * 1e-9, sparse.csc_array(X), np.asfortranarray(X)):
        assert_array_equal(estimates(clone(forest).fit(table, y), table, y), expected)
    in_steps = clone(forest).set_params(n_estimators=5, warm_start=True).fit(X, y)
    en.save(in_steps.set_params(n_estimators=20).fit(X, y), tmp_path / "model")
    assert_array_equal(estimates(en.load(tmp_path / "model"), X, y), expected)


def test_columns_are_matched_by_name():
    X, y = mixed()
    forest = clone(FORESTS[1]).fit(X, y)
    assert_array_equal(estimates(forest, X[X.columns[::-1]], pd.Series(y)), estimates(forest, X, y))


@pytest.mark.parametrize("method", ["oob_permutation_importance", "oob_error_curve"])
def test_no_estimate_without_the_rows_of_the_fit(method):
    X, y = mixed()
    forest = clone(FORESTS[1]).fit(X, y)
    for other in [(X[::-1], y[::-1]), (X[1:], y[1:]), (X, y + 1), (X.assign(size=1.0), y), (X.assign(shop="new"), y)]:
        with pytest.raises(ValueError, match="X and y that the forest was fitted on"):
            getattr(forest, method)(*other)
    with pytest.raises(ValueError, match="bootstrap=True"):
        getattr(en.ExtraTreesRegressor(2).fit(X, y), method)(X, y)
    with pytest.raises(ValueError, match="warm start"):
        getattr(forest.set_params(warm_start=True, n_estimators=21).fit(X, -y), method)(X, -y)
    forest.estimators_.pop()
    with pytest.raises(ValueError, match="estimators_"):
        getattr(forest, method)(X, y)
    with pytest.raises(ValueError, match="not fitted"):
        getattr(clone(forest), method)(X, y)


def test_no_estimate_if_every_tree_saw_every_row():
    forest = en.RandomForestRegressor(3).fit([[0]], [1])
    assert np.isnan(forest.oob_error_curve([[0]], [1])).all()
    with pytest.raises(ValueError, match="Every tree saw every row"):
        forest.oob_permutation_importance([[0]], [1])
    with pytest.raises(ValueError, match="max_samples"):
        forest.oob_permutation_importance([[0]], [1], max_samples=0)
