"""Columns that are not simply learned from: kept ones, groups, ids, and numbers that would pass for text."""

import json
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ensemblage.storage import load_with_notes

ORDERS = "id,size,y\n" + "".join(f"{row:03},{row % 7},{'ab'[row % 7 > 3]}\n" for row in range(30))
COMMANDS = ["predict orders.ens", "anomalies --trees 5"]


@pytest.fixture
def fitted(run):
    return run("fit orders.csv --target y --model tree", orders=ORDERS)


@pytest.mark.usefixtures("fitted")
@pytest.mark.parametrize("command", COMMANDS)
def test_kept_cells_are_as_spelled_but_never_formulas(run, command):
    cells = ["007", " 1.50 ", "NA", "", "-3", "a;=b", "=1+1", " @x", "\uff1d1"]
    new = "size,=id\n" + "".join(f"{size},{cell}\n" for size, cell in enumerate(cells))
    outcome = run(f"{command} new.csv --keep =ID --keep =id", new=new)
    assert outcome.out.startswith("'=id,") and '"a;=b"' in outcome.out
    assert [row["'=id"] for row in outcome.rows] == [*cells[:6], "'=1+1", "' @x", "'\uff1d1"]
    run(f"{command} new.csv --keep =id --out out.parquet")
    assert pq.read_table("out.parquet")["=id"].to_pylist() == [cell or None for cell in cells]


@pytest.mark.usefixtures("fitted")
@pytest.mark.parametrize("kind", [pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())])
def test_text_of_any_parquet_type_is_guarded(run, kind):
    pq.write_table(pa.table({"size": [1], "id": pa.array(["=1+1"], kind)}), "new.parquet")
    assert run("predict orders.ens new.parquet --keep id").rows[0]["id"] == "'=1+1"


@pytest.mark.usefixtures("fitted")
def test_kept_names_give_way_to_the_results(run):
    outcome = run(
        "predict orders.ens n.csv --keep Prediction --keep input_prediction",
        n="size,Prediction,input_prediction\n1,p,q\n",
    )
    assert list(outcome.rows[0].items())[:3] == [
        ("input_input_Prediction", "p"),
        ("input_prediction", "q"),
        ("prediction", "a"),
    ]
    assert "'input_input_Prediction'" in outcome.err


def test_an_id_is_set_aside_unless_it_is_named(run, fitted):
    assert "set aside (--text keeps it): 'id'" in fitted.out
    assert run("predict orders.ens new.csv", new="size\n6\n").predictions == ["b"]
    assert "set aside (--text keeps it): 'id'" in run("anomalies orders.csv --trees 5").err
    assert "text: 'id'" in run("fit orders.csv --target y --model tree --text id").out
    assert "--text keeps" in run("fit orders.csv --target y --drop size", 1).err


@pytest.mark.parametrize(
    "cells",
    [
        [f"a{n}" for n in range(19)],
        [f"a{n // 2}" for n in range(60)],
        [f"a{n}" * (n < 25) for n in range(99)],
        range(40),
    ],
    ids=["tiny", "recurring", "mostly empty", "numbers"],
)
def test_what_is_not_an_id(run, cells):
    rows = "".join(f"{cell},{'ab'[row % 2]}\n" for row, cell in enumerate(cells))
    assert "1 column to learn from" in run("fit t.csv --target y --model tree", t="x,y\n" + rows).out


@pytest.mark.parametrize(
    ("cells", "cited"),
    [
        (["1", "2", "3", "many"], "line 5: 'many'"),
        (["1", "2", "3+", "3+"], "line 4: '3+'"),
        (["150", "007"], "line 3: '007'"),
        (["5 kg", "6 g", "7 g", "8 kg"], "line 2: '5 kg'"),
        (["north", "south", "2"], None),
        (["10-19", "20-29"], None),
    ],
)
def test_numbers_are_never_silently_categories(run, cells, cited):
    text = "x,y\n" + "".join(f"{cell},{'ab'[row % 2]}\n" for row, cell in enumerate(cells * 3))
    remarks = run("fit t.csv --target y --model tree", t=text).err
    assert (cited in remarks and "--text" in remarks) if cited else not remarks
    assert not run("fit t.csv --target y --model tree --text x").err


def test_nor_are_those_that_parquet_stores_as_text(run):
    pq.write_table(pa.table({"x": ["1.5", "2"], "y": ["a", "b"]}), "t.parquet")
    assert "stores column 'x' as a column of text" in run("fit t.parquet --target y --model tree").err


def test_groups_keep_the_score_honest(run):
    rng = np.random.default_rng(0)
    subjects = zip(rng.normal(size=(80, 2)), rng.choice(["a", "b"], 80), strict=True)
    rows = "".join(f"{n},{x + k / 1e4:.5f},{z:.5f},{y}\n" for n, ((x, z), y) in enumerate(subjects) for k in range(5))
    leaky = run("fit t.csv --target y --drop who --trees 30 --json", t="who,x,z,y\n" + rows + ",0,0,\n")
    honest = run("fit t.csv --target y --group WHO --trees 30")
    assert json.loads(leaky.out)["score"]["value"] > 0.95
    assert float(re.search(r"accuracy (\S+)", honest.out)[1]) < 0.65 and "Groups   80," in honest.out
    model, notes = load_with_notes("t.ens")
    assert list(model.feature_names_in_) == ["x", "z"]
    assert (notes["target"], notes["readings"]) == ("y", {"who": "groups", "x": "number", "z": "number", "y": "target"})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(
            (f"--group id --model {name}", "Use --model auto or --model forest")
            for name in ("boosting", "extra-trees", "adaboost", "tree")
        ),
        ("--group y", "is the target"),
        ("--group gap", "line 3: column 'gap' has no value"),
        ("--group same", "only one value"),
    ],
)
def test_groups_act_or_are_refused(run, options, cause):
    assert cause in run(f"fit t.csv --target y {options}", 1, t="id,gap,same,y\n1,a,s,a\n2,,s,b\n").err
    assert not Path("t.ens").exists()
