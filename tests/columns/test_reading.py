"""Each kind of column gives the right numbers, in every container and whatever its batch's dtypes."""

import datetime as dt
from dataclasses import replace
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ensemblage.columns import learn_schema

nan = np.nan
NOON = dt.datetime(2020, 1, 1, 12, 0, 0, 123000)
PARIS = ZoneInfo("Europe/Paris")


def frame(values, dtype=None):
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


def containers(array):
    table = pa.table({"x": array})
    yield table
    yield table.to_batches()[0]
    yield pa.concat_tables([table.slice(0, 1), table.slice(1)])
    yield pl.from_arrow(table)
    yield table.to_pandas()
    yield table.to_pandas(types_mapper=pd.ArrowDtype)
    yield frame(array.to_pylist(), object)
    yield [[value] for value in array.to_pylist()]


COLUMNS = [
    (pa.array([1.5, None, -2]), "number", [1.5, nan, -2]),
    (pa.array([1.5, None, -2], pa.float16()), "number", [1.5, nan, -2]),
    (pa.array([2**24 + 1, None, 0], pa.int32()), "number", [2**24 + 1, nan, 0]),
    (pa.array([2**63, 1, 0], pa.uint64()), "number", [2.0**63, 1, 0]),
    (pa.array([True, None, False]), "number", [1, nan, 0]),
    (pa.array([Decimal("0.07"), None, Decimal("1234567.89")]), "number", [0.07, nan, 1234567.89]),
    *[
        (pa.array(["z", None, "a", "a", ""], kind), "category", [1, nan, 0, 0, 2])
        for kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary())
    ],
    (pa.array(["z", None, "a", "a"]).dictionary_encode(), "category", [1, nan, 0, 0]),
    (pa.array([dt.date(1969, 12, 31), None]), "date", [-86400, nan]),
    *[
        (pa.array([NOON, None], pa.timestamp(unit, zone)), "date", [1577880000.123, nan])
        for unit, zone in [("ms", None), ("us", "Asia/Tokyo"), ("ns", "UTC")]
    ],
    (pa.array([dt.timedelta(days=-1, milliseconds=500), None]), "duration", [-86399.5, nan]),
    (pa.array([dt.time(1, 0, 1, 500000), None]), "time", [3601.5, nan]),
    (pa.array([None, None]), "empty", [nan, nan]),
    (pa.array([None, None], pa.string()), "empty", [nan, nan]),
    (pa.array([None, None], pa.timestamp("s")), "empty", [nan, nan]),
]


@pytest.mark.parametrize(("array", "kind", "expected"), COLUMNS, ids=[str(case[0].type) for case in COLUMNS])
@pytest.mark.parametrize("repeats", [1, 1100])  # short and long columns take different routes
def test_every_container_gives_the_same_numbers(array, kind, expected, repeats):
    for table in containers(pa.concat_arrays([array] * repeats)):
        schema, matrix = learn_schema(table)
        assert schema.kinds == (kind,)
        assert_array_equal(matrix[:, 0], expected * repeats)
        assert_array_equal(schema.convert(table, "Model"), matrix)
    assert_array_equal([schema.convert_record([value])[0, 0] for value in array.to_pylist()], expected)


