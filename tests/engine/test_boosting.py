"""The boosted grower and its parts, against plain NumPy."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from ensemblage import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from ensemblage.engine.boosted import allocate, bins, booster
from ensemblage.engine.boosted.edges import find_edges
from ensemblage.engine.boosted.quantiles import weighted_quantile
from ensemblage.engine.native.jit import kernel
from ensemblage.engine.native.lanes import LANES, load, store
from ensemblage.engine.native.powers import exp, log
from ensemblage.engine.sampling import choose

SEEDS = st.integers(0, 2**32 - 1)


def naive_tree(X, gradients, hessians, n_leaves, min_leaf, l2):
    """Each row's Newton step, in a tree that always makes the best split of all."""

    def worth(rows):
        return gradients[rows].sum() ** 2 / (hessians[rows].sum() + l2)

    def splits(rows):
        for x in X[rows].T:
            for cut in np.unique(x[~np.isnan(x)]):
                for left in (x <= cut, ~(x > cut)):
                    if min(left.sum(), (~left).sum()) >= min_leaf:
                        yield worth(rows[left]) + worth(rows[~left]) - worth(rows), rows[left], rows[~left]

    leaves = [np.arange(len(X))]
    while len(leaves) < n_leaves:
        found = [(*split, index) for index, rows in enumerate(leaves) for split in splits(rows)]
        gain, left, right, index = max(found, key=lambda split: split[0], default=(0, None, None, None))
        if gain <= 0:
            break
        leaves[index : index + 1] = left, right
    steps = np.empty(len(X))
    for rows in leaves:
        steps[rows] = -gradients[rows].sum() / (hessians[rows].sum() + l2)
    return steps


def coarse_table(rng, n_rows, n_columns):
    X = rng.integers(-3, rng.integers(-1, 9, n_columns), (n_rows, n_columns)).astype(float)
    X[rng.random(X.shape) < rng.choice([0, 0.2], n_columns)] = np.nan
    return X


def whole(model):
    return b"".join(np.asarray(part).tobytes() for part in model._fitted().table)


@given(SEEDS, st.integers(1, 11), st.integers(2, 7), st.integers(1, 9), st.sampled_from([0.0, 0.7]))
def test_a_tree_makes_the_best_splits(seed, n_columns, n_leaves, min_leaf, l2):
    rng = np.random.default_rng(seed)
    X, y, weights = coarse_table(rng, 61, n_columns), rng.normal(size=61), rng.uniform(0.2, 3, 61)
    model = HistGradientBoostingRegressor(
        max_iter=1, learning_rate=1, max_leaf_nodes=n_leaves, min_samples_leaf=min_leaf, l2_regularization=l2
    )
    mean = np.average(y, weights=weights)
    expected = mean + naive_tree(X, (mean - y) * weights, weights, n_leaves, min_leaf, l2)
    assert_allclose(model.fit(X, y, weights).predict(X), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("loss", "derivatives"),
    [
        ("poisson", lambda y, s: (np.exp(s) - y, np.exp(s))),
        ("gamma", lambda y, s: (1 - y * np.exp(-s), y * np.exp(-s))),
        ("log_loss", lambda y, s: ((p := 1 / (1 + np.exp(-s))) - y, p * (1 - p))),
        ("exponential", lambda y, s: ((1 - 2 * y) * np.exp((1 - 2 * y) * s), np.exp((1 - 2 * y) * s))),
    ],
)
def test_each_round_is_a_newton_step(loss, derivatives):
    rng = np.random.default_rng(0)
    X, y, weights = coarse_table(rng, 150, 3), rng.gamma(2, 5, 150), rng.uniform(0.2, 3, 150)
    options = {"loss": loss, "max_iter": 4, "max_leaf_nodes": 4, "learning_rate": 0.5, "l2_regularization": 2.0}
    if loss in ("poisson", "gamma"):
        stages = np.log(list(HistGradientBoostingRegressor(**options).fit(X, y, weights).staged_predict(X)))
    else:
        y = (y > 9) * 1.0
        stages = np.array(
            list(HistGradientBoostingClassifier(**options).fit(X, y, weights).staged_decision_function(X))
        )
    for before, after in pairwise(stages):
        gradients, hessians = derivatives(y, before)
        assert_allclose(
            after - before, 0.5 * naive_tree(X, gradients * weights, hessians * weights, 4, 20, 2), atol=1e-6
        )


