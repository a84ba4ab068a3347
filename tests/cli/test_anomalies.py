from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ensemblage import IsolationForest, RandomTreesEmbedding, save


@pytest.fixture
def orders():
    rng = np.random.default_rng(0)
    orders = pd.DataFrame({"price": rng.normal(50, 5, 200).round(2), "shop": rng.choice(["north", "south"], 200)})
    orders.loc[[6, 7, 8]] = [[950.25, "north"], [50.0, "nrth"], [np.nan, "south"]]
    return orders


def test_each_row_gets_a_score_a_flag_and_its_columns(run, orders):
    outcome = run("anomalies orders.csv", orders=orders.to_csv(index=False))
    model = IsolationForest(random_state=0).fit(orders)
    assert list(outcome.rows[0]) == ["score", "is_anomaly", "column_1", "column_2", "column_3"]
    assert [float(row["score"]) for row in outcome.rows] == model.anomaly_score(orders).tolist()
    assert [row["is_anomaly"] == "1" for row in outcome.rows] == (model.predict(orders) < 0).tolist()
    assert [(row["is_anomaly"], row["column_1"], row["column_3"]) for row in outcome.rows[6:9]] == [
        ("1", name, "") for name in ("price", "shop", "price")
    ]
    shown = {line.split()[0]: line for line in outcome.err.splitlines()[-10:-7]}
    for row, cell in {"7": "'price' = 950.25", "8": "'shop' = 'nrth'", "9": "'price' is missing"}.items():
        assert cell in shown[row]


def test_with_a_file_the_account_goes_to_standard_output(run, orders):
    outcome = run("anomalies orders.csv --out scores.parquet --share 0.1 --top 0", orders=orders.to_csv(index=False))
    assert "20 rows (10.0%)" in outcome.out and "Leading" not in outcome.out and not outcome.err
    assert pd.read_parquet("scores.parquet")["is_anomaly"].sum() == 20


def test_awkward_files_give_the_same_scores(run, orders):
    plain = run("anomalies orders.csv", orders=orders.to_csv(index=False))
    awkward = "Orders of May;;;\n\n" + orders.assign(note="x", blank=None).to_csv(index=False, sep=";", decimal=",")
    assert run("anomalies awkward.csv --drop NOTE", awkward=awkward).out == plain.out


def test_users_text_stays_text(run):
    outcome = run("anomalies odd.csv", odd="=1+1\n" + "plain\n" * 30 + "\x1b[2J\n")
    assert outcome.rows[-1]["column_1"] == "'=1+1"
    assert "\x1b" not in outcome.err


def test_a_table_without_a_header_gets_a_remark(run):
    assert "add a header" in run("anomalies bare.csv", bare="1.5,2\n3.5,4\n5.5,6\n").err


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--out small.csv", 1, "also an input"),
        ("--out scores.xlsx", 1, ".parquet"),
        ("--drop size --out scores.csv", 1, "no column to learn from"),
        ("--drop sise", 1, "Did you mean 'size'"),
        ("--share 5", 2, "--share"),
        ("--share nan", 2, "--share"),
    ],
)
def test_refusals_write_nothing(run, options, status, cause):
    outcome = run(f"anomalies small.csv {options}", status, small="size\n1\n2\n")
    assert cause in outcome.err and not outcome.out
    assert [path.name for path in Path().iterdir()] == ["small.csv"]


def test_predict_takes_a_saved_isolation_forest_but_no_embedding(run, orders):
    save(IsolationForest(random_state=0).fit(orders), "forest.ens")
    save(RandomTreesEmbedding().fit(orders), "embedding.ens")
    assert run("predict forest.ens orders.csv", orders=orders.to_csv(index=False)).predictions[6] == "-1"
    assert "makes no predictions" in run("predict embedding.ens orders.csv", 1).err
