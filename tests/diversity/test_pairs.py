import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from ensemblage.diversity import all_pairwise, pairwise

WORKED = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [40, 10, 20, 30], axis=1)
VALUES = {"disagreement": 0.3, "correlation": 0.408248, "q": 0.714286, "kappa": 0.4}


def naive(first, second):
    a, b, c, d = (np.float64(np.sum(one & two)) for one in (first, ~first) for two in (second, ~second))
    m = a + b + c + d
    chance = ((a + b) * (a + c) + (c + d) * (b + d)) / m**2
    with np.errstate(invalid="ignore"):
        return {
            "disagreement": (b + c) / m,
            "correlation": (a * d - b * c) / np.sqrt((a + b) * (a + c) * (c + d) * (b + d)),
            "q": (a * d - b * c) / (a * d + b * c),
            "kappa": ((a + d) / m - chance) / (1 - chance),
            "double_fault": d / m,
        }


@pytest.mark.parametrize(
    "names",
    [
        np.array([0, 1]),
        np.array([True, False]),
        np.array(["yes", "no"]),
        np.array(["yes", 3], object),
        np.array([0.5, -1.5]),
        np.array([2**62, 2**62 + 1]),
        np.array(["2020-01-01", "2021-01-01"], "M8[D]"),
    ],
)
def test_worked_values_for_any_type_of_label(names):
    for measure, value in VALUES.items():
        assert pairwise(names[WORKED], measure)[0, 1] == pytest.approx(value, abs=1e-6)
    assert pairwise(names[WORKED], "double_fault", names[np.ones(100, int)]).tolist() == [[0.5, 0.3], [0.3, 0.4]]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 5), st.integers(1, 200), st.integers(1, 4), st.integers(0, 1000))
def test_right_and_wrong_against_the_formulas(n_members, n_rows, n_classes, seed):
    y, *labels = np.random.default_rng(seed).integers(n_classes, size=(n_members + 1, n_rows))
    for name, matrix in all_pairwise(labels, y).items():
        expected = [[naive(first == y, second == y)[name] for second in labels] for first in labels]
        np.testing.assert_allclose(matrix, expected, atol=1e-12)
        np.testing.assert_array_equal(matrix, pairwise(labels, name, y))


@pytest.mark.parametrize("n_classes", [3, 100, 256, 257, 700])
def test_many_classes_by_label(n_classes):
    rng = np.random.default_rng(0)
    labels = np.where(rng.random((3, 3001)) < 0.5, rng.integers(n_classes, size=(3, 3001)), np.arange(3001) % n_classes)
    labels[0] %= 2
    found = all_pairwise(labels.astype(str))
    assert list(found) == ["disagreement", "kappa"]
    np.testing.assert_array_equal(found["disagreement"], (labels[:, None] != labels).mean(axis=2))
    np.testing.assert_allclose(found["kappa"], [[cohen_kappa_score(a, b) for a in labels] for b in labels], atol=1e-12)


def test_many_blocks_are_exact_and_small():
    labels = np.random.default_rng(0).integers(3, size=(60, 100_003), dtype=np.int8)
    tracemalloc.start()
    found = pairwise(labels, "disagreement")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * labels.size
    np.testing.assert_array_equal(found, [(labels != own).mean(axis=1) for own in labels])


@pytest.mark.filterwarnings("error")
def test_a_perfect_member_has_no_q():
    y = np.array([0, 1, 2, 1])
    assert np.isnan(pairwise([y, [0, 1, 1, 0]], "q", y)[0, 1])


def test_series_are_read_by_position():
    rng = np.random.default_rng(0)
    y, *labels = rng.choice(["a", "b", "c"], (4, 50))
    given = [pd.Series(labels[0], rng.permutation(50), "category"), pl.Series(labels[1]), list(labels[2])]
    np.testing.assert_array_equal(pairwise(given, "q", pd.Series(y, rng.permutation(50))), pairwise(labels, "q", y))


@pytest.mark.parametrize(
    ("labels", "measure", "y", "message"),
    [
        (WORKED, "Q", None, "measure must be one of"),
        (WORKED, "double_fault", None, "needs y"),
        ([[0, 1, 2]], "q", None, "needs y for 3 classes"),
        (WORKED, "q", [1, 0], "for 100 rows"),
        (WORKED, "q", ["1"] * 100, "y holds labels like '1'"),
        ([["0", "1"], [0, 1]], "q", None, r"labels\[1\] holds labels like 0"),
        (WORKED[0], "q", None, "n_members, n_rows"),
        (np.ones((2, 3, 2)), "q", None, "argmax"),
        ([[0, 1], [0]], "q", None, r"lengths \[1, 2\]"),
        ([], "q", None, "one label for each row"),
        ([["a", "b"], ["a", None]], "q", None, r"labels\[1\] contains a missing value"),
        (np.linspace(0, 1, 100).reshape(2, 50), "kappa", None, "continuous"),
    ],
)
def test_bad_input_is_named(labels, measure, y, message):
    with pytest.raises(ValueError, match=message):
        pairwise(labels, measure, y)
