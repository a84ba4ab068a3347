import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import brier_score_loss

from ensemblage.diversity import error_ambiguity, residual_correlation


def test_worked_value():
    split = error_ambiguity([[1], [2], [6]], [4])
    assert (split.error, split.member_error, split.ambiguity) == pytest.approx((1, 17 / 3, 14 / 3))
    assert split.member_errors == pytest.approx([9, 4, 4])
    assert split.member_ambiguities == pytest.approx([4, 1, 9])
    assert repr(split) == "ErrorAmbiguity(error 1 = member_error 5.66667 - ambiguity 4.66667; 3 members, 1 rows)"


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(1, 6), st.integers(1, 30), st.sampled_from([0, 2.0**45]), st.integers(0, 1000))
def test_weighted_terms_match_their_definitions_under_any_shift(n_members, n_rows, shift, seed):
    rng = np.random.default_rng(seed)
    predictions, y = rng.integers(99, size=(n_members, n_rows)) / 8, rng.integers(99, size=n_rows) / 8
    weights, rows = rng.random(n_members), rng.random(n_rows)
    split = error_ambiguity(predictions + shift, y + shift, weights, sample_weight=rows)
    average = np.average(predictions, 0, weights)
    np.testing.assert_allclose(split.row_errors, (average - y) ** 2, atol=1e-11)
    np.testing.assert_allclose(split.row_errors, split.row_member_errors - split.row_ambiguities, atol=1e-11)
    np.testing.assert_allclose(split.member_errors, np.average((predictions - y) ** 2, 1, rows))
    np.testing.assert_allclose(split.member_ambiguities, np.average((predictions - average) ** 2, 1, rows), atol=1e-11)
    assert split.error == pytest.approx(split.member_error - split.ambiguity, abs=1e-11)


def test_probabilities_split_the_brier_score():
    rng = np.random.default_rng(0)
    shares, y = rng.dirichlet(np.ones(3), (4, 60)), rng.choice(["a", "b", "c"], 60)
    split = error_ambiguity(shares, y)
    assert split.error == pytest.approx(brier_score_loss(y, shares.mean(axis=0)))
    assert split.error == pytest.approx(split.member_error - split.ambiguity)
    assert error_ambiguity(shares[:, :, ::-1], y, classes=["c", "b", "a"]).error == pytest.approx(split.error)


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_residual_correlation_is_pearsons_in_any_unit(unit):
    y, *predictions = np.random.default_rng(0).normal(size=(5, 80))
    found = residual_correlation(np.array(predictions) * unit, y * unit)
    np.testing.assert_allclose(found, np.corrcoef(predictions - y))
    assert (found.diagonal() == 1).all()


@pytest.mark.filterwarnings("error")
def test_a_constant_residual_has_no_correlation():
    found = residual_correlation([[0.1] * 3, [1, 2, 4]], [0, 0, 0])
    np.testing.assert_array_equal(found, [[np.nan, np.nan], [np.nan, 1]])


def test_residuals_of_two_classes_are_those_of_one():
    rng = np.random.default_rng(0)
    shares, y = rng.dirichlet(np.ones(2), (3, 40)), rng.integers(2, size=40)
    np.testing.assert_allclose(residual_correlation(shares, y), np.corrcoef(shares[:, :, 1] - y))
