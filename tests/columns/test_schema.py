"""Levels, names, records and the schema as a value."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from ensemblage.columns import Schema, learn_schema

nan = np.nan
PEOPLE = pd.DataFrame({"age": [30, 40, 50, 60], "town": ["Rome", "Oslo", "Lima", "Lima"]})
NUMBERS = [[30, 1], [40, 2], [50, 0], [60, 0]]
LIBRARIES = [pd.DataFrame, pl.DataFrame, pa.table]


def test_attributes():
    schema, matrix = learn_schema(PEOPLE)
    assert_array_equal(matrix, NUMBERS)
    assert (schema.names, schema.kinds) == (("age", "town"), ("number", "category"))
    assert schema.levels == {1: ("Lima", "Rome", "Oslo")}
    assert_array_equal(schema.level_counts, np.array([0, 3], np.int32), strict=True)
    assert_array_equal(schema.feature_names, np.array(["age", "town"], object), strict=True)
    assert schema.label(1) == "column 'town'"
    assert learn_schema(PEOPLE.set_axis(["age", 1], axis=1))[0].feature_names is None


def test_names_and_declared_order_of_levels_play_no_part():
    renamed = pd.Categorical(["a", "z", "m", "m"], ["z", "unused", "a", "m"], ordered=True)
    schema, matrix = learn_schema(PEOPLE.assign(town=renamed))
    assert schema.levels == {1: ("m", "a", "z")}
    assert_array_equal(matrix, NUMBERS)


def test_rows_left_out_influence_nothing():
    table = pd.DataFrame({"a": ["x", "x", "y", "z"], "b": ["?", [], 1, 2], "c": [np.inf, 1, nan, nan]})
    schema, matrix = learn_schema(table, rows=np.array([2, 3]))
    assert schema.kinds == ("category", "number", "empty")
    assert schema.levels == {0: ("y", "z")}
    assert_array_equal(matrix, [[0, 1, nan], [1, 2, nan]])


def test_extending_keeps_level_numbers_and_appends():
    first, _ = learn_schema(PEOPLE.assign(note=nan))
    later = pd.DataFrame({"town": ["Bern", "Oslo", "Kyiv", "Kyiv"], "note": "n", "age": None})
    schema, matrix = learn_schema(later, extending=first)
    assert schema.levels == {1: ("Lima", "Rome", "Oslo", "Kyiv", "Bern"), 2: ("n",)}
    assert schema.kinds == ("number", "category", "category")
    assert_array_equal(matrix, [[nan, 4, 0], [nan, 2, 0], [nan, 3, 0], [nan, 3, 0]])


def test_extending_recognises_levels_in_another_dtype():
    first, _ = learn_schema([["1"], ["2"]])
    schema, matrix = learn_schema(np.array([[2], [3]]), extending=first)
    assert schema.levels == {0: ("1", "2", 3)}
    assert_array_equal(matrix, [[1], [2]])


@pytest.mark.parametrize("build", LIBRARIES)
def test_columns_are_matched_by_name(build):
    schema, _ = learn_schema(PEOPLE)
    shuffled = build({"town": ["Oslo"], "extra": [[1]], "age": [7]})
    assert_array_equal(schema.convert(shuffled, "Model"), [[7, 2]])
    with pytest.raises(ValueError, match=r"lacks columns.*\n- 'age' \(is it 'Ages'\?\)"):
        schema.convert(build({"Ages": [7], "town": ["Oslo"]}), "Model")


@pytest.mark.parametrize("build", LIBRARIES)
def test_a_wide_mixed_frame(build):
    columns = {f"c{index}": [index, 2**40 + index] for index in range(20)} | {"c3": ["u", "v"]}
    expected = np.add.outer([0, 2**40], np.arange(20))
    expected[:, 3] = [0, 1]
    assert_array_equal(learn_schema(build(columns))[1], expected)
    assert_array_equal(learn_schema(build(columns), rows=np.array([1]))[1][0, 4:], expected[1, 4:])


@pytest.mark.parametrize("names", [[0, 1], [True, False], [("a", 1), ("a", 2)], list(pd.date_range("2020", periods=2))])
def test_names_need_not_be_strings(names):
    table = PEOPLE.set_axis(pd.Index(names), axis=1)
    schema, _ = learn_schema(table)
    assert Schema.from_plain(json.loads(json.dumps(schema.to_plain()))) == schema
    assert_array_equal(schema.convert(table.iloc[:, ::-1], "Model"), NUMBERS)
    assert_array_equal(schema.convert_record(table.iloc[0].to_dict()), NUMBERS[:1])
    assert_array_equal(schema.convert_record(table.iloc[0, ::-1]), NUMBERS[:1])


@pytest.mark.parametrize("table", [PEOPLE.set_axis(["a", "a"], axis=1), pa.table([[1], [2]], names=["a", "a"])])
def test_duplicate_names_are_refused(table):
    with pytest.raises(ValueError, match=r"(?s)duplicate column names.*'a'"):
        learn_schema(table)


def test_reading_by_position_warns():
    named, unnamed = learn_schema(PEOPLE)[0], learn_schema(PEOPLE.to_numpy())[0]
    with pytest.warns(UserWarning, match="X does not have valid feature names, but Model was fitted with"):
        assert_array_equal(named.convert(PEOPLE.to_numpy(), "Model"), NUMBERS)
    with pytest.warns(UserWarning, match="X has feature names, but Model was fitted without"):
        assert_array_equal(unnamed.convert(PEOPLE, "Model"), NUMBERS)
    with pytest.raises(ValueError, match="X has 1 features, but Model is expecting 2 features as input"):
        named.convert([[1]], "Model")


@pytest.mark.parametrize(
    "record",
    [
        {"town": "Oslo", "extra": [], "age": " 40 "},
        [40, "Oslo"],
        np.array(["40", "Oslo"]),
        pd.Series({"town": "Oslo", "age": 40}),
        pd.Series([40, "Oslo"]),
    ],
)
def test_records(record):
    row = learn_schema(PEOPLE)[0].convert_record(record)
    assert_array_equal(row, np.array([[40.0, 2.0]]), strict=True)


@pytest.mark.parametrize(
    ("record", "message"),
    [({"age": 1}, "'town'"), ([1], "1 values, but 2"), (np.ones((2, 2)), "1-D"), ("ab", "got str")],
)
def test_bad_records(record, message):
    with pytest.raises(ValueError, match=message):
        learn_schema(PEOPLE)[0].convert_record(record)


def test_a_numeric_record():
    schema, _ = learn_schema(np.eye(2))
    assert_array_equal(schema.convert_record(np.array([1, 2])), np.array([[1.0, 2.0]]), strict=True)
    with pytest.raises(ValueError, match="column 1 holds inf"):
        schema.convert_record(np.array([1, np.inf]))
    with pytest.raises(ValueError, match="without column names"):
        schema.convert_record({"a": 1, "b": 2})


def test_a_schema_survives_pickle_and_json_with_its_level_types():
    schema, _ = learn_schema([["a", None], [2, None], [2.5, None], [True, None]])
    schema.convert_record(["a", 1])
    assert pickle.loads(pickle.dumps(schema)) == schema
    restored = Schema.from_plain(json.loads(json.dumps(schema.to_plain(), allow_nan=False)))
    assert restored == schema
    assert list(map(type, restored.levels[0])) == [str, int, float, bool]


@pytest.mark.parametrize(
    "damage",
    [
        {"n_columns": "2"},
        {"n_columns": 3},
        {"names": ["a", "a"]},
        {"names": ["a", {}]},
        {"surprise": 1},
        {"special": [None]},
        {"special": [{"index": 2, "kind": "date", "levels": []}]},
        {"special": [{"index": 0, "kind": [], "levels": []}]},
        {"special": [{"index": 0, "kind": "date", "levels": ["a"]}]},
        {"special": [{"index": 0, "kind": "category", "levels": ["a", "a"]}]},
        {"special": [{"index": 0, "kind": "category", "levels": [[]]}]},
    ],
)
def test_damaged_content_is_refused(damage):
    with pytest.raises(ValueError, match="Invalid schema"):
        Schema.from_plain(learn_schema(PEOPLE)[0].to_plain() | damage)
