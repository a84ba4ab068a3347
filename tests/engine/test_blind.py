"""The blind grower, through the two forests that use it."""

from collections import Counter
from fractions import Fraction

import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import sparse, stats

from ensemblage.engine.blind.forest import usual_lengths
from ensemblage.engine.blind.samples import Samples
from ensemblage.engine.packing import pack, unpack
from ensemblage.forests.embedding import RandomTreesEmbedding
from ensemblage.forests.isolation import IsolationForest


def usual_length(n):
    return float(2 * sum(Fraction(1, k) for k in range(1, n)) - Fraction(2 * (n - 1), n)) if n else 0.0


def awkward_table(seed, n_rows, n_levels):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "fine": rng.lognormal(size=n_rows),
            "coarse": rng.integers(3, size=n_rows),
            "constant": 7.0,
            "town": [f"town {level}" for level in (n_levels * rng.random(n_rows) ** 2).astype(int)],
        }
    )
    return X.mask(rng.random(X.shape) < rng.choice([0, 0.02, 0.5], 4))


def test_usual_lengths_are_exact():
    assert_allclose(usual_lengths(4), [0, 0, 1, 5 / 3, 13 / 6], rtol=1e-15)
    assert_allclose(usual_lengths(256), [usual_length(n) for n in range(257)], rtol=1e-14)


@given(st.integers(0, 10**6), st.integers(1, 400), st.sampled_from([1, 3, 63, 64, 300]), st.booleans(), st.booleans())
def test_each_node_holds_the_rows_that_a_naive_walk_brings_to_it(seed, n_rows, n_levels, isolates, bootstrap):
    X = awkward_table(seed, n_rows, n_levels)
    model = IsolationForest(2, bootstrap=bootstrap) if isolates else RandomTreesEmbedding(2, max_depth=None)
    model.set_params(random_state=seed).fit(X)
    table, rows, leaves = model._fitted().table, X.to_numpy(object), model.apply(X)
    assert_equal(unpack(pack(table), 1, model.schema_.level_counts), table)
    for member, sample, reached in zip(model, model.estimators_samples_, leaves.T, strict=True):
        tree, lengths = member.tree_, member.predict(X)
        sizes = tree.n_node_samples
        paths = {row: naive.path(tree, rows[row], model.schema_.levels) for row in set(sample)}
        visits = Counter(node for row in sample for node in paths[row])
        assert_array_equal([visits[node] for node in range(tree.node_count)], sizes)
        assert isolates or sizes.all()
        for row, path in paths.items():
            depth = np.count_nonzero(np.diff(sizes[path]))
            assert (reached[row], lengths[row]) == (path[-1], pytest.approx(depth + usual_length(int(sizes[path[-1]]))))
            assert depth <= (member.max_depth or depth)
        if not isolates:  # Without a limit, only equal rows share a leaf.
            assert tree.n_leaves == len(X.drop_duplicates())


@pytest.mark.parametrize("n_levels", [5, 63, 64, 96, 9000])
def test_the_sieve_and_the_walk_agree(n_levels):
    X = awkward_table(3, 20_000, n_levels).assign(town=lambda X: X["town"].mask(X.index % 9 == 0))
    model = IsolationForest(20, random_state=0).fit(X)
    new = X[:3000].assign(town=lambda X: X["town"].mask(X.index % 7 == 0, "nowhere"))
    lengths = sum(member.tree_.predict(new)[:, 0] for member in model)
    assert_allclose(model.anomaly_score(new), 2 ** -(lengths / 20 / usual_length(256)), rtol=1e-12)


@pytest.mark.parametrize("n_constant", [0, 200])
def test_columns_and_cuts_are_uniform(n_constant):
    X = np.pad([[0.0, 0, 0], [0.001, 0.9, 1], [1, 1, 0]], [(0, 0), (0, n_constant)])
    roots = [member.tree_ for member in RandomTreesEmbedding(600, max_depth=1, random_state=0).fit(X)]
    counts = np.bincount([root.feature[0] for root in roots])
    assert len(counts) == 3 and stats.chisquare(counts).pvalue > 0.01
    assert stats.kstest([root.threshold[0] for root in roots], "uniform").pvalue > 0.01


@pytest.mark.parametrize("model", [IsolationForest(9, max_features=0.5), RandomTreesEmbedding(9, max_depth=9)])
def test_any_layout_gives_the_same_trees(model):
    X = sparse.random_array((300, 400), density=0.004, rng=0, dtype=np.float32).toarray()
    X[::50, 5], X[:, 6] = np.nan, 3
    layouts = X, X.astype(float), np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2], sparse.csc_array(X)
    first, *others = (model.set_params(random_state=0).fit(layout)._fitted().table for layout in layouts)
    for table in others:
        assert_equal(table, first)


def test_values_at_the_ends_of_the_floats_are_parted():
    X = np.array([-1.7e308, -1.0, 0.0, 5e-324, 1.0, np.nextafter(1.0, 2), 1.7e308])[:, None]
    for leaves in RandomTreesEmbedding(20, max_depth=None, random_state=0).fit(X).apply(X).T:
        assert len(set(leaves)) == len(X)


@pytest.mark.parametrize("replace", [False, True])
def test_samples_are_uniform(replace):
    drawn = Samples(10, 1, 4, 1, replace).rows(np.arange(3000))
    assert stats.chisquare(np.bincount(drawn.ravel(), minlength=10)).pvalue > 0.01
    assert all(len(set(rows)) == 4 for rows in drawn) != replace


def test_weights_are_chances():
    weights = np.array([1.0, 3, 6])
    drawn = Samples(3, 1, 2, 1, True, weights).rows(np.arange(500))
    assert stats.chisquare(np.bincount(drawn.ravel()), 100 * weights).pvalue > 0.01
    lopsided = Samples(4, 1, 3, 1, False, np.array([1e100, 1e-300, 1e-300, 1])).rows(np.arange(9))
    assert all({0, 3} < set(rows) for rows in lopsided)
