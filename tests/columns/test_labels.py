"""Targets and groups."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from ensemblage.columns import factorize, read_labels


@pytest.mark.parametrize(
    ("y", "expected", "kind"),
    [
        (["b", "a"], ["b", "a"], "U"),
        (pd.Series(["b", "a"], index=[1, 0]), ["b", "a"], "O"),
        (pl.Series(["b", "a"], dtype=pl.Categorical), ["b", "a"], None),
        (pa.array(["b", "a"]).dictionary_encode(), ["b", "a"], "O"),
        (pd.Series([2, 1], dtype="Int64"), [2, 1], "i"),
        (pd.Series([2, 1], dtype="category"), [2, 1], "i"),
        (np.array([2, 1], object), [2, 1], "i"),
        (pd.Series([True, False], dtype="boolean"), [True, False], "b"),
        (pa.chunked_array([[True], [False]]), [True, False], "b"),
        ([Decimal("0.5"), 1], [0.5, 1], "f"),
        (pd.DataFrame({"a": [1], "b": [2]}, dtype="Int64"), [[1, 2]], "i"),
        (pl.DataFrame({"a": [1], "b": [2.5]}), [[1, 2.5]], "f"),
        (pa.table({"a": [1], "b": [2]}), [[1, 2]], "i"),
    ],
)
def test_labels_get_their_natural_dtype(y, expected, kind):
    labels = read_labels(y)
    assert labels.tolist() == expected
    assert kind in (None, labels.dtype.kind)


@pytest.mark.parametrize(
    "y",
    [
        [1, np.nan],
        [1, None],
        ["a", np.nan],
        [[1, 2], [3, np.nan]],
        np.ma.array([1, 2], mask=[0, 1]),
        np.array(["2020", "NaT"], "M8[Y]"),
        pd.Series([True, None], dtype="boolean"),
        pd.Series(["a", None], dtype="string"),
        pd.Series([1, None], dtype="category"),
        pl.Series(["a", None]),
        pl.Series([1, None]),
        pa.array(["a", None]).dictionary_encode(),
        pa.chunked_array([pa.array([1, None]).dictionary_encode()]),
        pa.table({"y": pa.array(["a", None]).dictionary_encode()}),
    ],
)
def test_a_missing_label_is_reported_by_row(y):
    with pytest.raises(ValueError, match=r"groups contains a missing value.*row 1"):
        read_labels(y, name="groups")


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y to be passed, but the target y is None"),
        (sparse.eye_array(2), "sparse"),
        ([1, np.inf], "infinity, first in row 1"),
        ([1j], "Complex data not supported"),
        ([[1], [2, 3]], "nested"),
        ("price", "y should be a 1d array"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        read_labels(y)


@settings(derandomize=True, max_examples=60, database=None)
@given(
    st.lists(st.integers(-3, 3) | st.sampled_from([-128, 127])),
    st.sampled_from(["i1", "i8", "f4", "U4", "O", "?", "M8[ns]"]),
)
def test_factorize_numbers_by_first_appearance(items, dtype):
    values = np.array(items, np.int64).astype(dtype)
    codes, uniques = factorize(values)
    assert uniques.tolist() == list(dict.fromkeys(values.tolist()))
    assert_array_equal(uniques[codes], values, strict=True)
