"""The kernels of small calls, against the walk, NumPy and a dict."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from ensemblage import ExtraTreesClassifier
from ensemblage.base.classes import Classes
from ensemblage.engine.lexicon import UNKNOWN, lexicon_of, look_up
from ensemblage.engine.native.memory import frozen
from ensemblage.engine.shares import softmax


@settings(max_examples=25)
@given(
    st.integers(0, 999),
    st.sampled_from([1, 3, 128, 133]),
    st.sampled_from([1, 8, 19]),
    st.sampled_from([0, 5, 200]),
    st.sampled_from([2, 4]),
)
def test_rows_walked_singly_get_the_walk_s_sums(seed, n_trees, n_columns, n_levels, n_classes):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(300, n_columns)).round(1))
    if n_levels:
        X[0] = pd.Categorical(rng.integers(n_levels, size=300))
    X = X.mask(rng.random(X.shape) < 0.03 * (seed % 2))
    forest = ExtraTreesClassifier(n_trees, min_samples_leaf=2, random_state=0).fit(X, rng.integers(n_classes, size=300))
    predictor, matrix = forest._predictor, forest.schema_.convert(X[:15], "")
    start = rng.normal(size=predictor.table.width)
    walked = predictor.sums(np.asfortranarray(matrix), 1, np.zeros((n_trees, 2), np.uint8), start)
    assert_array_equal(predictor.sums(matrix, 1, start=start), walked)
    assert_array_equal([predictor.sums_of_row(row, start) for row in matrix], walked)
    with pytest.raises(ValueError, match="does not fit"):
        predictor.sums_of_row(matrix[:1])


def test_softmax_takes_scores_of_any_size():
    scores = np.random.default_rng(0).normal(size=(4, 9)) * [[0], [1], [100], [1e300]]
    expected = special.softmax(scores, axis=1)
    softmax(scores)
    assert_allclose(scores, expected, rtol=1e-15)


def test_a_tie_lifts_the_lowest_place_only_where_the_argmax_would_miss_it():
    classes = Classes([np.array(["a", "b", "c"])], [np.array([2, 0, 1])])
    (shares,) = classes.probabilities(np.array([[2, 2, 0], [2, 0, 2], [1, 0, 3]]), np.full((3, 1), 4))
    assert_array_equal(shares, [[0, 0.5, 0.5], [0.5, np.nextafter(0.5, 1), 0], [0.75, 0.25, 0]])


@given(st.integers(0, 999), st.sampled_from([0, 1, 30, 2000]))
def test_strings_that_differ_in_one_byte_or_in_length_are_told_apart(seed, n_entries):
    rng = np.random.default_rng(seed)

    def string():
        text = bytearray(rng.integers(50))
        if text:
            text[rng.integers(len(text))] = rng.choice([0, 1, 255])
        return bytes(text)

    entries = {string(): float(number) for number in range(n_entries)}
    strings = [string() for _ in range(100)] + list(entries)[:100]
    starts, found = frozen(np.cumsum([0, *map(len, strings)])), np.empty(len(strings))
    n_unknown = look_up(*lexicon_of(entries), starts, np.frombuffer(b"".join(strings), np.uint8), found)
    assert found.tolist() == [entries.get(text, UNKNOWN) for text in strings]
    assert n_unknown == np.count_nonzero(found == UNKNOWN)
