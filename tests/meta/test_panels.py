"""Votes and stacks with other libraries' members, in files, and made from members that are already fitted."""

import pickle

import numpy as np
import pandas as pd
import pytest
from catalogue import answers, members, mixed, numbers, target
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection
from sklearn.base import clone, is_classifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import ensemblage as en
from ensemblage.base.foreign import Layout
from ensemblage.meta.problem import Problem
from ensemblage.meta.second_learner import default_second_learner, second_inputs
from ensemblage.storage import container, records

FRAME, SIGNAL = pd.DataFrame(numbers(150)[0], columns=list("abcde")), numbers(150)[1]
TARGETS = {
    "text": np.array(["mid", "low", "top"])[np.digitize(SIGNAL, [-0.5, 0.5])],
    "booleans": SIGNAL > 0,
    "odd integers": np.where(SIGNAL > 0, 7, -1),
    "numbers": SIGNAL,
}


def peers(classify):
    light, extreme, cat, linear = (
        (LGBMClassifier, XGBClassifier, CatBoostClassifier, LogisticRegression)
        if classify
        else (LGBMRegressor, XGBRegressor, CatBoostRegressor, Ridge)
    )
    return [
        ("light", light(n_estimators=20, n_jobs=1, verbose=-1)),
        ("extreme", extreme(n_estimators=5, n_jobs=1)),
        ("cat", cat(iterations=10, depth=3, thread_count=1, verbose=0, allow_writing_files=False)),
        ("line", make_pipeline(StandardScaler(), linear())),
        members("Classifier" if classify else "Regressor")[0],
    ]


def panels(named, classify):
    if not classify:
        return [en.VotingRegressor(named, weights="optimal", cv=2), en.StackingRegressor(named, cv=2)]
    votes = [en.VotingClassifier(named), en.VotingClassifier(named, voting="soft", weights="greedy", cv=2)]
    return [*votes, en.StackingClassifier(named, cv=2)]


def reloaded(model, tmp_path, trusted=()):
    en.save(model, tmp_path / "model")
    return en.load(tmp_path / "model", trusted)


@pytest.mark.parametrize("y", TARGETS.values(), ids=TARGETS)
def test_members_of_other_libraries(y):
    classify = y is not SIGNAL
    fitted = panels(peers(classify), classify)[0].fit(FRAME, y).named_estimators_
    for named in (peers(classify), [(name, FrozenEstimator(member)) for name, member in fitted.items()]):
        for model in panels(named, classify):
            labels = model.fit(FRAME, y, np.linspace(1, 2, len(y))).predict(FRAME)
            assert labels.dtype == y.dtype
            assert model.score(FRAME, y) > 0.5
            assert_array_equal(model.predict(FRAME[FRAME.columns[::-1]]), labels)
            one = model.predict_one(FRAME.iloc[0].to_dict())
            assert one == (labels[0] if classify else pytest.approx(labels[0]))


@pytest.mark.parametrize("member", peers(False)[:3], ids=lambda pair: pair[0])
def test_a_member_that_was_frozen_on_another_order_is_refused(member):
    frozen = FrozenEstimator(clone(member[1]).fit(FRAME[FRAME.columns[::-1]], SIGNAL))
    with pytest.raises(ValueError, match="another order"):
        en.VotingRegressor([("old", frozen)]).fit(FRAME, SIGNAL)


def test_members_may_read_texts():
    texts, y = ["good film", "bad film", "good plot", "bad plot"] * 5, ["up", "down"] * 10
    for model in panels([("words", make_pipeline(CountVectorizer(), MultinomialNB()))], True):
        assert model.fit(texts, y).predict_one("good") == "up"


def test_workers_change_nothing():
    for model in panels(members("Classifier"), True)[1:]:
        results = [answers(model.set_params(n_jobs=n).fit(FRAME, TARGETS["text"]), FRAME) for n in (1, 2)]
        assert_array_equal(*results)