def test_the_classes_of_a_round_all_start_from_the_same_scores():
    rng = np.random.default_rng(0)
    X, y, weights = coarse_table(rng, 150, 3), rng.integers(4, size=150), rng.uniform(0.2, 3, 150)
    model = HistGradientBoostingClassifier(max_iter=2, max_leaf_nodes=3, learning_rate=0.5).fit(X, y, weights)
    (before, after), chances = model.staged_decision_function(X), next(model.staged_predict_proba(X))
    for label, p in enumerate(chances.T):
        steps = naive_tree(X, (p - (y == label)) * weights, p * (1 - p) * weights, 3, 20, 0)
        assert_allclose((after - before)[:, label], 0.5 * 3 / 4 * steps, atol=1e-6)


@pytest.mark.parametrize("spread", [0, 1.5])
def test_no_field_of_a_word_overflows(spread):
    """Sorted rows put the largest gradients and weights in one bin of one chunk."""
    rng = np.random.default_rng(0)
    X = np.repeat(np.arange(6.0), 5000)[:, None]
    y, weights = np.sort(rng.lognormal(0, spread, 30_000)) + X[:, 0], np.sort(rng.lognormal(0, spread, 30_000))
    model = HistGradientBoostingRegressor(max_iter=1, learning_rate=1, max_leaf_nodes=3, early_stopping=False)
    mean = np.average(y, weights=weights)
    assert_allclose(model.fit(X, y, weights).predict(X), mean + naive_tree(X, (mean - y) * weights, weights, 3, 20, 0))


@pytest.mark.parametrize("n_levels", [3, 64, 65, 255, 256, 700])
def test_a_set_of_levels_is_learned_and_written_down(n_levels):
    rng = np.random.default_rng(0)
    levels = np.repeat(np.arange(n_levels), 6)
    y = rng.permutation(np.arange(n_levels) % 2)[levels] * 1.0
    X = pd.DataFrame({"level": pd.Categorical(levels)})
    model = HistGradientBoostingRegressor(max_iter=1, learning_rate=1, min_samples_leaf=1)
    assert_allclose(model.fit(X, y).predict(X), y, atol=1e-12)


@pytest.mark.parametrize("n_levels", [5, 64, 100])
def test_every_level_can_part_from_the_missing_values(n_levels):
    X = pd.DataFrame({"level": pd.Categorical([*range(n_levels), *[None] * 9] * 4)})
    y = X["level"].isna() * 1.0
    assert_allclose(HistGradientBoostingRegressor(max_iter=1, learning_rate=1).fit(X, y).predict(X), y, atol=1e-12)


@pytest.mark.parametrize("direction", [1, -1])
def test_missing_values_part_from_the_rest_under_either_direction(direction):
    X, y = np.array([[1.0], [2], [np.nan], [np.nan]]), np.array([0, 0, 1, 1])
    model = HistGradientBoostingRegressor(max_iter=1, learning_rate=1, monotonic_cst=[direction]).fit(X, y)
    assert_array_equal(model.predict([[-9], [1], [2], [9], [np.nan]]), [0, 0, 0, 0, 1])


@pytest.fixture
def eager_teams(monkeypatch):
    monkeypatch.setattr(booster, "_EFFORT_PER_MEETING", 1)
    monkeypatch.setattr(booster, "_EFFORT_PER_HAND_OFF", 1)


@pytest.mark.parametrize("n_columns", [3, 20, 150])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("storage", "stays_sparse"), [(np.asarray, False), (sparse.csr_array, False), (sparse.csr_array, True)]
)
def test_threads_and_storage_leave_the_same_bits(eager_teams, monkeypatch, n_columns, n_classes, storage, stays_sparse):
    monkeypatch.setattr(bins, "_CELLS_PER_NON_ZERO", 0 if stays_sparse else 99)
    rng = np.random.default_rng(0)
    X = np.where(rng.random((17_000, n_columns)) < 0.7, 0, rng.normal(size=(17_000, n_columns)).round(2))
    y = (X[:, :3].sum(axis=1) * 2 + rng.normal(size=len(X))).round() % n_classes
    X[::11, 1] = np.nan
    model = HistGradientBoostingClassifier(max_iter=3, subsample=0.9, max_features=0.8, random_state=0)
    expected = clone(model).set_params(n_jobs=1).fit(X, y)
    for n_jobs in (2, 5):
        assert whole(model.set_params(n_jobs=n_jobs).fit(storage(X), y)) == whole(expected)
        assert_array_equal(model.validation_score_, expected.validation_score_)


