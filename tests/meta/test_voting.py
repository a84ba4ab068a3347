import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from catalogue import members, mixed, numbers
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from ensemblage import (
    BaggingRegressor,
    DecisionTreeClassifier,
    ExtraTreesRegressor,
    RandomForestRegressor,
    VotingClassifier,
    VotingRegressor,
    combine,
)

X, SIGNAL = numbers()
LABELS = np.array(["mid", "low", "top"])[np.digitize(SIGNAL, [-0.5, 0.5])]
THREE = [("linear", LogisticRegression()), ("bayes", GaussianNB()), ("near", KNeighborsClassifier())]


def constants(*labels):
    return [(str(index), DummyClassifier(strategy="constant", constant=label)) for index, label in enumerate(labels)]


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_it_is_scikit_learn_s_vote_when_there_is_no_tie(voting):
    ours, theirs = (
        kind([*THREE, ("out", "drop")], voting=voting, weights=[2, 3, 4, 9]).fit(X, LABELS)
        for kind in (VotingClassifier, sklearn.ensemble.VotingClassifier)
    )
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert_array_equal(ours.le_.classes_, theirs.le_.classes_)
    assert_allclose(ours.weights_, np.array([2, 3, 4]) / 9)
    assert ours.named_estimators_.out == "drop"
    assert ours.set_params(voting="soft", flatten_transform=False).transform(X).shape == (3, 300, 3)


def test_members_are_parameters():
    model = clone(VotingClassifier(THREE)).set_params(bayes="drop", near=LogisticRegression(), near__C=3, linear__C=2)
    assert [member.C for member in model.fit(X, LABELS).estimators_] == [2, 3]
    assert "near: LogisticRegression" in model._repr_mimebundle_()["text/html"]
    assert "<span>Fitted" in model._repr_html_()


def test_weights_that_are_set_after_fit_act():
    model = VotingClassifier(THREE, voting="soft", weights="greedy").fit(X, LABELS)
    assert_allclose(model.set_params(weights=[0, 1, 0]).predict_proba(X), model.estimators_[1].predict_proba(X))
    with pytest.raises(ValueError, match="Fit again"):
        model.set_params(weights="optimal").predict(X)


def test_frozen_members_are_aligned_by_label():
    x, y = np.arange(3.0)[:, None], np.array(["a", "b", "c"])
    frozen = [
        (str(rows), FrozenEstimator(GaussianNB(var_smoothing=1).fit(x[rows], y[rows]))) for rows in ([0, 1], [1, 2])
    ]
    assert VotingClassifier(frozen, voting="soft").fit(x, y).predict(x)[1] == "b"
    lacking = VotingClassifier(frozen, voting="soft").fit(x[1:], y[1:])
    assert lacking.classes_.tolist() == ["a", "b", "c"]
    first, second = (member.predict_proba(x) for _, member in frozen)
    assert_allclose(lacking.predict_proba(x), (np.pad(first, [(0, 0), (0, 1)]) + np.pad(second, [(0, 0), (1, 0)])) / 2)


def test_a_member_that_was_frozen_on_numbered_labels():
    member = GaussianNB().fit(X, np.unique(LABELS, return_inverse=True)[1])
    model = VotingClassifier([("old", FrozenEstimator(member))]).fit(X, LABELS)
    assert_array_equal(model.predict(X), GaussianNB().fit(X, LABELS).predict(X))


def test_a_frozen_member_of_ours_finds_its_own_columns():
    frame = pd.DataFrame(X, columns=list("abcde"))
    member = DecisionTreeClassifier().fit(frame[["c", "b", "a"]], LABELS)
    model = VotingClassifier([("old", FrozenEstimator(member))]).fit(frame, LABELS)
    assert [model.predict_one(row) for row in X[:20]] == LABELS[:20].tolist()


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_two_who_always_disagree_win_half_each(voting):
    table, y = mixed(1000)[0].assign(count=np.arange(1000)), np.array(["a", "b"] * 500)
    model = VotingClassifier(constants("a", "b"), voting=voting).fit(table, y)
    labels = model.predict(table)
    assert 0.45 < np.mean(labels == "a") < 0.55
    assert_array_equal(model.predict(table[::-3]), labels[::-3])
    assert [model.predict_one(record) for record in table[:20].to_dict("records")] == labels[:20].tolist()
    renamed = VotingClassifier(constants("z", "b"), voting=voting).fit(table, np.where(y == "a", "z", y))
    assert_array_equal(renamed.predict(table) == "z", labels == "a")
    assert (model.set_params(random_state=1).fit(table, y).predict(table) != labels).any()


def test_a_majority_is_more_than_half():
    y = ["a", "b", "c"] * 100
    split, clear = (VotingClassifier(constants(*votes), voting="majority").fit(X, y) for votes in ("aabc", "aaab"))
    assert [part.tolist() for part in split.predict_or_reject(X[:1])] == [["a"], [False]]
    assert [part.tolist() for part in clear.predict_or_reject(X[:1])] == [["a"], [True]]
    with pytest.warns(UserWarning, match="300 of 300 rows"):
        assert set(split.predict(X)) == {"a"}
    assert split.set_params(reject_label="unsure").predict_one(X[0]) == "unsure"
    assert split.set_params(reject_label=-1).predict_one(X[0]) == -1
    assert clear.set_params(reject_label=-1).predict_one(X[0]) == "a"


