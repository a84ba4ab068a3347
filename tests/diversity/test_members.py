import numpy as np
import pandas as pd
import polars as pl
import pytest
from catalogue import mixed, numbers, target
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn import ensemble as sk
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import ensemblage as en
from ensemblage.columns import Schema
from ensemblage.diversity import member_predictions, members

X_ARRAY, SIGNAL = numbers(120)
X = pd.DataFrame(X_ARRAY, columns=["a", "b b", "c", "d", "e"])
REVERSED = X.iloc[:, ::-1]
LABELS = target(GaussianNB(), SIGNAL)
CLASSIFIERS = [("linear", LogisticRegression()), ("gone", "drop"), ("bayes", GaussianNB())]
REGRESSORS = [("light", Ridge()), ("heavy", Ridge(100))]


def averages(library):
    return [
        library.RandomForestClassifier(5, min_samples_leaf=3),
        library.RandomForestRegressor(5),
        library.ExtraTreesClassifier(5, max_depth=3),
        library.ExtraTreesRegressor(5),
        library.BaggingClassifier(max_features=3),
        library.BaggingRegressor(max_features=3, bootstrap_features=True),
        library.BaggingClassifier(KNeighborsClassifier(1), max_samples=4, max_features=2),  # Some lack a class.
        library.BaggingRegressor(Ridge(), max_features=2),
    ]


def mixtures(library):
    return [
        library.VotingClassifier(CLASSIFIERS),
        library.VotingRegressor(REGRESSORS),
        library.StackingClassifier(CLASSIFIERS, cv=2),
        library.StackingRegressor(REGRESSORS, cv=2),
    ]


def name(model):
    return f"{type(model).__module__.partition('.')[0]}.{type(model).__name__}"


def fit(model, table=X, y=None):
    model = clone(model)
    model.set_params(**{"random_state": 0} if "random_state" in model.get_params() else {})
    return model.fit(table, target(model, SIGNAL) if y is None else y)


@pytest.mark.filterwarnings("error:X .* feature names")
@pytest.mark.parametrize("model", [*averages(en), *averages(sk)], ids=name)
def test_the_mean_of_the_members_is_the_ensemble(model):
    model = fit(model)
    found = member_predictions(model, REVERSED, probabilities=is_classifier(model))
    assert len(found) == model.n_estimators
    np.testing.assert_allclose(found.mean(0), model.predict_proba(X) if is_classifier(model) else model.predict(X))
    if is_classifier(model):
        np.testing.assert_array_equal(member_predictions(model, REVERSED), model.classes_[found.argmax(axis=2)])


@pytest.mark.parametrize("n_classes", [0, 1, 2, 4])
@pytest.mark.parametrize("family", ["RandomForest", "Bagging", "AdaBoost"])
def test_our_trees_share_one_conversion(family, n_classes, monkeypatch):
    table, signal = mixed()
    model = getattr(en, family + ("Classifier" if n_classes else "Regressor"))(n_estimators=7, random_state=0)
    model.fit(table, target(model, signal, n_classes))
    expected = [tree.predict(table) for tree in model.estimators_]
    calls, convert = [], Schema.convert
    monkeypatch.setattr(Schema, "convert", lambda *arguments: calls.append(1) or convert(*arguments))
    monkeypatch.setattr(members, "_LEAVES_AT_ONCE", 500)
    np.testing.assert_array_equal(member_predictions(model, pl.from_pandas(table)), expected)
    assert len(calls) == 1


@pytest.mark.parametrize("library", [en, sk], ids=["ours", "theirs"])
@pytest.mark.parametrize("member", [None, GaussianNB()])
def test_adaboosts_weighted_vote_is_the_ensemble(library, member):
    model = fit(library.AdaBoostClassifier(member, n_estimators=6))
    found = member_predictions(model, REVERSED)
    votes = np.tensordot(model.estimator_weights_[: len(found)], found[:, :, None] == model.classes_, 1)
    np.testing.assert_array_equal(model.classes_[votes.argmax(axis=1)], model.predict(X))


@pytest.mark.parametrize("y", [LABELS, np.searchsorted(["a", "b", "c"], LABELS) + 1], ids=["text", "from 1"])
@pytest.mark.parametrize("model", [*mixtures(en), *mixtures(sk)], ids=name)
def test_voters_and_stacked_members_answer_as_if_alone(model, y):
    y = y if is_classifier(model) else SIGNAL
    alone, model = [fit(member, y=y) for _, member in model.estimators if member != "drop"], fit(model, y=y)
    np.testing.assert_array_equal(member_predictions(model, REVERSED), [member.predict(X) for member in alone])
    if is_classifier(model):
        found = member_predictions(model, REVERSED, probabilities=True)
        np.testing.assert_allclose(found, [member.predict_proba(X) for member in alone])


@pytest.mark.parametrize("y", [LABELS, np.searchsorted(["a", "b", "c"], LABELS) + 1], ids=["text", "from 1"])
@pytest.mark.parametrize("library", [en, sk], ids=["ours", "theirs"])
def test_members_that_came_fitted_are_not_decoded(library, y):
    member = fit(GaussianNB(), y=y)
    vote = library.VotingClassifier([("frozen", FrozenEstimator(member)), ("fresh", GaussianNB())], voting="soft")
    stack = library.StackingClassifier([("one", member), ("two", member)], cv="prefit")
    for model in (vote, stack):
        np.testing.assert_array_equal(member_predictions(model.fit(X, y), X), [member.predict(X)] * 2)


