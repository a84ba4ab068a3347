"""The sieve against the walk, and both against trees of plain Python objects."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ensemblage import ExtraTreesRegressor
from ensemblage.engine import predict
from ensemblage.engine.predict import Predictor
from ensemblage.engine.sieve.plan import MOST_LEAVES
from ensemblage.engine.table import COLUMN_SHIFT, INLINE_LEVELS, MISSING_RIGHT, SIGN, WIDE, blank_table

EXTREMES = [-np.inf, -1e300, -1e-300, -0.0, 0.0, 5e-324, 1e-40, 0.1, 1.0, 2.0**24 + 1, 1e300, np.inf]
LAYOUTS = [np.ascontiguousarray, np.asfortranarray, lambda X: np.repeat(X, 2, axis=1)[:, ::2], lambda X: X[::-1]]


@dataclass
class Node:
    value: float
    children: tuple = ()
    column: int = 0
    missing_right: bool = False
    threshold: float = 0.0
    listed: np.ndarray | None = None  # The levels that do not go with the missing values.

    def predict(self, X):
        if not self.children:
            return self.value
        x = X[:, self.column].astype(float)
        if self.listed is None:
            right = np.where(np.isnan(x), self.missing_right, x > self.threshold)
        else:
            right = np.isin(x, self.listed) != self.missing_right
        return np.where(right, self.children[1].predict(X), self.children[0].predict(X))


def random_tree(rng, n_leaves, level_counts, thresholds, *, chain=False):
    leaves = [root := Node(rng.normal())]
    while len(leaves) < n_leaves:
        node = leaves.pop(-2 * (len(leaves) > 1) if chain else rng.integers(len(leaves)))
        node.column, node.missing_right = int(rng.integers(len(level_counts))), bool(rng.integers(2))
        node.threshold, node.children = rng.choice(thresholds), (Node(rng.normal()), Node(rng.normal()))
        if count := level_counts[node.column]:
            count = min(count, rng.choice([INLINE_LEVELS, count]))
            node.listed = np.unique(rng.integers(count, size=1 + count // 2))
        leaves += node.children
    return root


def encoded(node, words):
    """A split's flags and test."""
    flags = (node.column + 1) << COLUMN_SHIFT | MISSING_RIGHT * node.missing_right
    if node.listed is None:
        bits = int(np.float64(node.threshold + 0.0).view(np.int64))
        return flags, bits ^ (bits >> 63 | SIGN)
    if node.listed[-1] < INLINE_LEVELS:
        goes_left = np.isin(np.arange(INLINE_LEVELS), node.listed) == node.missing_right
        return flags, np.packbits(goes_left).view(">i8")[0]
    own = [at << 32 | (1 << node.listed[node.listed >> 5 == at] % 32).sum() for at in np.unique(node.listed >> 5)]
    words += own
    return flags | WIDE, len(own) << 32 | len(words) - len(own)


