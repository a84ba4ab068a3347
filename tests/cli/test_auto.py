import json
import signal
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensemblage
from ensemblage.auto.field import Field
from ensemblage.cli.options import METRICS
from ensemblage.pool import metrics

FIT = "fit t.csv --target y --time-limit 1"


@pytest.fixture(autouse=True)
def table(in_empty_folder):
    rng = np.random.default_rng(0)
    x, shop, day = rng.normal(size=300), rng.choice(["<b>north", "007", "south"], 300), rng.permutation(300)
    when = (np.datetime64("2024-01-01") + day).astype("datetime64[s]")
    y = np.where(x + (shop == "007") + rng.normal(size=300) / 2 > 0, "yes", "no")
    frame = pd.DataFrame({"x": x, "shop": shop, "when": when, "who": day // 5, "y": y})
    frame.to_csv("t.csv", index=False, date_format="%d/%m/%Y")
    return frame


def test_it_is_the_default_and_gives_a_verdict_and_a_report(run, table):
    outcome = run(f"{FIT} --report first.html", model=None)
    assert "AutoEnsembleClassifier in t.ens" in outcome.out and "Expected log loss" in outcome.out
    assert "left:" not in outcome.err
    assert np.mean(run("predict t.ens t.csv").predictions == table["y"]) > 0.8
    run("report t.ens --out again.html")
    assert Path("first.html").read_bytes() == Path("again.html").read_bytes()
    run("report t.ens t.csv --out own_rows.html")
    assert Path("first.html").read_bytes() == Path("own_rows.html").read_bytes()
    table.assign(x=table["x"] + 0.1).to_csv("new.csv", index=False)
    run("report t.ens new.csv --out on_rows.html")
    assert "300 rows scored" in Path("on_rows.html").read_text(encoding="utf-8")


def test_options_reach_the_fit(run):
    facts = json.loads(run(f"{FIT} --metric roc_auc --group who --json", model=None).out)
    assert (facts["score"]["metric"], facts["score"]["beats_baseline"]) == ("roc_auc", True)
    assert facts["score"]["low"] < facts["score"]["value"] < facts["score"]["high"]
    assert "groups were scored" in facts["score"]["rows"]
    assert sum(facts["members"]["weights"].values()) == pytest.approx(1)
    assert "in time were scored" in run(f"{FIT} --time-order when --drop when --json", model=None).out
    assert "when" not in ensemblage.load("t.ens").feature_names_in_


def test_the_metrics_on_offer_are_those_of_a_pool():
    assert set(METRICS) == set(metrics.METRICS)


def test_a_column_that_gives_the_target_away_is_named(run, table):
    table.assign(refund=(table["y"] == "yes") * 9.5).to_csv("t.csv", index=False)
    assert "'refund' alone predicts the target" in run(FIT, model=None).out


def test_ctrl_c_saves_the_best_so_far(run, table, monkeypatch):
    def admit_and_interrupt(self, *arguments):
        admit(self, *arguments)
        if len(self.tried) == 1:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    admit = Field.admit
    monkeypatch.setattr(Field, "admit", admit_and_interrupt)
    assert "interrupted" in run("fit t.csv --target y", 130, model=None).out
    assert np.mean(run("predict t.ens t.csv").predictions == table["y"]) > 0.8


def test_a_forest_is_fitted_where_only_that_will_do(run):
    assert "RandomForest" in run("fit t.csv --target y --trees 5", model=None).out
    tiny = run("fit u.csv --target y", model=None, u="x,y\n1,a\n2,b\n3,a\n4,b\n")
    assert "RandomForest" in tiny.out and "at least 8 rows" in tiny.err
    assert "at least 8 rows" in run("fit u.csv --target y", 1, model="auto").err


def test_another_model_is_cross_validated_for_its_report(run):
    run("fit t.csv --target y --trees 10 --report forest.html")
    assert "RandomForestClassifier" in Path("forest.html").read_text(encoding="utf-8")
    assert "Name a TABLE" in run("report t.ens --out r.html", 1).err
    run("fit t.csv --target y --model boosting --trees 5")
    assert "would flatter it" in run("report t.ens t.csv --out r.html", 1).err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--model forest", "--time-limit applies only to --model auto"),
        ("--metric rmse", "For classes, metric must be"),
        ("--time-order shop", "needs dates or numbers"),
        ("--time-order y", "is the target"),
        ("--report t.csv", "that is the table or the model"),
        ("--report t.ens", "that is the table or the model"),
    ],
)
def test_options_act_or_are_refused(run, options, cause):
    assert cause in run(f"{FIT} {options}", 1, model=None).err
    assert not Path("t.ens").exists()
