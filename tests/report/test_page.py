"""The page says the right thing, keeps users' text as text, needs nothing else, and stays small."""

import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsRegressor

import ensemblage as ours
from ensemblage import Pool, report
from ensemblage.pool.assessing import assess
from ensemblage.report import page
from ensemblage.report.verdict import verdict

pytestmark = pytest.mark.filterwarnings("error")

MARKUP, DOLLARS, CHINESE = '<b id="x">&amp;', "$x_1$ {{7*7}}", "年收入"
RANDOM = np.random.default_rng(0)
Y = RANDOM.normal(size=300)
X = pd.DataFrame({"signal": Y + RANDOM.normal(size=300) / 2, "noise": RANDOM.normal(size=300)})
ERRORS = RANDOM.normal(size=(3, 300)) / 2


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], {}
        self.feed(source)
        self.text = " ".join(text for texts in self.texts.values() for text in texts)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        if data.strip():
            self.texts.setdefault(self.lasttag, []).append(data)


@pytest.fixture(scope="module")
def odd():
    table = pd.DataFrame({MARKUP: X["signal"], DOLLARS: np.where(Y > 1, "secret", "other"), CHINESE: X["noise"]})
    y = pd.Series(np.where(Y > 0, MARKUP, CHINESE), name=MARKUP)
    trees = [(name, ours.DecisionTreeClassifier(max_depth=len(name) // 3)) for name in (MARKUP, DOLLARS, CHINESE)]
    return Page(report.to_html(ours.VotingClassifier(trees, voting="soft"), table, y))


def test_the_sections_come_in_order(odd):
    assert odd.texts["h2"] == [
        *("Members and weights", "Ways to combine them", "Diversity", "Importance"),
        *("Confusion matrix", "Calibration", "How each column was read"),
    ]
    assert "5-fold cross-validation on 300 rows" in odd.text


def test_names_stay_text(odd):
    assert odd.texts["h1"] == [f"Predicting {MARKUP}"]
    assert {MARKUP, DOLLARS, CHINESE} <= set(odd.texts["text"]) & set(odd.texts["td"])
    assert "b" not in odd.tags
    assert "secret" not in odd.text


def test_the_page_needs_nothing_else(odd):
    assert not odd.tags & {"script", "link", "iframe", "img"}
    links = [value for name, value in odd.attributes if name.endswith(("href", "src"))]
    assert links
    assert all(link.startswith(("#", "data:image/png")) for link in links)
    ids = [value for name, value in odd.attributes if name == "id"]
    assert len(ids) == len(set(ids))


@pytest.mark.parametrize(
    ("predictions", "words"),
    [
        (Y + ERRORS, "also beats its best single member"),
        (Y + ERRORS[0] * [[1], [1.01]], "gains nothing over its best single member"),
        (ERRORS / 20, "nothing here shows"),
        (ERRORS + 5, "worse than that trivial answer"),
        (Y + ERRORS[:1], "better by more than chance"),
    ],
)
def test_the_verdict_says_what_was_gained(predictions, words):
    found = assess(Pool.from_predictions(predictions, Y)).findings()
    assert words in verdict(found)
    shown = re.search(r"an RMSE of (\S+) \(95% interval (\S+) to (\S+)\)", verdict(found)).groups()
    assert [*map(float, shown)] == pytest.approx(found.comparison.verdict.score, rel=1e-3)


def test_an_ensemble_that_is_worse_than_a_member_is_told_so():
    vote = ours.VotingRegressor([("ridge", Ridge()), ("mean", DummyRegressor())])
    assert "worse than its best single member, “ridge”" in verdict(assess(vote, X, Y).findings())


def test_an_interval_stays_within_what_is_possible():
    y = np.arange(50) % 2
    found = assess(Pool.from_predictions([np.append(y[:-1], 0)], y, metric="accuracy")).findings()
    assert "an accuracy of 98.0% (95% interval 94.0% to 100.0%), against 50.0%" in verdict(found)


def test_a_giveaway_comes_first():
    shown = Page(report.to_html(Ridge(), X.assign(refund=np.exp(Y)), Y))
    assert shown.texts["h2"][:2] == ["A column gives the target away", "Members"]
    assert "“refund” alone explains" in shown.text


def test_findings_serve_alone_or_on_a_model():
    model = KNeighborsRegressor(1).fit(X, Y)
    model.findings_ = assess(KNeighborsRegressor(1), X, Y).findings()
    for subject in model, model.findings_:
        shown = Page(report.to_html(subject, title="Loans", target="loss", readings={"a": "day first", "b": "text"}))
        assert verdict(model.findings_) in shown.text
        assert (shown.texts["h1"], shown.texts["td"]) == (["Loans"], ["day first", "1", "a", "text", "1", "b"])
    on_its_own_rows = Page(report.to_html(model, X, Y))
    assert on_its_own_rows.texts["h2"][0] == "These rows may flatter the model"


def test_readings_come_from_the_schema():
    table = X.assign(shop=np.array([*"abc"] * 100), day=pd.date_range("2020", periods=300))
    shown = Page(report.to_html(ours.DecisionTreeRegressor().fit(table[:200], Y[:200]), table[200:], Y[200:]))
    assert shown.texts["td"] == ["numbers", "2", "signal and noise", "categories", "1", "shop (3)", "dates", "1", "day"]


def test_the_page_stays_small_with_many_members_classes_and_columns():
    y = np.arange(400) % 100
    table = y[:, None] + RANDOM.normal(size=(400, 3))
    forest = ours.ExtraTreesClassifier(500, max_depth=3).fit(table[:200], y[:200])
    readings = {f"column number {column}": f"way {column % 70 * (column < 500)}" for column in range(5_000)}
    source = report.to_html(forest, table[200:], y[200:], readings=readings)
    assert len(source.encode()) < 300_000
    assert len(Page(source).texts["td"]) < 250
    assert "All 500 members have an equal say" in source


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (ours.RandomForestRegressor(3), np.full(12, 7.0)),
        (ours.RandomForestRegressor(3), Y[:12] * 1e-30),
        (ours.RandomForestClassifier(3), np.zeros(12, int)),
    ],
)
def test_a_few_odd_rows_still_get_a_page(model, y):
    words = Page(report.to_html(model, X[:12], y)).text.lower().split()
    assert "expect" in words
    assert not [word for word in words if word.strip("(),.%+-") in ("nan", "inf")]


def test_the_page_is_the_same_whatever_the_users_settings():
    found = replace(assess(Ridge(), X, Y).findings(), importances=[])
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path", "font.size": 30}):
        under_theirs = report.to_html(found)
        assert matplotlib.rcParams["font.size"] == 30
    assert under_theirs == report.to_html(found)


def test_pyplot_is_not_loaded():
    code = (
        "import sys, ensemblage as e; y = [i / 3 for i in range(40)];"
        "e.report.to_html(e.Pool.from_predictions([y], y)); sys.exit('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_file_is_written_whole_or_not_at_all(tmp_path, monkeypatch):
    path, pool = tmp_path / "report.html", Pool.from_predictions(Y + ERRORS[:1], Y)
    report.write(pool, path, title=CHINESE)
    assert CHINESE in (written := path.read_text(encoding="utf-8"))
    monkeypatch.setattr(page.verdict, "tiles", lambda found: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        report.write(pool, path)
    assert ([*tmp_path.iterdir()], path.read_text(encoding="utf-8")) == ([path], written)


def test_what_cannot_be_reported_is_explained():
    model = Ridge().fit(X, Y)
    for arguments, options, error, message in [
        ([model], {}, ValueError, "Pass X and y"),
        ([model, X], {}, ValueError, "both"),
        ([model, X[:1], Y[:1]], {}, ValueError, "at least two"),
        ([model, X[["noise", "signal"]], Y], {}, ValueError, "another order"),
        ([model], {"groups": Y}, ValueError, "no X"),
        ([assess(model, X, Y).findings(), X, Y], {}, ValueError, "no model"),
        ([Pool([Ridge()])], {}, ValueError, "not fitted"),
        ([ours.IsolationForest(), X, Y], {}, TypeError, "nothing to score"),
        ([model, X, Y], {"groups": np.zeros(300)}, ValueError, "single group"),
        ([ours.DecisionTreeClassifier().fit(X, Y > 0), X, np.where(Y > 0, "a", "b")], {}, ValueError, "same labels"),
        ([Pool.from_predictions(ERRORS, np.ones(300), metric="r2")], {}, ValueError, "single value"),
        (["model.ens"], {}, TypeError, "nothing to score"),
    ]:
        with pytest.raises(error, match=message):
            report.to_html(*arguments, **options)


def test_an_automatic_ensemble_reports_on_its_fit_or_on_other_rows(tmp_path):
    y = np.where(Y > 0, "up", "down")
    ours.save(ours.AutoEnsembleClassifier(0.5, random_state=0).fit(X[:200], y[:200]), tmp_path / "model.ens")
    model = ours.load(tmp_path / "model.ens")
    own = Page(report.to_html(model))
    assert verdict(model.findings_) in own.text
    assert "signal and noise" in own.texts["td"]
    found = assess(model, X[200:], y[200:]).findings()
    assert found.comparison.verdict.score[0] == pytest.approx(log_loss(y[200:], model.predict_proba(X[200:])))
    assert {row.name: row.weight for row in found.explanation} == pytest.approx(
        dict(zip(model.names_, model.weights_, strict=True))
    )
