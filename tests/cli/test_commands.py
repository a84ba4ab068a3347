import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ensemblage
from ensemblage.storage import load_with_notes, save

MANUAL = Path(__file__).parents[2] / "docs" / "command-line.md"
PEOPLE = "age,zip,group\n" + "".join(
    f"{20 + row},{'007' if row % 2 else '7'},{'old' if row >= 30 else 'young'}\n" for row in range(40)
)
COMMAND = [sys.executable, "-m", "ensemblage"]


def files_here():
    return sorted(path.name for path in Path().iterdir())


def test_fit_gives_an_account_and_predict_answers_each_row(run):
    account = run("fit people.csv --target GROUP", people=PEOPLE + "70,7,\n")
    assert "1 row without a target" in account.err
    for fact in ["40 rows", "number: 'age'", "text: 'zip'", "classification", "against 0.750", "people.ens"]:
        assert fact in account.out
    assert re.search(r"Leading +'age'", account.out)
    answers = run("predict people.ens new.csv", new="note;ZIP;Age\nx;007;58\ny;7;21\n")
    assert list(answers.rows[0]) == ["prediction", "probability_old", "probability_young"]
    assert answers.predictions == ["old", "young"]
    assert answers.err == ""


@pytest.mark.parametrize(
    ("options", "estimator", "scored"),
    [
        ("", "RandomForestRegressor", True),
        ("--model extra-trees --trees 3", "ExtraTreesRegressor", False),
        ("--model boosting --trees 3", "HistGradientBoostingRegressor", False),
        ("--model adaboost --trees 3", "AdaBoostRegressor", False),
        ("--model tree --task classification", "DecisionTreeClassifier", False),
    ],
)
def test_models_and_tasks(run, options, estimator, scored):
    account = run(f"fit people.csv --target age {options}", people=PEOPLE + PEOPLE.split("\n", 1)[1])
    assert type(load_with_notes("people.ens")[0]).__name__ == estimator
    assert ("out of bag" in account.out) == scored


@pytest.mark.parametrize(("column", "score"), [("y", r"R2 0\.9"), ("odd", r"log loss 0\.000 .* against 0\.693")])
def test_boosting_reports_its_held_out_rows(run, column, score):
    rows = "".join(f"{row % 10},{row % 10 * 3 + row % 7 / 9},{'ab'[row % 2]}\n" for row in range(10_010))
    account = run(f"fit rows.csv --target {column} --model boosting --trees 900", rows="x,y,odd\n" + rows)
    assert re.search(rf"Stopped +after \d+ rounds of 900.*\nScore +{score}", account.out)


def test_the_seed_fixes_the_answers(run):
    def answers(seed):
        run(f"fit people.csv --target age --trees 5 {seed}", people=PEOPLE)
        return run("predict people.ens people.csv").out

    assert answers("") == answers("--seed 0") != answers("--seed 1")


@pytest.mark.parametrize(
    ("labels", "written"),
    [
        (["TRUE", "FALSE"], None),
        (["1.0", "0.0"], None),
        (["10", "02", "-1"], None),
        (["<=50K", "-1", "NA", "None", "é", "-"], None),
        (["=1+1", "@x", "-a+b"], ["'=1+1", "'@x", "'-a+b"]),
    ],
)
def test_labels_keep_their_spelling_but_are_never_formulas(run, labels, written):
    rows = "".join(f"{x},{label}\n" for x, label in enumerate(labels))
    run("fit t.csv --target y --model tree", t="x,y\n" + rows * 2)
    answers = run("predict t.ens t.csv")
    assert answers.predictions == (written or labels) * 2
    assert [float(answers.rows[x][f"probability_{label}"]) for x, label in enumerate(labels)] == [1] * len(labels)


@pytest.mark.parametrize(
    ("low", "high", "other"),
    [("7", "007", "A1"), ("02/01/2024", "01/02/2024", "31/12/2024"), ("1,250", "1.250", "2000,5")],
)
def test_a_row_alone_gets_the_answer_it_gets_in_training(run, low, high, other):
    run("fit t.csv --target y --model tree", t=f"x;y\n{low};a\n{high};b\n{other};c\n")
    assert run("predict t.ens one.csv", one=f"x\n{low}\n").predictions == ["a"]
    assert run("predict t.ens one.csv", one=f"x\n{high}\n").predictions == ["b"]


