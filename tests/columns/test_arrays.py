"""Dense and sparse arrays: what is shared, what is refused."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from ensemblage.columns import count_rows, learn_schema

nan = np.nan
DENSE = np.array([[0, 1.0, 0], [2, 0, nan], [0, 0, 3], [4, 0, 0]])


class ArrayLike:
    def __array__(self, dtype=None, copy=None):
        return DENSE


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "wrap", [np.asarray, np.transpose, lambda X: X[::-1, ::2], lambda X: pd.DataFrame(X, copy=False)]
)
def test_floats_are_neither_copied_nor_shadowed_by_temporaries(dtype, wrap):
    X = np.ones((4000, 1000), dtype)
    X[0] = X[:, 0] = nan
    X.flags.writeable = False
    table = wrap(X)
    tracemalloc.start()
    schema, matrix = learn_schema(table)
    converted = schema.convert(table, "Model")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert schema.kinds[:2] == ("empty", "number")
    assert np.may_share_memory(matrix, X) and np.may_share_memory(converted, X)
    assert peak < X.nbytes / 16


@pytest.mark.parametrize(
    ("given", "expected"),
    [("?", "f4"), ("i2", "f4"), ("f2", "f4"), (">f4", "f4"), ("i4", "f8"), ("u8", "f8"), (">f8", "f8")],
)
def test_float32_only_where_it_is_exact(given, expected):
    assert_array_equal(learn_schema(np.eye(2, dtype=given))[1], np.eye(2, dtype=expected), strict=True)


def test_unaligned_memory_is_copied():
    assert learn_schema(np.zeros(33, np.uint8)[1:].view(np.float64).reshape(2, 2))[1].flags.aligned


@pytest.mark.parametrize("table", [DENSE.tolist(), list(DENSE), ArrayLike(), DENSE.view(np.matrix)])
def test_array_likes(table):
    assert count_rows(table) == 4
    matrix = learn_schema(table)[1]
    assert type(matrix) is np.ndarray
    assert_array_equal(matrix, DENSE)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csr_matrix])
def test_sparse_formats(layout, container):
    X = container(DENSE.astype(np.float32)).asformat(layout)
    matrix = learn_schema(X, rows=np.array([1, 3]))[1]
    assert type(matrix) is sparse.csr_array and matrix.dtype == np.float64 and matrix.has_canonical_format
    assert_array_equal(matrix.toarray(), DENSE[[1, 3]])


def test_sparse_input_is_made_canonical_on_a_copy():
    X = sparse.csr_array(([1.0, 2.0, 4.0], np.array([2, 0, 2], np.int64), [0, 3]), shape=(1, 3))
    matrix = learn_schema(X)[1]
    assert (matrix.indices.tolist(), matrix.data.tolist()) == ([0, 2], [2, 5])
    assert (X.indices.tolist(), X.data.tolist()) == ([2, 0, 2], [1, 2, 4])


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize(
    ("field", "place", "value"),
    [("indices", 0, 99), ("indices", 0, -1), ("indptr", 1, 99), ("indptr", -1, 0), ("indptr", -1, 99)],
)
def test_malformed_sparse_input_is_refused(layout, field, place, value):
    X = sparse.csr_array(DENSE).asformat(layout)
    getattr(X, field)[place] = value
    with pytest.raises(ValueError, match="malformed"):
        learn_schema(X)


def test_sparse_input_follows_the_schemas_kinds():
    schema, _ = learn_schema([["2", 1, None], ["0", 1, None]])
    matrix = schema.convert(sparse.csr_array(DENSE), "Model")
    assert_array_equal(matrix.toarray(), [[1, 1, nan], [0, 0, nan], [1, 0, nan], [nan, 0, nan]])
    assert learn_schema(sparse.csr_array([[nan, nan], [nan, 0]]))[0].kinds == ("empty", "number")


def test_a_sparse_pandas_frame_stays_sparse():
    table = pd.get_dummies(pd.Series(["a", "b", "a"]), sparse=True)
    schema, _ = learn_schema(table)
    matrix = schema.convert(table[["b", "a"]], "Model")
    assert matrix.has_canonical_format
    assert_array_equal(matrix.toarray(), [[1, 0], [0, 1], [1, 0]])


def test_a_million_columns_need_a_tiny_schema():
    schema, _ = learn_schema(sparse.eye_array(3, 10**6))
    assert schema.to_plain() == {"n_columns": 10**6, "names": None, "special": []}


@pytest.mark.parametrize("wrap", [np.asarray, np.asfortranarray, sparse.csr_array, pd.DataFrame])
def test_infinity_is_found_anywhere(wrap):
    X = np.ones((30_000, 5))
    X[-1, 3] = np.inf
    with pytest.raises(ValueError, match="column 3 holds inf"):
        learn_schema(wrap(X))


@pytest.mark.parametrize(
    ("table", "error", "message"),
    [
        (np.ones(3), ValueError, "Reshape your data"),
        ([1, 2], ValueError, "Reshape your data"),
        (pl.Series([1]), ValueError, "Reshape your data"),
        (np.ones((1, 1, 1)), ValueError, "3D"),
        (np.ones((0, 3)), ValueError, r"0 sample\(s\)"),
        (np.ones((12, 0)), ValueError, r"0 feature\(s\) \(shape=\(12, 0\)\) while a minimum of 1 is"),
        (np.array([[1j]]), ValueError, "Complex data not supported"),
        (sparse.csr_array([[1j]]), ValueError, "Complex data not supported"),
        ([[1, 2], [3]], ValueError, "Row 1"),
        ([[1, 2], [3, [4]]], ValueError, "column 1"),
        (None, TypeError, "got NoneType"),
        ("table.csv", TypeError, "got str"),
        (pl.LazyFrame({"a": [1]}), TypeError, "collect"),
    ],
)
def test_what_is_not_a_table(table, error, message):
    with pytest.raises(error, match=message):
        learn_schema(table)


def test_no_frame_library_is_needed():
    script = (
        "import sys; sys.modules.update(pandas=None, polars=None, pyarrow=None);"
        "from ensemblage.columns import *; learn_schema([['a', 1]]); read_labels(['a'])"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
