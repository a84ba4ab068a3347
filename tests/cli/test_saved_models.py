import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import ensemblage as ens
from ensemblage.cli.dataset import read_labelled
from ensemblage.cli.options import Hints
from ensemblage.cli.saved import SavedModel
from ensemblage.storage import load_with_notes

ROWS = np.arange(24)
X = pd.DataFrame({"zip": ["007", "7", "12"] * 8, "size": ROWS / 2, "paid": ROWS % 2 == 0, "floor": ROWS % 4})
Y = np.where(X["zip"] == "7", "yes", "no")


def linear(last=None):
    encoder = make_column_transformer((OneHotEncoder(), ["zip", "floor"]), ("passthrough", ["size", "paid"]))
    return make_pipeline(encoder, last or LogisticRegression())


def members():
    return [("tree", ens.DecisionTreeClassifier(random_state=0)), ("linear", linear())]


def predict_trusting(run, options):
    """As a user would who follows the advice."""
    with pytest.raises(ens.storage.ModelFileError):
        ens.load("m.ens")
    return run(
        f"predict m.ens {options} " + re.search(r"pass (--trust .*)\.", run(f"predict m.ens {options}", 1).err)[1]
    )


@pytest.mark.parametrize(
    "model",
    [
        ens.VotingClassifier(members(), voting="soft"),
        ens.VotingClassifier(members()),
        ens.StackingClassifier(members(), cv=2),
        ens.BaggingClassifier(linear(), n_estimators=2, bootstrap=False),
        ens.AdaBoostClassifier(linear(), n_estimators=2, random_state=0),
    ],
    ids=["soft vote", "hard vote", "stacking", "bagging", "adaboost"],
)
def test_models_without_a_schema(run, model):
    ens.save(model.fit(X, Y), "m.ens")
    new = X[X["zip"] != "007"]  # So that the column looks like numbers.
    answers = run("predict m.ens new.csv", new=new.iloc[:, ::-1].to_csv(index=False))
    assert answers.predictions == model.predict(new).tolist()
    if hasattr(model, "predict_proba"):
        assert [float(row["probability_no"]) for row in answers.rows] == pytest.approx(model.predict_proba(new)[:, 0])
    else:
        assert list(answers.rows[0]) == ["prediction"]


def digits(frame):
    return frame.select(pl.col("zip").str.len_chars())


def test_members_get_their_own_kind_of_table_once_trusted(run):
    model = ens.VotingRegressor([("digits", make_pipeline(FunctionTransformer(digits), Ridge(1e-9)))])
    ens.save(model.fit(pl.DataFrame({"zip": ["007", "7"]}), [3, 1]), "m.ens")
    Path("new.csv").write_text("zip\n12\n")
    assert float(*predict_trusting(run, "new.csv --text zip").predictions) == pytest.approx(2)


def test_every_kind_of_column_from_python(run):
    table = X.assign(
        floor=X["floor"].astype("category"),
        day=pd.date_range("2024-01-01", periods=24),
        wait=pd.to_timedelta(ROWS % 5 * 17.5 - 20, "h"),
    )
    model = ens.ExtraTreesRegressor(5, max_depth=3, random_state=0).fit(table, ROWS**2 % 7)
    ens.save(model, "m.ens")
    table.to_csv("new.csv", index=False)
    table.to_parquet("new.parquet")
    for name in ("new.csv", "new.parquet"):
        assert [*map(float, run(f"predict m.ens {name}").predictions)] == model.predict(table).tolist()
    assert "--text does not apply" in run("predict m.ens new.csv --text size", 1).err


def test_a_model_without_names_is_refused(run):
    ens.save(ens.VotingRegressor([("ridge", Ridge())]).fit([[0], [1]], [0, 1]), "m.ens")
    assert "without column names" in run("predict m.ens new.csv", 1, new="x\n1\n").err


def labelled(text, target=None):
    Path("new.csv").write_text(text)
    return read_labelled(Path("new.csv"), SavedModel.open(Path("t.ens")), Hints(), target)


@pytest.mark.parametrize(
    ("first", "second", "respelled", "task"),
    [
        ("a", "007", " 007", "classification"),
        ("0", "1", "1.0", "classification"),
        ("false", "true", "TRUE", "classification"),
        ("0.5", "1.5", "1.50", "classification"),
        ("0,5", "1234", "1.234", "regression"),
    ],
)
def test_a_labelled_file_is_read_as_in_training(run, first, second, respelled, task):
    run(f"fit t.csv --target y --model tree --task {task}", t=f"x;y\n007;{first}\n7;{second}\n")
    data = labelled(f"Y;x\n{respelled};7\n;7\n")
    assert (data.X.to_pydict(), data.rows_without_target) == ({"x": ["7"]}, 1)
    assert data.y.tolist() == ens.load("t.ens").predict(data.X).tolist()


def test_older_notes_serve_but_do_not_name_the_target(run):
    run("fit t.csv --target y --model tree", t="x,y\n1,0\n2,1\n")
    model, notes = load_with_notes("t.ens")
    assert set(notes["command_line"]) == {"forms", "complete", "spellings", "missing", "encoding"}
    ens.save(model, "t.ens", {"command_line": notes["command_line"]})
    assert run("predict t.ens t.csv").predictions == ["0", "1"]
    assert labelled("x,z\n1,1\n", "z").y.tolist() == [1]
    with pytest.raises(ValueError, match="--target"):
        labelled("x,y\n1,1\n")
    with pytest.raises(ValueError, match=r"line 3: '2' .* never saw"):
        labelled("x,y\n1,1\n1,2\n", "y")