def test_coverage_is_met_on_new_rows_whatever_the_batch():
    (train, signal), (new, new_signal) = numbers(1500), numbers(3000, seed=1)
    model = VotingClassifier(members("Classifier") + THREE, voting="soft", cv=5).fit(train, signal > 0)
    labels, accepted = model.predict_or_reject(new, coverage=0.6)
    assert accepted.mean() == pytest.approx(0.6, abs=0.04)
    is_right = labels == (new_signal > 0)
    assert is_right[accepted].mean() > is_right[~accepted].mean() + 0.1
    assert not model.predict_or_reject(new[~accepted], coverage=0.6)[1].any()
    assert model.predict_or_reject(new, coverage=1)[1].all()
    with pytest.raises(ValueError, match="coverage must be"):
        model.predict_or_reject(new, coverage=80)
    with pytest.raises(ValueError, match="Set cv"):
        model.set_params(voting="hard").predict_or_reject(new, coverage=0.6)


@pytest.mark.parametrize("weights", ["greedy", "optimal"])
def test_learned_weights_do_not_reward_memory(weights):
    y = X[:, 0] + np.random.default_rng(1).normal(size=300)
    named = [("memory", KNeighborsRegressor(1)), ("out", "drop"), ("line", LinearRegression())]
    model = VotingRegressor(named, weights=weights, cv=4).fit(X, y)
    assert model.weights_[1] > 0.85
    assert_allclose(model.weights_, getattr(combine, f"{weights}_weights")(model.oof_by_member_, y))
    assert_allclose(model.predict(X), model.transform(X) @ model.weights_)


def test_the_median_ignores_a_wild_member():
    named = [(str(value), DummyRegressor(strategy="constant", constant=value)) for value in (1, 2, 1e9)]
    model = VotingRegressor(named, voting="median").fit(X, SIGNAL)
    assert model.predict(X)[0] == model.predict_one(X[0]) == 2
    assert model.set_params(weights=[1, 1, 0]).predict_one(X[0]) == 1.5
    with pytest.raises(ValueError, match="voting='soft'"):
        model.set_params(weights="greedy").fit(X, SIGNAL)


def test_groups_go_to_the_members_that_draw_rows():
    groups, forest = np.arange(300) // 5, RandomForestRegressor(3, random_state=0)
    named = [
        ("forest", forest),
        ("extra", make_pipeline(ExtraTreesRegressor(3))),
        ("bag", BaggingRegressor(bootstrap=False)),
    ]
    model = VotingRegressor(named).fit(X, SIGNAL, groups=groups)
    assert_array_equal(model.estimators_[0].predict(X), forest.fit(X, SIGNAL, groups=groups).predict(X))


def test_a_member_of_weight_zero_is_not_asked():
    model = VotingRegressor([("mean", DummyRegressor()), ("line", Ridge())], weights=[1, 0]).fit(X, SIGNAL)
    model.estimators_[1].predict = None
    assert_allclose([model.predict(X)[0], model.predict_one(X[0])], SIGNAL.mean())


def test_row_weights_reach_a_search_and_follow_routing():
    weights = np.arange(300.0)
    plain, weighted = Ridge().fit(X[1:], SIGNAL[1:]), Ridge().fit(X, SIGNAL, weights)
    searched = VotingRegressor([("search", GridSearchCV(Ridge(), {"alpha": [1]}, cv=2))]).fit(X, SIGNAL, weights)
    assert_allclose(searched.predict(X), weighted.predict(X))
    with config_context(enable_metadata_routing=True):
        named = [(str(wanted), Ridge().set_fit_request(sample_weight=wanted)) for wanted in (False, True)]
        model = VotingRegressor(named).fit(X, SIGNAL, sample_weight=weights)
    assert_allclose([member.coef_ for member in model.estimators_], [plain.coef_, weighted.coef_])


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (VotingClassifier([LogisticRegression()]), "pairs"),
        (VotingClassifier(THREE * 2), "named 'linear'"),
        (VotingClassifier([("weights", GaussianNB())]), "named 'weights'"),
        (VotingClassifier([("ridge", Ridge())]), "'ridge' in estimators must be a classifier"),
        (VotingClassifier([("only", "drop")]), "at least one"),
        (VotingClassifier(THREE, weights=[1, 2]), "3 estimators"),
        (VotingClassifier([*THREE, ("out", "drop")], weights=[0, 0, 0, 1]), "above zero"),
        (VotingClassifier(THREE, reject_label="?"), "majority"),
        (VotingClassifier([("bad", KNeighborsClassifier(-1))]), "member 'bad'"),
    ],
)
def test_mistakes_are_named(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(X, LABELS)
