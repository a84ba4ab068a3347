import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn.ensemble
import sklearn.tree
from catalogue import answers, mixed, numbers, target
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.dummy import DummyRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from ensemblage import AdaBoostClassifier, AdaBoostRegressor, DecisionTreeClassifier, DecisionTreeRegressor
from ensemblage.boosting import adaboost_trees
from ensemblage.boosting.adaboost_members import draw_counts
from ensemblage.engine.deep import series
from ensemblage.engine.median import weighted_medians

LOSSES = {"linear": lambda e: e, "square": lambda e: e**2, "exponential": lambda e: 1 - np.exp(-e)}


def naive_medians(values, weights):
    return np.array([min(v for v in row if weights[row <= v].sum() >= weights.sum() / 2) for row in values])


def replay(model, X, y):
    """The errors and weights that the papers give the model's members, and the rows' weights before each."""
    shares, rounds = np.full(len(y), 1 / len(y)), []
    for member in model:
        if is_classifier(model):
            losses, rivals = member.predict(X) != y, model.n_classes_ - 1
        else:
            errors = abs(member.predict(X) - y)
            losses, rivals = LOSSES[model.loss](errors / errors.max()), 1
        error = shares @ losses
        weight = model.learning_rate * np.log(rivals * (1 - error) / error)
        rounds.append((error, weight, shares))
        shares = shares * np.exp(weight * losses)
        shares /= shares.sum()
    return map(np.array, zip(*rounds, strict=True))


def awkward():
    """With a column of more categories than one word holds."""
    X, signal = mixed(900)
    return X.assign(town=[f"town {round(value * 25)}" for value in signal + X.index % 3 / 9]), signal


def with_zeros():
    X, signal = numbers()
    X[abs(X) < 0.5], X[::17, 0] = 0, np.nan
    return sparse.csr_array(X), signal


def test_a_worked_example():
    X, y = np.arange(10)[:, None], np.array([1, 1, 1, -1, -1, -1, 1, 1, 1, -1])
    model = AdaBoostClassifier(n_estimators=3, random_state=0).fit(X, y)
    assert_allclose(model.estimator_errors_, [3 / 10, 3 / 14, 2 / 11])
    assert_allclose(model.estimator_weights_, np.log([7 / 3, 11 / 3, 9 / 2]))
    assert list(model.staged_score(X, y)) == [0.7, 0.7, 1]
    assert model.stop_reason_ == "n_estimators"


@pytest.mark.parametrize("table", [numbers, awkward, with_zeros])
@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (AdaBoostClassifier(), 2),
        (AdaBoostClassifier(DecisionTreeClassifier(max_depth=2, class_weight={"a": 0, "b": 2}), learning_rate=0.5), 4),
        (AdaBoostClassifier(DecisionTreeClassifier(ccp_alpha=0.03, criterion="entropy", splitter="random")), 3),
        (AdaBoostRegressor(), 0),
        (AdaBoostRegressor(DecisionTreeRegressor(), loss="square"), 0),
        (AdaBoostRegressor(loss="exponential", learning_rate=0.5), 0),
    ],
)
def test_rounds_and_answers_follow_from_the_members(model, n_classes, table):
    X, signal = table()
    y = target(model, signal, n_classes)
    model = clone(model).set_params(n_estimators=6, random_state=0).fit(X, y)
    errors, weights, _ = replay(model, X, y)
    assert len(model) > 1
    assert_allclose(model.estimator_errors_[: len(model)], errors)
    assert_allclose(model.estimator_weights_[: len(model)], weights)
    by_member = np.column_stack([member.predict(X) for member in model])
    if n_classes:
        votes = np.column_stack([(by_member == label) @ weights for label in model.classes_])
        expected = model.classes_[votes.argmax(axis=1)]
    else:
        expected = naive_medians(by_member, weights)
    assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize("kind", [AdaBoostClassifier, AdaBoostRegressor])
def test_each_tree_is_the_one_that_its_weights_give(kind):
    X, signal = numbers(200)
    y = target(kind(), signal, 2)
    model = kind(n_estimators=5, random_state=0).fit(X, y)
    for member, shares in zip(model, list(replay(model, X, y))[2], strict=True):
        weights = shares if is_classifier(model) else draw_counts(member.random_state, shares)
        assert_allclose(answers(member, X), answers(clone(member).fit(X, y, weights), X))