def test_a_relabelled_member_in_a_file(tmp_path):
    model = en.VotingClassifier(peers(True)[1:2], voting="soft").fit(FRAME, TARGETS["text"])
    with pytest.raises(en.ModelFileError, match="xgboost"):
        reloaded(model, tmp_path)
    copy = reloaded(model, tmp_path, ["xgboost.core.Booster", XGBClassifier])
    assert_array_equal(copy.predict(FRAME), model.predict(FRAME))


def test_a_frozen_model_of_ours_is_stored_once(tmp_path):
    forest = en.RandomForestRegressor(30).fit(FRAME, SIGNAL)
    en.save(forest, tmp_path / "forest")
    copy = reloaded(en.VotingRegressor([("old", FrozenEstimator(forest))]).fit(FRAME, SIGNAL), tmp_path)
    assert (tmp_path / "model").stat().st_size < 1.2 * (tmp_path / "forest").stat().st_size
    assert_array_equal(clone(copy).fit(FRAME, -SIGNAL).predict(FRAME), forest.predict(FRAME))


@pytest.mark.parametrize(
    "cv",
    [
        model_selection.TimeSeriesSplit(2, gap=3),
        model_selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        model_selection.ShuffleSplit(2, random_state=0),
        model_selection.PredefinedSplit(np.arange(60) % 2),
        [(np.arange(30), list(range(30, 60)))],
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_splits_and_what_they_gave_survive_a_file(cv, tmp_path):
    X, signal = mixed(60)
    stack = en.StackingRegressor(members("Regressor"), cv=cv, passthrough=True).fit(X, signal)
    copy = reloaded(stack, tmp_path)
    assert_array_equal(copy.oof_predictions_, stack.oof_predictions_)
    assert_array_equal(copy.predict(X), stack.predict(X))
    assert_array_equal(copy.fit(X, signal).predict(X), stack.predict(X))
    vote = en.VotingClassifier(members("Classifier"), voting="soft", cv=cv).fit(X, signal > 2)
    assert_array_equal(reloaded(vote, tmp_path).predict_or_reject(X, 0.5), vote.predict_or_reject(X, 0.5))


@pytest.mark.parametrize(
    ("index", "damage"),
    [
        (1, {"shares": np.array([2.0, -1.0])}),
        (1, {"shares": np.ones(1)}),
        (1, {"bars": np.zeros(3)}),
        (1, {"members": {"forest": 3, "tree": "drop"}}),
        (2, {"methods": ["fit", "predict"]}),
        (2, {"widths": [3, 2**40]}),
        (2, {"final": None}),
    ],
)
def test_a_record_that_does_not_add_up_is_refused(index, damage, tmp_path):
    model = panels(members("Classifier"), True)[index].fit(FRAME, TARGETS["text"])
    container.write(tmp_path / "model", {"model": records.describe(model) | damage, "notes": {}})
    with pytest.raises(en.ModelFileError):
        en.load(tmp_path / "model")


@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
def test_fitted_members_are_adopted_and_nest(task, tmp_path):
    (X, signal), named = mixed(90), members(task)
    vote, stack, classify = getattr(en, f"Voting{task}"), getattr(en, f"Stacking{task}"), task == "Classifier"
    y, soft = target(named[0][1], signal), {"voting": "soft"} if classify else {}
    problem, layout = Problem.read(X, y, classify=classify), Layout.learn(X)
    inner = []
    for _, member in named:
        halves = [problem.fit(member, rows) for rows in np.split(np.arange(90), 2)]
        inner.append(vote([("a", member), ("b", member)], **soft)._adopt(halves, layout, problem.classes, None))
    each = np.array([answers(member, X) for member in inner])
    final = default_second_learner(classify=classify).fit(second_inputs(each), y)
    expected = {
        vote(named, **soft)._adopt(inner, layout, problem.classes, np.array([1, 3])): en.combine.average(each, [1, 3]),
        stack(named)._adopt(inner, layout, problem.classes, final): answers(final, second_inputs(each)),
    }
    for model, wanted in expected.items():
        for copy in (model, reloaded(model, tmp_path), pickle.loads(pickle.dumps(model))):
            assert_allclose(answers(copy, X), wanted)
            assert copy.predict_one(X.iloc[0]) == model.predict(X)[0]
        assert is_classifier(clone(model).fit(X, y).estimators_[0]) == classify