@pytest.mark.parametrize(
    ("table", "kind", "expected"),
    [
        (frame([3, None], "Int8"), "number", [3, nan]),
        (frame([True, None], "boolean"), "number", [1, nan]),
        (frame([pd.NA, 2, pd.NaT, Decimal("NaN")], object), "number", [nan, 2, nan, nan]),
        (frame([1, nan], "Sparse[float]"), "number", [1, nan]),
        (frame(pd.arrays.SparseArray([1, 2], fill_value=pd.NA, dtype=object)), "number", [1, 2]),
        (frame(["b", None, "a", "a"], "string[python]"), "category", [1, nan, 0, 0]),
        (frame([30, 10, 10, None], "category"), "category", [1, 0, 0, nan]),
        (frame(pd.cut([9, 1, 2], [0, 5, 10])), "category", [1, 0, 0]),
        (frame([7, "a", "a", "7", 7.0], object), "category", [0, 1, 1, 0, 0]),
        (frame(["1970-02", None], "period[M]"), "date", [31 * 86400, nan]),
        (frame([dt.datetime(1970, 1, 1, 1, tzinfo=PARIS), dt.date(1970, 1, 2)]), "date", [0, 86400]),
        (pl.DataFrame({"x": pl.Series(["b", "a"], dtype=pl.Enum(["c", "a", "b"]))}), "category", [0, 1]),
        (pl.DataFrame({"x": pl.Series([2**70, None], dtype=pl.Int128)}), "number", [2.0**70, nan]),
        (np.array([["b"], ["a"], ["a"]]), "category", [1, 0, 0]),
        (np.array([["b"], [None]], np.dtypes.StringDType(na_object=None)), "category", [0, nan]),
        (np.array([["1971"], ["NaT"]], "M8[Y]"), "date", [365 * 86400, nan]),
        (np.array([[150]], "m8[10ms]"), "duration", [1.5]),
        (np.ma.array([[1], [2]], mask=[[0], [1]]), "number", [1, nan]),
        (np.ma.array([["a"], ["b"]], mask=[[1], [0]]), "category", [nan, 0]),
        (np.ma.array(np.array([[1], [2]], "M8[s]"), mask=[[0], [1]]), "date", [1, nan]),
    ],
)
def test_types_of_one_library(table, kind, expected):
    schema, matrix = learn_schema(table)
    assert schema.kinds == (kind,)
    assert_array_equal(matrix[:, 0], expected)


def test_the_repeated_hour_of_a_clock_change_is_told_apart():
    twice = [[dt.datetime(2020, 10, 25, 2, 30, tzinfo=PARIS, fold=fold)] for fold in (0, 1)]
    assert np.diff(learn_schema(twice)[1][:, 0]) == 3600


@pytest.mark.parametrize(
    ("fitted", "batch", "expected"),
    [
        (frame(["a", "b"]), frame([nan]), [nan]),
        (frame(["a", "b"]), frame(["new", "b"], "category"), [nan, 1]),
        (frame([5, 7], "category"), frame([7.0, nan, 7.5]), [1, nan, nan]),
        (frame([5, 7], "category"), frame(["7", "7.0", "x"]), [1, 1, nan]),
        (frame([2**60, 2**60 + 1], "category"), frame([2**60 + 1, None], "Int64"), [1, nan]),
        (frame([str(2**60), str(2**60 + 1)]), pl.DataFrame({"x": [2**60 + 1, None]}), [1, nan]),
        (frame(["x", "02134", "7", "007"]), frame([2134, 7, 8]), [1, 2, nan]),
        (frame(["x", "02134"]), frame(["2134"]), [nan]),
        (frame(["True", "False", "?"]), frame([False, True]), [1, 0]),
        (frame(["never", "2020-01-01"]), frame(["2020-01-01", None], "M8[ns]"), [1, nan]),
        (frame([1.0, 2.0]), frame([3, None, "4.5", ""], object), [3, nan, 4.5, nan]),
        (frame([1.0, 2.0]), frame([30, 10], pd.CategoricalDtype([10, "unused", 30])), [30, 10]),
        (frame([1.0, 2.0]), frame([pd.NaT]), [nan]),
        (frame([NOON]), frame([nan]), [nan]),
        (frame([NOON]), frame(["1970-01-02", "1970-01-01T01:00:00+01:00"]), [86400, 0]),
        (frame([nan, nan]), frame(["text", [1]]), [nan, nan]),
        (frame([nan, nan]), frame([1.0, np.inf]), [nan, nan]),
    ],
)
def test_a_batch_may_arrive_in_other_dtypes(fitted, batch, expected):
    schema, _ = learn_schema(fitted)
    assert_array_equal(schema.convert(batch, "Model")[:, 0], expected)
    assert_array_equal([schema.convert_record({"x": value})[0, 0] for value in batch["x"]], expected)


