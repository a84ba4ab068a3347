from collections import Counter
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ensemblage.combine import average, majority_vote, median, plurality_vote, votes


def test_worked_votes():
    labels, accepted = majority_vote([["a", "a"], ["a", "a"], ["b", "a"], ["c", "b"]])
    assert (labels.tolist(), accepted.tolist()) == (["a", "a"], [False, True])
    assert plurality_vote([["a"], ["a"], ["b"]], weights=[1, 1, 3]) == ["b"]
    assert not majority_vote([["a"], ["a"], ["a"], ["b"]], threshold=0.75)[1]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 12), st.sampled_from([1, 2, 5, 40, 9000, 2**40]), st.sampled_from("qidUO"), st.integers(0, 99))
def test_against_counting(n_members, n_labels, kind, seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice(rng.integers(-n_labels, n_labels, 7), (n_members, 300)).astype(kind)
    weights = np.append(rng.integers(4, size=n_members - 1), 1)
    winners, accepted = majority_vote(labels, weights)
    assert winners.dtype == labels.dtype
    for row, winner, is_accepted in zip(labels.T, winners, accepted, strict=True):
        counts = Counter(np.repeat(row, weights))
        assert counts[winner] == max(counts.values())
        assert is_accepted == (2 * counts[winner] > weights.sum())


def test_blocks_layouts_and_late_labels_change_nothing(monkeypatch):
    labels = np.random.default_rng(0).integers(3, size=(4, 5000))
    labels[:, 700], labels[:, 4000] = -5, np.iinfo(np.int64).max
    expected = plurality_vote(labels)
    assert expected[[700, 4000]].tolist() == [-5, np.iinfo(np.int64).max]
    monkeypatch.setattr(votes, "_BLOCK", 500)
    monkeypatch.setattr(votes, "_LONG_BLOCK", 4000)
    for same in (labels, np.asfortranarray(labels), labels.tolist(), list(map(pl.Series, labels))):
        assert_array_equal(plurality_vote(same), expected)


@pytest.mark.parametrize(
    "names", [[True, False], ["yes", "no"], [0.5, -1.0], [date(2020, 1, 1), date(2019, 1, 1)], [1, "1"]], ids=repr
)
def test_ties_are_even_repeatable_and_blind_to_names(names):
    codes = np.repeat([[0], [1], [1]], 2000, axis=1)  # One heavy voter against two light ones.
    expected = plurality_vote(codes, [0.3, 0.1, 0.2])
    assert 0.46 < expected.mean() < 0.54
    labels = [pd.Series([names[code] for code in own]) for own in codes]
    assert plurality_vote(labels, [0.3, 0.1, 0.2]).tolist() == [names[code] for code in expected]
    assert (plurality_vote(codes, [0.3, 0.1, 0.2], random_state=1) != expected).any()


@pytest.mark.parametrize("n_members", range(2, 40, 2))
def test_half_is_no_majority(n_members):
    labels = np.append(np.zeros(n_members // 2, int), 1 + np.arange(n_members // 2))[:, None]
    assert not majority_vote(labels, np.full(n_members, 0.1))[1]


def test_worked_averages():
    assert average([[1], [2], [6]]) == [3]
    assert_allclose(average([[[0.9, 0.1]], [[0.3, 0.7]]], [1, 2]), [[0.5, 0.5]])
    assert median([[1], [2], [6]]) == [2]
    assert median([[1], [2], [6]], [1, 1, 3]) == [6]
    assert median([[1], [2], [3], [6]], [0.1, 0.2, 0, 0.3]) == [4]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.integers(0, 4), min_size=1, max_size=9).filter(any), st.sampled_from([(20,), (6, 3)]))
def test_a_weight_is_a_repeat(weights, shape):
    predictions = np.random.default_rng(0).normal(size=(len(weights), *shape)).round(1)
    repeated = np.repeat(predictions, weights, axis=0)
    assert_allclose(median(predictions, weights), np.median(repeated, axis=0), atol=1e-15)
    assert_allclose(average(predictions, weights), repeated.mean(axis=0), atol=1e-15)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: plurality_vote(["a", "b"]), "n_members, n_rows"),
        (lambda: plurality_vote([[1, 2], [1]]), "same number of rows"),
        (lambda: plurality_vote(np.array([[1, np.nan]])), "missing"),
        (lambda: plurality_vote(np.array([["a", None]])), "missing"),
        (lambda: plurality_vote([[1], [2]], [1]), "2 members"),
        (lambda: majority_vote([[1]], threshold=50), "threshold"),
        (lambda: median([[1.0], [np.nan]]), "member 1"),
        (lambda: average([[1], [2]], [1, -1]), "negative"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