def table_of(trees):
    nodes, words, starts = [], [], [(0, 0, 0, 0)]
    for tree in trees:
        queue, own_words = [tree], []
        for place, node in enumerate(queue):
            if node.children:
                flags, test = encoded(node, own_words)
                nodes.append((flags | len(queue) - place, test))
                queue += node.children
            else:
                nodes.append((0, np.float64(node.value).view(np.int64)))
        words += own_words
        starts.append((len(nodes), (len(nodes) + len(starts)) // 2, len(words), 0))
    table = blank_table(1, len(trees), starts[-1], np.zeros)
    table.starts[:], table.nodes[:], table.words[:] = starts, nodes, words
    return table


def random_rows(rng, n_rows, level_counts, thresholds, dtype, missing=0.1):
    """Values on thresholds, and their nearest neighbours in this precision."""
    with np.errstate(over="ignore"):
        X = rng.choice(thresholds, (n_rows, len(level_counts))).astype(dtype)
        X = np.where(
            rng.random(X.shape) < 0.5, X, np.nextafter(X, rng.choice([-np.inf, np.inf], X.shape).astype(dtype))
        )
    for column in np.flatnonzero(level_counts):
        X[:, column] = rng.integers(level_counts[column], size=n_rows)
    X[rng.random(X.shape) < missing] = np.nan
    return X


def naive_sums(trees, X, start):
    sums = start.copy()
    for index, tree in enumerate(trees):
        sums[:, index % sums.shape[1]] += tree.predict(X)
    return sums


@pytest.fixture(autouse=True, scope="module")
def _sift_however_few_the_trees():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(predict, "_PLAN_WALKS", 0)
        patch.setattr(predict, "_SPLITS_PER_WALK", 10**6)
        yield


@pytest.fixture
def model():
    rng = np.random.default_rng(0)
    level_counts, thresholds = np.zeros(4, np.int32), rng.normal(size=50)
    trees = [random_tree(rng, 31, level_counts, thresholds) for _ in range(40)]
    X = random_rows(rng, 1500, level_counts, thresholds, np.float64)
    return Predictor(table_of(trees), level_counts, 2), X, naive_sums(trees, X, np.zeros((len(X), 2)))


@given(
    seed=st.integers(0, 999),
    n_trees=st.sampled_from([1, 2, 17, 40]),
    n_leaves=st.sampled_from([1, 2, 8, 9, 31, 65, MOST_LEAVES]),
    n_outputs=st.sampled_from([1, 3]),
    level_counts=st.lists(st.sampled_from([0, 0, 0, 2, 64, 65, 100, 3000]), min_size=1, max_size=5),
    n_thresholds=st.sampled_from([0, 5, 60, 700]),
    precisions=st.sampled_from([("f4", "f4"), ("f4", "f8"), ("f8", "f8")]),
)
def test_the_sieve_and_the_walk_add_the_same_leaves(
    seed, n_trees, n_leaves, n_outputs, level_counts, n_thresholds, precisions
):
    rng, level_counts = np.random.default_rng(seed), np.array(level_counts, np.int32)
    thresholds = np.append(EXTREMES, rng.normal(size=n_thresholds))
    sizes = [n_leaves, *rng.integers(1, n_leaves + 1, n_trees - 1)]
    trees = [random_tree(rng, size, level_counts, thresholds, chain=seed % 5 == 0) for size in sizes]
    X = random_rows(rng, rng.integers(500, 800), level_counts, thresholds, precisions[0], seed % 3 / 10)
    X, start = LAYOUTS[seed % 4](X.astype(precisions[1])), rng.normal(size=(len(X), n_outputs))
    predictor, expected = Predictor(table_of(trees), level_counts, n_outputs), naive_sums(trees, X, start)
    assert_array_equal(predictor.sums(X, 1, start=start), expected)
    assert predictor._plan is not None
    skip_none = np.zeros((n_trees, len(X) // 8 + 1), np.uint8)
    assert_array_equal(predictor.sums(X, 1, skip_none, start), expected)


@pytest.mark.parametrize("n_thresholds", [1, 8, 9, 15, 16, 17, 64, 65, 300])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_threshold_of_a_column_is_answered(n_thresholds, dtype):
    """Unlike values next to a threshold, these doubles can be told from it in float32."""
    rng = np.random.default_rng(0)
    trees = [Node(0.0, (Node(0.0), Node(rng.normal())), threshold=at) for at in rng.normal(size=n_thresholds)]
    X = rng.normal(0, 2, size=(1001, 1)).astype(dtype)
    sums = Predictor(table_of(trees), np.zeros(1, np.int32)).sums(X, 1)
    assert_array_equal(sums, naive_sums(trees, X, np.zeros((len(X), 1))))


def test_grown_trees_with_categories_are_sifted_as_they_are_walked():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=2000), "few": rng.integers(9, size=2000), "many": np.arange(2000) % 300})
    X = X.astype({"few": "category", "many": "category"}).mask(rng.random(X.shape) < 0.1)
    forest = ExtraTreesRegressor(20, max_depth=6, random_state=0).fit(X[:1000], rng.normal(size=1000))
    walked = np.concatenate([forest.predict(X[first : first + 10]) for first in range(0, 2000, 10)])
    assert forest._predictor._plan is None
    assert_array_equal(forest.predict(X), walked)
    assert forest._predictor._plan is not None


def test_the_way_that_rows_are_divided_up_changes_nothing(model, monkeypatch):
    predictor, X, expected = model
    monkeypatch.setattr(predict, "_FEWEST_SPLITS", 1)
    monkeypatch.setattr(predict, "_MOST_SPLITS", 1)
    assert_array_equal(predictor.sums(X, 3), expected)
    for rows in (slice(1), slice(7, 70), slice(255), slice(3, 259), slice(257)):
        assert_array_equal(predictor.sums(X[rows], 2), expected[rows])
    assert_array_equal(predictor.sums(scipy.sparse.csr_array(X), 2), expected)


def test_the_plan_is_made_when_it_pays_and_is_not_pickled(model):
    predictor, X, expected = model
    before = pickle.dumps(predictor)
    predictor.sums(X[:40], 1)
    assert predictor._plan is None
    with ThreadPoolExecutor(4) as callers:
        for sums in callers.map(predictor.sums, [X] * 8, [2] * 8):
            assert_array_equal(sums, expected)
    assert predictor._plan is not None
    assert pickle.dumps(predictor) == before


@pytest.mark.parametrize(("n_leaves", "n_levels"), [(MOST_LEAVES + 1, 0), (2, 2**25)])
def test_large_trees_and_vast_categories_are_walked(n_leaves, n_levels):
    rng, level_counts = np.random.default_rng(0), np.array([n_levels], np.int32)
    tree = random_tree(rng, n_leaves, np.minimum(level_counts, 100), np.arange(100.0))
    X, predictor = rng.integers(100, size=(600, 1)).astype(float), Predictor(table_of([tree]), level_counts)
    assert_array_equal(predictor.sums(X, 1)[:, 0], tree.predict(X))
    assert predictor._plan is None


def test_a_loaded_set_may_name_levels_that_do_not_exist():
    rng, level_counts = np.random.default_rng(0), np.array([100], np.int32)
    tree = Node(0.0, (Node(1.0), Node(2.0)), listed=np.array([3, 70, 101, 5000]))
    X = random_rows(rng, 600, level_counts, [0], float)
    assert_array_equal(Predictor(table_of([tree]), level_counts).sums(X, 1)[:, 0], tree.predict(X))