@pytest.mark.parametrize(
    ("fitted", "value", "message"),
    [
        ([1.0], "tall", "'tall', which is not a number"),
        ([1.0], "1_0", "'1_0', which is not a number"),
        ([1.0], NOON, "not a number"),
        ([1.0], -np.inf, "-inf, which is infinity"),
        ([1.0], "inf", "infinity"),
        ([1.0], 1j, "Complex data not supported"),
        ([NOON], 5, "5, which is not a date"),
        (["a"], [1, 2], r"\[1, 2\], which is not a single"),
        (["a"], {"k": 1}, "not a single"),
        (["01", "001"], 1, "any of the levels"),
    ],
)
def test_a_bad_value_is_named_with_its_column(fitted, value, message):
    schema, _ = learn_schema(frame(fitted))
    with pytest.raises(ValueError, match=f"column 'x' holds .*{message}"):
        schema.convert(frame([value]), "Model")
    with pytest.raises(ValueError, match=f"column 'x' holds .*{message}"):
        schema.convert_record({"x": value})


@pytest.mark.parametrize(
    "table",
    [
        frame([1, 10**400], object),
        frame([1, NOON]),
        frame(["a", (1, 2)]),
        frame([1.0, np.inf], "category"),
        frame([object()]),
        pl.DataFrame({"x": [[1], [2]]}),
        pa.table({"x": [{"k": 1}]}),
    ],
)
def test_an_unreadable_column_is_refused_at_fit(table):
    with pytest.raises(ValueError, match="column 'x' holds"):
        learn_schema(table)


CELLS = st.tuples(
    st.none() | st.floats(allow_infinity=False),
    st.none() | st.sampled_from(["a", "b", "1", "", "é"]),
    st.none() | st.booleans(),
    st.none() | st.datetimes(dt.datetime(1700, 1, 1), dt.datetime(2200, 1, 1)),
)


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(st.lists(CELLS, min_size=1, max_size=6))
def test_a_row_reads_the_same_alone_as_in_any_batch(rows):
    records = [dict(zip("wxyz", row, strict=True)) for row in rows]
    schema, matrix = learn_schema(pd.DataFrame(records))
    for build in (pl.DataFrame, pa.Table.from_pylist):
        other_schema, other_matrix = learn_schema(build(records))
        assert other_schema == schema
        assert_array_equal(other_matrix, matrix)
    for record, expected in zip(records, matrix, strict=True):
        assert_array_equal(schema.convert_record(record)[0], expected)
        assert_array_equal(schema.convert(pd.DataFrame([record]), "Model")[0], expected)


def test_arrow_chunks_may_have_different_dictionaries():
    chunks = [pa.array(values * 20).dictionary_encode() for values in (["a", None], ["b", "b", "a"], ["b"])]
    schema, matrix = learn_schema(pa.table({"x": pa.chunked_array(chunks)}))
    assert schema.levels == {0: ("b", "a")}
    assert_array_equal(matrix[:, 0], [1, nan] * 20 + [0, 0, 1] * 20 + [0] * 20)


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()])
@pytest.mark.parametrize("n_rows", [9, 60, 3003])
def test_later_text_is_matched_with_the_levels_in_any_slice_and_container(kind, n_rows):
    schema, _ = learn_schema([[level] for level in ["", "é", "a name of more than twenty-four bytes", 7, "\ud800"]])
    cells = [
        "7",
        None,
        "",
        "new",
        "é",
        "a name of more than twenty-four bytes",
        "a name of more THAN twenty-four bytes",
    ]
    array = pa.array(cells * 430, kind).slice(3, n_rows)
    expected = ([3, nan, 0, nan, 1, 2, nan] * 430)[3 : 3 + n_rows]
    for table in [*containers(array), pl.from_arrow(pa.table({"x": array})).cast(pl.Categorical)]:
        own = schema if isinstance(table, list) else replace(schema, names=("x",))
        assert_array_equal(own.convert(table, "Model")[:, 0], expected)
