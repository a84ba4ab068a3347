import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from ensemblage.combine import greedy_weights, optimal_weights

BOTH = pytest.mark.parametrize("learn", [greedy_weights, optimal_weights])
KINDS = [(0, "squared_error"), (0, "absolute_error"), (3, "log_loss"), (3, "squared_error")]


def members(seed, n_classes, n_members=6, n_rows=120):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(n_rows, n_classes or 1))
    outputs = truth + rng.normal(size=(n_members, *truth.shape)) * rng.uniform(0.5, 2, (n_members, 1, 1))
    return (softmax(outputs, axis=2), truth.argmax(axis=1)) if n_classes else (outputs[..., 0], truth[:, 0])


def naive_loss(weights, predictions, y, loss):
    mean = np.tensordot(weights, predictions, 1)
    if loss == "log_loss":
        return -np.log(mean[np.arange(len(y)), y]).mean()
    errors = mean - (y if mean.ndim == 1 else np.eye(mean.shape[1])[y])
    return (errors**2 if loss == "squared_error" else abs(errors)).sum() / len(y)


@given(st.integers(0, 10**6), st.sampled_from(KINDS), st.sampled_from([0, 0.2]))
def test_greedy_selection_is_the_naive_one(seed, kind, shrinkage):
    (predictions, y), counts, rounds = members(seed, kind[0]), np.zeros(6), []
    alone = np.array([naive_loss(one, predictions, y, kind[1]) for one in np.eye(6)])
    for size in range(1, 13):
        losses = [
            naive_loss(own, predictions, y, kind[1]) + shrinkage * own @ (alone.min() * own + 4 * (alone - alone.min()))
            for own in (counts + np.eye(6)) / size
        ]
        counts[np.argmin(losses)] += 1
        rounds.append((round(min(losses), 12), size, counts / size))
    assert_array_equal(greedy_weights(predictions, y, loss=kind[1], rounds=12, shrinkage=shrinkage), min(rounds)[2])


@given(st.integers(0, 10**6), st.sampled_from(KINDS))
def test_no_step_on_the_simplex_improves_optimal_weights(seed, kind):
    predictions, y = members(seed, kind[0])
    weights = optimal_weights(predictions, y, loss=kind[1])
    assert weights.min() >= 0 and weights.sum() == pytest.approx(1)
    rivals = [0.99 * weights + 0.01 * one for one in np.eye(6)] + [greedy_weights(predictions, y, loss=kind[1])]
    slack = 1e-3 if kind[1] == "absolute_error" else 1e-9  # Its kinks can stop a gradient method just short.
    assert naive_loss(weights, predictions, y, kind[1]) <= slack + min(
        naive_loss(rival, predictions, y, kind[1]) for rival in rivals
    )


@BOTH
def test_worked_values(learn):
    assert_allclose(learn([[1, 1], [5, 5], [9, 0]], [2, 2]), [0.75, 0.25, 0], atol=1e-9)
    sure_of = [[[1, 0]] * 4, [[0, 1]] * 4]
    assert_allclose(learn(sure_of, ["no", "no", "yes", "no"]), [0.75, 0.25], atol=1e-6)


@BOTH
def test_a_perfect_member_takes_all(learn):
    predictions, y = members(0, 0)
    assert_allclose(learn([*predictions, y], y), [0] * 6 + [1], atol=1e-7)


@BOTH
@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (0.37, 1e6)])
def test_units_do_not_matter(learn, scale, shift):
    predictions, y = members(1, 0)
    assert_allclose(learn(predictions * scale + shift, y * scale + shift), learn(predictions, y), atol=1e-7)


@BOTH
def test_a_wild_member_changes_nothing(learn):
    predictions, y = members(2, 0)
    assert_allclose(learn([*predictions, predictions[0] ** 2 * 1e12], y)[:6], learn(predictions, y), atol=0.01)


@BOTH
@pytest.mark.parametrize("n_classes", [0, 3])
def test_weights_of_rows_are_repeats(learn, n_classes):
    (predictions, y), repeats = members(3, n_classes), np.arange(120) % 3
    expected = learn(predictions.repeat(repeats, axis=1), y.repeat(repeats))
    assert_allclose(learn(predictions, y, sample_weight=repeats), expected, atol=1e-5)


@BOTH
def test_labels_name_the_columns(learn):
    predictions, y = members(4, 3)
    names, expected = np.array(["z", "x", "y"]), learn(predictions, y)
    assert_array_equal(learn(predictions, names[y], classes=names), expected)
    assert_array_equal(learn(predictions[..., [1, 2, 0]], pd.Series(names[y], index=range(120, 0, -1))), expected)
    with pytest.raises(ValueError, match="classes="):
        learn(predictions, names[y % 2])


def test_limits_on_members_and_costs():
    predictions, y = members(5, 3)
    free = greedy_weights(predictions, y, loss="squared_error")
    assert (
        np.count_nonzero(free)
        > 2
        == np.count_nonzero(greedy_weights(predictions, y, loss="squared_error", max_members=2))
    )
    costs = np.where(free == free.max(), 117, 4)
    assert 0 < costs @ (greedy_weights(predictions, y, costs=costs, budget=10) > 0) <= 10
    with pytest.raises(ValueError, match="cheapest costs 4"):
        greedy_weights(predictions, y, costs=costs, budget=3)


@BOTH
@pytest.mark.parametrize(
    ("predictions", "y", "cause"),
    [
        ([[1, 2], [3]], [1, 2], "same shape"),
        ([["a", "b"]], [1, 2], "must be numbers"),
        ([1, 2], [1, 2], "n_members, n_rows"),
        ([[1, 2], [3, np.nan]], [1, 2], "member 1 for row 1"),
        ([[1, 2]], [1, 2, 3], "for 2 rows"),
        ([[1, 2]], ["a", "b"], "give probabilities"),
    ],
)
def test_bad_input_is_named(learn, predictions, y, cause):
    with pytest.raises(ValueError, match=cause):
        learn(predictions, y)
