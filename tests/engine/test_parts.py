"""The small kernels against NumPy."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata

from ensemblage.engine.codes import MISSING, encode
from ensemblage.engine.native.lanes import chosen_first, load, store
from ensemblage.engine.native.machine import bare
from ensemblage.engine.native.powers import log
from ensemblage.engine.sampling import Sampler
from ensemblage.engine.sorting import DIGITS, sort_by_high_half
from ensemblage.engine.table import order_key, thresholds_of

ANY_NUMBER = st.floats(allow_infinity=False)


@given(arrays(float, st.tuples(st.integers(1, 30), st.just(3)), elements=ANY_NUMBER), st.booleans())
def test_codes_keep_order_and_merge_nothing(X, spaced):
    codes = encode(X, np.zeros(3), spaced=spaced, threads=1).cells[: X.size].reshape(X.shape)
    assert_array_equal(codes == MISSING, np.isnan(X))
    for values, own in zip(X.T, codes.T, strict=True):
        present = ~np.isnan(values)
        assert (own[present] >= 0).all()
        assert_array_equal(
            rankdata(own[present], "dense") if spaced else own[present] + 1, rankdata(values[present], "dense")
        )


@numba.njit(_nrt=False)
def run_order_key(value):
    return order_key(value)


@given(st.floats(allow_nan=False), st.floats(allow_nan=False))
def test_order_keys_order_as_their_values(first, second):
    keys = np.array([run_order_key(first), run_order_key(second)])
    assert (keys.view(np.uint64)[0] < keys.view(np.uint64)[1]) == (first < second)
    assert_array_equal(thresholds_of(keys), [first, second])


@numba.njit(_nrt=False)
def run_sort(keys, spare):
    sort_by_high_half(keys, 0, len(keys), spare)


@given(st.integers(0, 300), st.sampled_from([2, 300, 2**31]))
def test_sort_is_stable(size, limit):
    keys = np.random.default_rng(size).integers(limit, size=size) << 32 | np.arange(size)
    expected = np.sort(keys)
    run_sort(keys, np.empty(size + DIGITS, np.int64))
    assert_array_equal(keys, expected)


@numba.njit(_nrt=False)
def run_log_of_chosen(numbers, at, chosen):
    numbers = bare(numbers)
    store(numbers, at, log(chosen_first(load(numbers, at), chosen)))


def test_lanes_are_reordered_and_their_logarithm_is_accurate():
    rng = np.random.default_rng(0)
    for chosen in range(256):
        numbers = rng.lognormal(0, 3, 8).astype(np.float32)
        expected = np.log(numbers[np.argsort(~chosen >> np.arange(8) & 1, kind="stable")].astype(float))
        run_log_of_chosen(numbers, 0, chosen)
        assert_allclose(numbers, expected, atol=2e-7, rtol=2e-7)


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="needs NUMBA_BOUNDSCHECK=1")
def test_bounds_checks_cover_lanes():
    with pytest.raises(IndexError):
        run_log_of_chosen(np.ones(8, np.float32), 1, 0)


def test_a_bootstrap_misses_a_row_with_chance_one_over_e():
    counts = Sampler(1000, 1000, None, None).counts(np.arange(200))
    assert_array_equal(counts.sum(axis=1), 1000)
    assert (counts == 0).mean() == pytest.approx((1 - 1 / 1000) ** 1000, abs=0.004)
    assert abs(np.corrcoef(counts[:-1].ravel(), counts[1:].ravel())[0, 1]) < 0.01


def test_weights_are_chances():
    weights = np.array([1, 1e-9, 5, 2, 2])
    counts = Sampler(5, 1000, weights, None).counts(np.arange(200))
    assert_allclose(counts.mean(axis=0) / 1000, weights / 10, atol=0.004)


def test_groups_are_drawn_whole_and_their_rows_keep_their_weights():
    sampler = Sampler(4, 3, np.array([1.0, 2, 3, 4]), np.array([0, 1, 0, 2]))
    counts = sampler.counts(np.arange(20))
    assert_array_equal(counts[:, 0], counts[:, 2])
    assert_array_equal(counts[:, 1:].sum(axis=1), 3)
    assert_array_equal(sampler.weigh(np.arange(20)), counts * [1, 2, 3, 4])