def test_reading_options_are_remembered(run):
    Path("t.csv").write_bytes("x,ciudad\n1,sí\n2,no\nsin señal,sí\n".encode("cp850"))
    run("fit t.csv --target ciudad --model tree --encoding IBM850 --missing 'sin señal'")
    assert run("predict t.ens t.csv").predictions == ["sí", "no", "sí"]


def test_novel_rows_are_counted(run):
    run("fit people.csv --target group --model tree", people=PEOPLE)
    answers = run("predict people.ens new.csv", new="age,zip\n,7\n?,999\n58,7\n")
    assert answers.predictions == ["young", "young", "old"]
    assert "2 rows had a missing value in a column that was complete in training ('age')" in answers.err
    assert "1 row had a category that training never saw ('zip')" in answers.err


def test_parquet_in_and_out(run):
    pq.write_table(pa.table({"x": [1, 2], "y": ["a", "A"]}), "t.parquet")
    run("fit t.parquet --target y --model tree")
    run("predict t.ens new.csv --out answers.parquet", new="x\n2\n")
    expected = {"prediction": "A", "probability_A": 1, "probability_a": 0}
    assert pq.read_table("answers.parquet").to_pylist() == [expected]


def test_a_model_saved_from_python(run):
    save(ensemblage.DecisionTreeRegressor().fit(pa.table({"zip": ["007", "7"]}), [1.0, 2.0]), "zip.ens")
    assert run("predict zip.ens new.csv", new="zip\n007\n7\n").predictions == ["1.0", "2.0"]


def test_users_text_cannot_drive_the_terminal(run):
    account = run("fit t.csv --target y --model tree", t="\x1b[2J[bold]x,y\n1,\x1b[31ma\n2,b\n")
    assert "\x1b" not in account.out
    assert "[bold]x" in account.out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit people.csv --target gruop", "Did you mean 'group'?"),
        ("fit people.csv --target group --drop agee", "Did you mean 'age'?"),
        ("fit people.csv --target group --drop group", "is the target"),
        ("fit people.csv --target group --drop age --drop zip", "no column to learn from"),
        ("fit people.csv --target group --task regression", "line 2: 'young'"),
        ("fit people.csv --target group --model tree --trees 5", "--trees does not apply"),
        ("fit people.csv --target group --out ./people.csv", "also an input"),
        ("fit people.csv --target group --out nowhere/m.ens", "Cannot write"),
        ("fit people.csv --target group --encoding klingon", "'klingon' is unknown"),
        ("fit absent.csv --target group", "absent.csv: No such file"),
        ("predict people.csv people.csv", "people.csv"),
        ("predict people.csv people.csv --out answers.xlsx", ".csv or a .parquet"),
    ],
)
def test_errors_name_their_cause_and_write_nothing(run, command, message):
    failure = run(command, status=1, people=PEOPLE)
    assert message in failure.err
    assert failure.out == ""
    assert files_here() == ["people.csv"]
    assert Path("people.csv").read_text() == PEOPLE


def test_demo(run):
    right, held_out = re.search(r"(\d+) of the (\d+) held-out", run("demo").out).groups()
    assert int(right) > 0.9 * int(held_out)
    assert files_here() == []


def test_warmup(run, monkeypatch):
    calls = []
    monkeypatch.setattr("ensemblage.forests.warm_up", lambda: calls.append("compiled"))
    run("warmup")
    assert calls == ["compiled"]


def test_the_manual_s_examples(run):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL))
    for line in blocks["sh"].splitlines():
        run(line.removeprefix("ensemblage "), loans=blocks["csv"])
    assert files_here() == ["income.ens", "incomes.parquet", "loans.csv", "loans.ens", "loans.html"]


def test_help_imports_nothing_heavy():
    shown = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True)
    assert b"predict" in shown.stdout
    assert not re.search(rb"\b(duckdb|numba|pyarrow|sklearn)\b", shown.stderr)


def test_a_closed_pipe_is_no_error(run):
    run("fit people.csv --target group --model tree", people=PEOPLE)
    command = [*COMMAND, "predict", "people.ens", "people.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"pipe" not in process.stderr.read()
        assert process.wait() == 0


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdin")
def test_ctrl_c():
    command = [*COMMAND, "fit", "/dev/stdin", "--target", "y"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b"y\n" * 500_000)  # More than a pipe holds, so the command is reading by now.
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (130, b"")
    assert files_here() == []