@pytest.mark.parametrize("member", [None, sklearn.tree.DecisionTreeClassifier(max_depth=1)])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_it_is_scikit_learns_samme(member, n_classes):
    X, signal = numbers(1500)
    X, y = X.astype(np.float32), target(AdaBoostClassifier(), signal, n_classes)
    ours, theirs = (
        kind(member, n_estimators=8, random_state=0).fit(X, y)
        for kind in (AdaBoostClassifier, sklearn.ensemble.AdaBoostClassifier)
    )
    for name in ("estimator_errors_", "estimator_weights_", "feature_importances_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name))
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-12)


@pytest.mark.parametrize(
    "model",
    [
        AdaBoostClassifier(),
        AdaBoostClassifier(KNeighborsClassifier()),
        AdaBoostRegressor(),
        AdaBoostRegressor(LinearRegression()),
    ],
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_stage_is_the_model_with_fewer_members(model, n_classes):
    X, signal = numbers(100)
    models = [clone(model).set_params(n_estimators=size, random_state=0) for size in (1, 2, 3)]
    models = [each.fit(X, target(model, signal, n_classes)) for each in models]
    for name in ("predict", "predict_proba", "decision_function") if is_classifier(model) else ("predict",):
        assert_array_equal(list(getattr(models[-1], f"staged_{name}")(X)), [getattr(each, name)(X) for each in models])


@pytest.mark.parametrize("kind", [AdaBoostClassifier, AdaBoostRegressor])
def test_large_tables_go_in_parts_and_on_threads_to_the_same_result(kind, monkeypatch):
    X, signal = mixed()

    def results():
        model = kind(n_estimators=7, random_state=0).fit(X, target(kind(), signal))
        return model.predict(X), *model.staged_predict(X)

    expected = results()
    monkeypatch.setattr(series, "_BRIEF_VISITS", 0)
    monkeypatch.setattr(adaboost_trees, "_ANSWERS_IN_CACHE", 500)
    monkeypatch.setattr(adaboost_trees, "_ANSWERS_IN_MEMORY", 500)
    assert_array_equal(results(), expected)


@given(st.data(), st.integers(1, 20))
def test_weighted_medians(data, width):
    cells = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([0.0, 1.0, 5e-324])
    values = np.array(data.draw(st.lists(st.lists(cells, min_size=width, max_size=width), min_size=1, max_size=3)))
    weights = np.array(data.draw(st.lists(st.integers(1, 4), min_size=width, max_size=width)), float)
    assert_array_equal(weighted_medians(values, weights), naive_medians(values, weights))


class TestStoppingAndProbabilities:
    def test_a_unanimous_vote_is_confident(self):
        X, y = make_blobs(300, centers=10, cluster_std=0.05, random_state=0)
        model = AdaBoostClassifier(DecisionTreeClassifier()).fit(X, y)
        assert (len(model), model.stop_reason_) == (1, "perfect_fit")
        assert_allclose(model.predict_proba(X).max(axis=1), 0.99)

    @pytest.mark.parametrize("depth", [1, 6])
    def test_probabilities_beat_scikit_learns(self, depth):
        (X, signal), (new, new_signal) = numbers(1000), numbers(1000, seed=1)
        y, new_y = (np.digitize(each, [-0.5, 0.5]) for each in (signal, new_signal))
        model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth), random_state=0).fit(X, y)
        theirs = np.exp(model.decision_function(new) / 2)
        assert log_loss(new_y, model.predict_proba(new)) < 0.9 * log_loss(new_y, theirs / theirs.sum(axis=1)[:, None])

    @pytest.mark.parametrize("learning_rate", [4, 1e100])
    @pytest.mark.parametrize("kind", [AdaBoostClassifier, AdaBoostRegressor])
    @pytest.mark.filterwarnings("error")
    def test_weights_stay_finite(self, kind, learning_rate):
        X = numbers(100)[0]
        y = (X[:, 0] > 0) ^ (np.arange(100) < 2)
        model = kind(n_estimators=1000, learning_rate=learning_rate, random_state=0).fit(X, y)
        for values in (model.estimator_weights_, model.estimator_errors_, answers(model, X)):
            assert np.isfinite(values).all()
        assert (model.stop_reason_ == "n_estimators") == (len(model) == 1000)

    @pytest.mark.filterwarnings("error")
    def test_targets_whose_difference_overflows(self):
        X, signal = numbers(100)
        assert np.isfinite(AdaBoostRegressor(random_state=0).fit(X, np.tanh(signal) * 1.7e308).predict(X)).all()

    def test_a_member_at_chance_is_discarded_and_its_error_kept(self):
        model = AdaBoostClassifier(n_estimators=3).fit(np.zeros((7, 1)), [0, 0, 0, 0, 1, 1, 1])
        assert (len(model), model.stop_reason_) == (1, "no_better_than_chance")
        assert_allclose(model.estimator_errors_, [3 / 7, 1 / 2, 1])
        assert_allclose(model.estimator_weights_, [np.log(4 / 3), 0, 0])

    def test_a_first_member_at_chance(self):
        X, y = np.zeros((8, 1)), np.arange(8) % 2
        with pytest.raises(ValueError, match="no better than chance"):
            AdaBoostClassifier().fit(X, y)
        model = AdaBoostRegressor(DummyRegressor(strategy="constant", constant=0.5)).fit(X, y)
        assert (model.predict_one([0]), model.stop_reason_) == (0.5, "no_better_than_chance")