@pytest.mark.parametrize("max_leaf_nodes", [60, None])
def test_a_shortage_of_histograms_changes_no_tree(monkeypatch, max_leaf_nodes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, 9)), rng.normal(size=2000)
    model = HistGradientBoostingRegressor(max_iter=3, max_leaf_nodes=max_leaf_nodes)
    expected = whole(model.fit(X, y))
    monkeypatch.setattr(allocate, "_HISTOGRAM_BYTES", 1)
    assert whole(model.fit(X, y)) == expected


def tops_of(x, max_bins=255, min_leaf=1):
    edges = find_edges(np.asarray(x, float)[:, None], None, max_bins, min_leaf, 1)
    return edges.tops[: edges.n_bins[0]]


def test_few_values_get_a_bin_each():
    assert_array_equal(tops_of([4, 1, np.nan, 1, 2]), [-np.inf, 1.5, 3, np.inf])
    assert_array_equal(tops_of([7, np.nan]), [-np.inf, np.inf])
    assert tops_of([7, 7]).size == tops_of([np.nan] * 2).size == tops_of([0, 0, 0, 1], min_leaf=2).size == 0


def test_bins_are_even_but_for_a_common_value_and_the_tails():
    x = np.append(np.zeros(90_000), np.arange(1.0, 10_001))
    counts = np.bincount(np.searchsorted(tops_of(x), x))[1:]
    assert 245 <= len(counts) <= 255
    assert counts[0] == 90_000
    assert counts[-4:].tolist() == [4, 2, 1, 1]
    assert counts[1:].max() <= 1.1 * 10_000 / 255 + 1


@given(SEEDS, st.integers(2, 255), st.integers(1, 30))
def test_bytes_follow_the_edges(seed, max_bins, min_leaf):
    rng = np.random.default_rng(seed)
    X = rng.standard_cauchy((900, 11)).round(rng.integers(4)).astype(rng.choice([np.float32, np.float64]))
    X[rng.random(X.shape) < 0.1] = np.nan
    binned = bins.bin_table([X], np.zeros(11, np.int32), None, max_bins, min_leaf, 1, 1)
    by_row = binned.row_words.view(np.uint8).reshape(binned.n_rows, -1)
    for number, strip in enumerate(binned.strips[: binned.n_strips]):
        tops, x = binned.tops[strip["first_top"] :][: strip["n_bins"]], X[:, strip["column"]]
        assert len(tops) <= max_bins + 1
        assert (np.diff(tops) > 0).all()
        expected = np.where(np.isnan(x), 0, np.searchsorted(tops, x))
        assert_array_equal(binned.strip_bytes.reshape(binned.n_strips, -1)[number, :900], expected)
        assert_array_equal(by_row[:900, number], expected)


def test_a_sample_of_a_periodic_table_meets_every_value(monkeypatch):
    monkeypatch.setattr(bins, "_SAMPLE_ROWS", 100)
    X = np.arange(1000.0)[:, None] % 10
    assert bins.bin_table([X], np.zeros(1, np.int32), None, 255, 1, 1, 1).strips["n_bins"][0] == 11


@given(SEEDS, st.integers(1, 40), st.sampled_from([0.01, 0.25, 0.5, 0.9, 0.999]))
def test_whole_weights_give_the_quantile_of_repeated_values(seed, size, level):
    rng = np.random.default_rng(seed)
    values, weights = rng.integers(-9, 9, size) * 1.0, rng.integers(1, 4, size)
    expected = np.quantile(np.repeat(values, weights), level, method="averaged_inverted_cdf")
    assert weighted_quantile(values, weights * 0.1, level) == expected


@kernel
def exp_and_log(x, powers, logarithms):
    for i in range(0, len(x), LANES):
        store(powers, i, exp(load(x, i)))
        store(logarithms, i, log(load(powers, i)))


def test_exp_and_log():
    x = np.linspace(-40, 30, 80_000, dtype=np.float32)
    powers, logarithms = np.empty((2, len(x)), np.float32)
    exp_and_log(x, powers, logarithms)
    assert_allclose(powers, np.exp(x.astype(float)), rtol=2e-7)
    assert_allclose(logarithms, np.log(powers.astype(float)), rtol=3e-7)


def test_choosing_is_exact_and_even():
    chosen = np.array([choose(seed, 10, 3) for seed in range(4000)])
    assert (chosen.sum(axis=1) == 3).all()
    assert_allclose(chosen.mean(axis=0), 0.3, atol=0.03)