@pytest.mark.parametrize("library", [en, sk], ids=["ours", "theirs"])
def test_wrappers_are_opened(library):
    pipeline = make_pipeline("passthrough", StandardScaler(), library.RandomForestRegressor(3))
    model = FrozenEstimator(GridSearchCV(pipeline, {"randomforestregressor__max_depth": [2]}, cv=2).fit(X, SIGNAL))
    np.testing.assert_allclose(member_predictions(model, REVERSED).mean(axis=0), model.predict(X))


@pytest.mark.parametrize("library", [en, sk], ids=["ours", "theirs"])
def test_sparse_tables_and_gaps(library):
    for table in (sparse.csc_array(X_ARRAY.clip(0)), np.where(X_ARRAY > 1, np.nan, X_ARRAY)):
        for model in (library.RandomForestRegressor(3), library.BaggingRegressor(max_features=2)):
            model = fit(model, table)
            np.testing.assert_allclose(member_predictions(model, table).mean(axis=0), model.predict(table))


def test_our_voters_may_need_numbered_labels_or_lack_a_class():
    partial = FrozenEstimator(fit(GaussianNB(), X[LABELS != "a"], LABELS[LABELS != "a"]))
    voters = [("xgboost", XGBClassifier(n_estimators=2)), ("partial", partial), ("tree", en.DecisionTreeClassifier())]
    model = fit(en.VotingClassifier(voters, voting="soft"))
    found = member_predictions(model, REVERSED, probabilities=True)
    np.testing.assert_allclose(found.mean(axis=0), model.predict_proba(X), atol=1e-6)
    np.testing.assert_array_equal(member_predictions(model, REVERSED), model.classes_[found.argmax(axis=2)])


def test_members_may_read_texts():
    texts, y = ["good film", "bad film", "good fun", "bad plot"] * 5, ["up", "down"] * 10
    reader = make_pipeline(CountVectorizer(), LogisticRegression())
    inside = make_pipeline(CountVectorizer(), sk.BaggingClassifier(LogisticRegression(), 2, random_state=0))
    for model in (fit(en.BaggingClassifier(reader, 2), texts, y), inside.fit(texts, y), [reader.fit(texts, y)] * 2):
        assert member_predictions(model, texts).tolist() == [y, y]


def test_a_list_is_aligned_by_label_and_by_name():
    first, second = LABELS != "c", LABELS != "a"
    soft, hard = (
        fit(GaussianNB(), X[first], LABELS[first]),
        fit(RidgeClassifier(), X[second][["c", "a"]], LABELS[second]),
    )
    found = member_predictions([soft, hard], REVERSED, probabilities=True)
    np.testing.assert_allclose(found[0], np.pad(soft.predict_proba(X), [(0, 0), (0, 1)]))
    np.testing.assert_array_equal(found[1], hard.predict(X[["c", "a"]])[:, None] == ["a", "b", "c"])


@pytest.mark.parametrize("table", [X, X_ARRAY], ids=["frame", "array"])
def test_a_list_of_other_libraries_boosters(table):
    y = np.searchsorted(["a", "b", "c"], LABELS)
    for kinds, own in [
        ((LGBMClassifier, XGBClassifier, CatBoostClassifier), y),
        ((LGBMRegressor, XGBRegressor, CatBoostRegressor), SIGNAL),
    ]:
        options = [{"verbose": -1}, {}, {"verbose": 0, "allow_writing_files": False}]
        models = [kind(n_estimators=3, **each).fit(table, own) for kind, each in zip(kinds, options, strict=True)]
        found = member_predictions(models, REVERSED if table is X else X)
        np.testing.assert_array_equal(found, [model.predict(table).ravel() for model in models])


@pytest.mark.parametrize(
    "model",
    [
        en.GradientBoostingRegressor(),
        en.HistGradientBoostingClassifier(),
        en.OutputCodeClassifier(),
        en.IsolationForest(),
        en.RandomTreesEmbedding(),
        sk.GradientBoostingClassifier(),
        sk.HistGradientBoostingRegressor(),
        sk.IsolationForest(),
    ],
    ids=name,
)
def test_members_without_the_target_are_refused(model):
    with pytest.raises(TypeError, match=f"members of {type(model).__name__} do not predict the target"):
        member_predictions(model, X)


def test_bad_input_is_named():
    for library in (en, sk):
        with pytest.raises(NotFittedError):
            member_predictions(library.RandomForestRegressor(), X)
        with pytest.raises(ValueError, match="several outputs"):
            member_predictions(fit(library.RandomForestRegressor(2), y=X_ARRAY), X)
        with pytest.raises(ValueError, match="are regressors"):
            member_predictions(fit(library.StackingClassifier(REGRESSORS, cv=2)), X)
        with pytest.raises(ValueError, match="'b b'"):
            member_predictions(fit(library.BaggingRegressor()), X.drop(columns="b b"))
    with pytest.raises(TypeError, match="Ridge has no members"):
        member_predictions(fit(Ridge()), X)
    with pytest.raises(TypeError, match="fitted estimators, and nothing else"):
        member_predictions(REGRESSORS, X)
    with pytest.raises(ValueError, match="needs classifiers"):
        member_predictions([fit(Ridge())], X, probabilities=True)
    with pytest.raises(ValueError, match="all fitted classifiers, or all fitted regressors"):
        member_predictions([fit(Ridge()), fit(GaussianNB())], X)
    with pytest.raises(ValueError, match="same labels"):
        member_predictions([fit(GaussianNB()), fit(GaussianNB(), y=SIGNAL > 0)], X)