class Spy(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        self.seen_ = X, y, sample_weight
        return super().fit(X, y, sample_weight)


class TestAnyMember:
    @pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
    @pytest.mark.parametrize("last", [LogisticRegression(), KNeighborsClassifier()], ids=["weighted", "sampled"])
    def test_a_pipeline_reads_the_users_table_by_name(self, convert, last):
        X, signal = mixed(100)
        columns, y = (
            {"count": X["count"].tolist(), "shop": X["shop"].fillna("").tolist()},
            np.where(signal > 2, "a", "b"),
        )
        member = make_pipeline(make_column_transformer((StandardScaler(), [0]), (OneHotEncoder(), [1])), last)
        model = AdaBoostClassifier(member, n_estimators=3, random_state=0).fit(convert(columns), y, np.arange(100) % 9)
        expected = model.predict_proba(convert(columns))
        assert_array_equal(model.predict_proba(convert({"extra": y, **dict(reversed(columns.items()))})), expected)
        assert_array_equal(model.predict_proba_one({name: own[5] for name, own in columns.items()}), expected[5])
        assert list(model.feature_names_in_) == ["count", "shop"]
        with pytest.raises(ValueError, match="'shop'"):
            model.predict(convert({"count": columns["count"], "shops": columns["shop"]}))

    def test_members_see_the_users_labels_and_no_row_of_weight_zero(self):
        X, signal = numbers(60)
        y, weights = target(Spy(), signal), np.arange(60) % 3
        X[weights == 0], y[weights == 0] = np.inf, "z"
        model = AdaBoostClassifier(make_pipeline(Spy()), n_estimators=1).fit(X, y, weights)
        seen, labels, own_weights = model[0][-1].seen_
        assert_array_equal(seen, X[weights > 0])
        assert_array_equal(labels, y[weights > 0])
        assert_allclose(own_weights, weights[weights > 0] / 1.5)
        assert list(model.classes_) == ["a", "b", "c"]

    def test_routed_weights(self):
        X, signal = numbers(60)
        with config_context(enable_metadata_routing=True):
            steps = StandardScaler().set_fit_request(sample_weight=False), Spy().set_fit_request(sample_weight=True)
            model = AdaBoostClassifier(make_pipeline(*steps), n_estimators=1).fit(X, signal > 0)
        assert_allclose(model[0][-1].seen_[2], np.ones(60))

    def test_a_sample_may_lack_a_class_but_keeps_two(self):
        X, y = np.arange(30.0)[:, None], np.array(["a"] + ["b"] * 28 + ["c"])
        model = AdaBoostClassifier(KNeighborsClassifier(1), n_estimators=1, random_state=0)
        model.fit(X, y, np.r_[1e-9, np.ones(28), 1e-6])
        assert list(model[0].classes_) == ["b", "c"]
        assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], model[0].predict(X))

    def test_texts(self):
        texts, y = ["good film", "bad film", "good plot", "bad plot"], [1, 0, 1, 0]
        model = AdaBoostClassifier(make_pipeline(CountVectorizer(), MultinomialNB())).fit(texts, y)
        assert (model.predict(["bad acting"]), model.predict_one("good acting")) == (0, 1)

    def test_wrong_members_are_named(self):
        X, signal = numbers(30)
        with pytest.raises(ValueError, match=r"LinearRegression predicted.*not one of the classes"):
            AdaBoostClassifier(LinearRegression()).fit(X, signal > 0)
        with pytest.raises(ValueError, match="max_depth"):
            AdaBoostRegressor(DecisionTreeRegressor(max_depth=0)).fit(X, signal)
        assert not hasattr(AdaBoostRegressor(LinearRegression()).fit(X, signal), "feature_importances_")
