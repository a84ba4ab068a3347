import json

import pytest

TABLE = "id,{x},note,y\n" + "".join(f"r{row},{row % 9},,{'是否'[row % 9 > 5]}\n" for row in range(36)) + "r36,99,,\n"


def test_fit(run):
    outcome = run("fit t.csv --target y --trees 20 --json", t=TABLE)
    facts, words = json.loads(outcome.out), run("fit t.csv --target y --trees 20").out
    assert facts["table"] == {"path": "t.csv", "rows": 36, "columns": 1}
    assert facts["task"] == {"kind": "classification", "target": "y", "classes": ["否", "是"], "inferred": True}
    assert facts["without_target"]["rows"] == 1 and facts["remarks"] == outcome.err.splitlines()
    assert (facts["readings"]["{x}"], facts["readings"]["note"]) == ("number", "empty, left out")
    assert facts["score"]["baseline"] == 24 / 36 and f"accuracy {facts['score']['value']:.3f}" in words
    assert facts["leading"]["shares"] == {"{x}": 1}
    assert {line.split()[0].lower() for line in words.splitlines() if line[0] != " "} <= facts.keys()


def test_predict(run):
    run("fit t.csv --target y --model tree", t=TABLE)
    facts = json.loads(run("predict t.ens new.csv --out a.csv --json", new="{x}\n?\n1\n").out)
    assert facts["saved"] == {"rows": 2, "path": "a.csv"}
    assert (facts["new_gaps"], facts["new_categories"]["rows"]) == ({"rows": 1, "columns": ["{x}"]}, 0)
    assert "needs --out" in run("predict t.ens t.csv --json", 2).err
    assert run("predict t.ens absent.csv --out a.csv --json", 1).out == ""


@pytest.mark.parametrize("out", ["", "--out a.csv"])
def test_anomalies(run, out):
    outcome = run(f"anomalies t.csv --drop y --keep id --top 1 --json {out}", t=TABLE)
    [top] = json.loads(outcome.out)["top"]
    assert (top["row"], top["is_anomaly"], top["kept"], top["leading"]) == (37, True, {"id": "r36"}, {"{x}": "99"})
    assert not outcome.err


@pytest.mark.parametrize("command", ["fit", "predict", "anomalies", "demo", "warmup"])
def test_help_has_an_example(run, command):
    assert f"  ensemblage {command}" in run(f"{command} --help").out.split("Examples:\n")[1]
