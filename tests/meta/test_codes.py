from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from ensemblage.meta import OutputCodeClassifier
from ensemblage.meta.code_books import exhaustive_book, longest, random_book


def least_distance(book):
    return min(int((first * second < 0).sum()) for first, second in combinations(book, 2))


def count_different(book):
    """The columns with both sides, where mirror images are one."""
    return len({max(tuple(column), tuple(-column)) for column in book.T if {-1, 1} <= set(column)})


def clusters(n_classes, spread=1.0):
    X, y = make_blobs(30 * n_classes, 6, centers=n_classes, cluster_std=spread, random_state=0)
    return X, np.array(list("zyxwvutsrqponm"))[y]


@given(st.integers(2, 20), st.sampled_from(["dense", "sparse"]), st.integers(0, 40), st.integers(0, 99))
def test_classes_and_columns_all_differ(n_classes, code, length, seed):
    book = random_book(n_classes, code, length, np.random.default_rng(seed))
    expected = min(max(length, np.ceil(np.log2(n_classes))), longest(n_classes, code))
    assert least_distance(book) > 0
    assert count_different(book) == book.shape[1] == expected


def test_a_sparse_column_leaves_half_of_the_classes_out():
    assert set(np.count_nonzero(random_book(10, "sparse", 30, np.random.default_rng(0)), axis=0)) == {5}


def test_the_number_of_possible_columns():
    assert [longest(n_classes, "dense") for n_classes in (2, 3, 4, 5)] == [1, 3, 7, 15]
    assert [longest(n_classes, "sparse") for n_classes in (2, 3, 4)] == [1, 3, 6]


@pytest.mark.parametrize("n_classes", [2, 3, 5, 8])
def test_an_exhaustive_book_has_every_column(n_classes):
    book = exhaustive_book(n_classes)
    assert count_different(book) == book.shape[1] == 2 ** (n_classes - 1) - 1
    assert least_distance(book) == 2 ** (n_classes - 2)


def test_a_chosen_book_beats_the_best_of_many_random_ones():
    rng = np.random.default_rng(0)
    best = max(least_distance(rng.choice([-1, 1], (26, 39))) for _ in range(100))
    assert least_distance(random_book(26, "dense", 39, rng)) > best + 2


def test_three_classes_never_share_a_code_word():
    X, y = clusters(3)
    for seed in range(200):
        model = OutputCodeClassifier(random_state=seed).fit(X, y)
        assert (model.code_distance_, len(model), model.score(X, y)) == (2, 3, 1)


@pytest.mark.parametrize("member", [None, LogisticRegression(), LinearSVC(), KNeighborsClassifier()])
@pytest.mark.parametrize("code", ["dense", "sparse", "exhaustive"])
def test_decoding_is_the_least_mean_loss(member, code):
    X, y = clusters(5, spread=5)
    model, new = OutputCodeClassifier(member, code=code, random_state=0).fit(X, y, 1 + np.arange(150) % 2), X + 1
    book = model.code_book_
    assert model.code_distance_ == least_distance(book)
    with np.errstate(divide="ignore"):
        odds = [
            np.log(np.divide(*each.predict_proba(new).T[::-1]))
            if hasattr(each, "predict_proba")
            else each.decision_function(new)
            for each in model
        ]
    margins = book[None] * np.clip(odds, -10, 10).T[:, None]  # By row, class and column.
    for decoding, losses in {"loss": np.log1p(np.exp(-margins)), "hamming": (1 - np.sign(margins)) / 2}.items():
        means = (losses * abs(book)).sum(axis=2) / abs(book).sum(axis=1)
        probabilities = model.set_params(decoding=decoding).predict_proba(new)
        assert_allclose(means[np.arange(150), probabilities.argmax(axis=1)], means.min(axis=1), atol=1e-9)
        assert_array_equal(model.predict(new), model.classes_[probabilities.argmax(axis=1)])
        assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize("decoding", ["loss", "hamming"])
@pytest.mark.parametrize("code", ["dense", "sparse"])
def test_of_equally_near_words_the_heaviest_class_wins(code, decoding):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 420, 4))
    y = np.repeat(np.arange(6), [20, 40, 60, 80, 100, 120])
    model = OutputCodeClassifier(code=code, decoding=decoding, random_state=0).fit(X, y)
    answers = np.array([2 * member.predict(new) - 1 for member in model]).T  # Full trees are certain.
    wrong = (answers[:, None] * model.code_book_ < 0).sum(axis=2) / np.count_nonzero(model.code_book_, axis=1)
    is_nearest = wrong == wrong.min(axis=1, keepdims=True)
    assert (is_nearest.sum(axis=1) > 1).sum() > 20
    assert_array_equal(model.predict(new), 5 - is_nearest[:, ::-1].argmax(axis=1))


def test_a_member_learns_just_the_classes_of_its_column():
    X, y = clusters(6)
    model = OutputCodeClassifier(LogisticRegression(), code="sparse", random_state=0).fit(X, y)
    for member, sides in zip(model, model.code_book_[model.classes_.searchsorted(y)].T, strict=True):
        assert_allclose(member.coef_, clone(member).fit(X[sides != 0], sides[sides != 0] > 0).coef_)


def test_wrong_members_are_outvoted():
    X, y = clusters(5)
    model = OutputCodeClassifier(LinearSVC(), code="exhaustive", decoding="hamming").fit(X, y)
    for member in model[: (model.code_distance_ - 1) // 2]:
        member.coef_, member.intercept_ = -member.coef_, -member.intercept_
    assert model.score(X, y) == 1


def test_two_classes_give_the_members_own_probabilities():
    X, y = clusters(2, spread=9)
    expected = LogisticRegression().fit(X, y).predict_proba(X)
    assert_allclose(OutputCodeClassifier(LogisticRegression()).fit(X, y).predict_proba(X), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("n_classes", "parameters", "cause"),
    [
        (13, {"code": "exhaustive"}, "at most 12"),
        (3, {"code": "exhaustive", "code_size": 2}, "code_size"),
        (1, {}, "one"),
    ],
)
def test_impossible_codes_are_refused(n_classes, parameters, cause):
    with pytest.raises(ValueError, match=cause):
        OutputCodeClassifier(**parameters).fit(*clusters(n_classes))
