"""Quantiles, intervals and proximities: what a row learns from those that share its leaves."""

import pickle
import tracemalloc

import numpy as np
import pytest
from catalogue import mixed, numbers
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import ensemblage as en
from ensemblage.storage import forests as records


def noisy(n_rows, seed):
    """The noise is skewed, and grows with the first column."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 5))
    return X, 4 * X[:, 1] + (0.2 + X[:, 0]) * rng.exponential(size=n_rows)


@pytest.mark.parametrize("kind", [en.RandomForestRegressor, en.ExtraTreesRegressor])
@pytest.mark.parametrize("leaf_size", [1, 20])
def test_intervals_cover_what_they_claim_and_follow_the_noise(kind, leaf_size):
    (X, y), (new, truth) = noisy(4000, 0), noisy(3000, 1)
    forest = kind(max_features=0.6, min_samples_leaf=leaf_size, random_state=0).fit(X, y)
    lower, upper = (forest.keep_targets(X, y) if leaf_size > 1 else forest).predict_interval(new).T
    assert 0.86 < np.mean((lower <= truth) & (truth <= upper)) < 0.95
    assert (upper - lower)[new[:, 0] > 0.7].mean() > 1.5 * (upper - lower)[new[:, 0] < 0.3].mean()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_fully_grown_trees_give_their_own_answers_in_order(criterion):
    (X, y), new = numbers(), numbers(seed=1)[0]
    forest = en.RandomForestRegressor(40, criterion=criterion, random_state=0).fit(X, y)
    answers = np.sort(np.transpose([tree.predict(new) for tree in forest]))
    is_varied = (answers[:, :, None] == answers[:, None]).mean(axis=(1, 2)) < 2 / 25
    assert 30 < is_varied.sum() < 300
    new, answers = new[is_varied], answers[is_varied]
    assert_array_equal(forest.predict_quantiles(new, [1, 0, 0.5, 0.26]), answers[:, [39, 0, 19, 10]])
    assert_array_equal(forest.predict_quantiles(new, 0.5), answers[:, 19])
    assert_array_equal(forest.predict_interval(new), answers[:, [1, 38]])
    assert_array_equal(forest.predict_interval(new, 0.8), forest.predict_quantiles(new, [0.1, 0.9]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [en.RandomForestRegressor, en.ExtraTreesRegressor])
@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
def test_intervals_hold_where_one_column_leaves_the_trees_alike(kind, criterion):
    (X, y), (new, truth) = noisy(3000, 0), noisy(1000, 1)
    X, new, forest = X[:, 1:2], new[:, 1:2], kind(30, criterion=criterion, random_state=0)
    lower, upper = forest.fit(X, y).predict_interval(new).T
    assert 0.82 < np.mean((lower <= truth) & (truth <= upper)) < 0.96
    assert_array_equal(forest.predict_interval(new[5:6]), [[lower[5], upper[5]]])
    bounds = kind(30, random_state=0).fit(X, y > 3).predict_interval(new)
    assert (bounds.min(), bounds.max()) == (0, 1)


def test_a_leaf_of_several_targets_is_normal_until_they_are_kept():
    X, y = np.zeros((10, 1)), np.arange(1.0, 11)
    forest = en.ExtraTreesRegressor(3).fit(X, y)
    with pytest.warns(UserWarning, match=r"100% of the fitted rows.*keep_targets"):
        assert_allclose(forest.predict_interval([[0]])[0], stats.norm(5.5, y.std()).interval(0.9), atol=0.05)
    assert_array_equal(forest.keep_targets(X, y).predict_quantiles([[0]], [0, 0.25, 0.5, 0.75, 1]), [[1, 3, 5, 8, 10]])
    assert_array_equal(forest.keep_targets(X, y, [0] + [1] * 8 + [8]).predict_interval([[0]], 0.8), [[3, 10]])
    with pytest.raises(ValueError, match="keep_targets"):  # A new fit forgets them, and has no variances.
        forest.set_params(criterion="poisson").fit(X, y).predict_interval([[0]])


@pytest.mark.parametrize("keeps", [False, True])
def test_a_rows_interval_depends_on_that_row_alone(keeps, tmp_path):
    (X, y), new, weights = mixed(3000), mixed(600, seed=1)[0], np.arange(3000) % 4
    forest = en.RandomForestRegressor(20, n_jobs=1, random_state=0).fit(X, y, weights)
    expected = (forest.keep_targets(X, y, weights) if keeps else forest).predict_interval(new)
    assert_array_equal(forest.set_params(n_jobs=3).predict_interval(new[new.columns[::-1]][::-1]), expected[::-1])
    assert_array_equal(forest.predict_interval(new[7:8]), expected[7:8])
    en.save(forest, tmp_path / "model")
    for copy in (en.load(tmp_path / "model"), pickle.loads(pickle.dumps(forest))):
        assert_array_equal(copy.predict_interval(new), expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (0.37, 1e6), (-1, 0)])
def test_the_targets_units_do_not_matter(scale, shift):
    (X, y), new = numbers(), numbers(seed=1)[0]
    plain, scaled = (en.RandomForestRegressor(20, random_state=0).fit(X, own) for own in (y, y * scale + shift))
    assert_allclose(np.sort((scaled.predict_interval(new) - shift) / scale), plain.predict_interval(new), atol=1e-8)


def test_wide_sparse_input_is_never_made_dense():
    X = sparse.random_array((2000, 200_000), density=2e-5, rng=0, format="csr")  # 3.2 GB if dense.
    X, y = sparse.hstack([np.arange(2000)[:, None] % 2, X], format="csr"), np.arange(2000) % 2
    forest = en.RandomForestRegressor(10, n_jobs=1, random_state=0).fit(X, y)
    tracemalloc.start()
    assert_allclose(forest.oob_permutation_importance(X, y).importances_mean[:2], [0.5, 0], atol=0.05)
    assert not forest.oob_error_curve(X, y).any()
    assert_array_equal(forest.keep_targets(X, y).predict_quantiles(X, 0.5), y)
    assert_array_equal(y[forest.proximities(X, 1)[1][:, 0]], y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.shape[0] * X.shape[1]


def test_sparse_rows_get_the_same_answers():
    X, y = numbers()
    X[abs(X) < 0.7] = 0
    forest = en.RandomForestRegressor(10, min_samples_leaf=3, random_state=0).fit(X, y)
    dense, thin = (
        np.hstack([forest.keep_targets(table, y).predict_interval(table), *forest.proximities(table)])
        for table in (X, sparse.csc_array(X))
    )
    assert_array_equal(thin, dense)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda kept: {"leaves": kept["leaves"] + np.uint32(10**6)},
        lambda kept: {"leaves": -kept["leaves"].astype(int)},
        lambda kept: {"leaves": kept["leaves"][1:]},
        lambda kept: {"targets": kept["targets"][1:]},
        lambda kept: {"targets": kept["targets"][::-1]},
        lambda kept: {"weights": np.ones(3)},
        lambda kept: {"weights": 0 * kept["targets"]},
    ],
)
def test_kept_targets_are_checked_when_a_file_is_read(spoil, tmp_path, monkeypatch):
    (X, y), describe = numbers(50), records._describe_kept
    monkeypatch.setattr(records, "_describe_kept", lambda *given: describe(*given) | spoil(describe(*given)))
    en.save(en.RandomForestRegressor(3).fit(X, y).keep_targets(X, y), tmp_path / "model")
    with pytest.raises(en.ModelFileError, match="targets are impossible"):
        en.load(tmp_path / "model")


def test_bad_arguments_are_named():
    X, y = numbers(30)
    forest = en.RandomForestRegressor(3).fit(X, y)
    for quantiles in (5, [], [[0.5]], "mean", [0.1, np.nan], None):
        with pytest.raises(ValueError, match="quantiles must be"):
            forest.predict_quantiles(X, quantiles)
    with pytest.raises(ValueError, match="coverage must be"):
        forest.predict_interval(X, 90)
    for n_neighbors in (0, 0.5, 30):
        with pytest.raises(ValueError, match="n_neighbors"):
            forest.proximities(X, n_neighbors)
    with pytest.raises(ValueError, match="single output"):
        forest.fit(X, X[:, :2]).predict_interval(X)


def test_proximities_need_little_memory_when_leaves_are_huge():
    X, y = numbers(50_000)
    forest = en.RandomForestClassifier(10, max_depth=2, random_state=0).fit(X, y > 0)
    forest.proximities(X[:9])
    tracemalloc.start()
    nearness, rows = forest.proximities(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500 * len(X)
    assert_array_equal((forest.apply(X) == forest.apply(X[rows[:, 0]])).mean(axis=1), nearness[:, 0])
