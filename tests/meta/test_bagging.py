import copy

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from catalogue import answers, mixed, numbers, target
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ensemblage.forests import DecisionTreeClassifier, DecisionTreeRegressor
from ensemblage.meta import BaggingClassifier, BaggingRegressor
from ensemblage.meta.jobs import total_in_jobs
from ensemblage.perturb import Features, FlipLabels, Parameters, Rows, SmearTargets

pytestmark = pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")

MODELS = [
    BaggingClassifier(perturbations=[Rows(stratify=True), Features(3), FlipLabels()], random_state=0),
    BaggingRegressor(perturbations=[SmearTargets(), Parameters(splitter=["best", "random"])], random_state=0),
    BaggingClassifier(GaussianNB(), max_features=0.8, bootstrap_features=True, random_state=0),
    BaggingClassifier(RidgeClassifier(), perturbations=[Parameters(alpha=stats.loguniform(1, 99))], random_state=0),
    BaggingRegressor(KNeighborsRegressor(), perturbations=[Rows(0.5, replace=False), Features()], random_state=0),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=["trees", "smeared", "bayes", "voters", "neighbours"])


def fit(model, X, signal, parameters=None, **options):
    return clone(model).set_params(**(parameters or {})).fit(X, target(model, signal), **options)


def naive_answers(model, X):
    """By member, row and class."""
    for member, columns in zip(model.estimators_, model.estimators_features_, strict=True):
        if not hasattr(model, "classes_"):
            yield member.predict(X[:, columns])
        elif hasattr(member, "predict_proba"):
            known = pd.DataFrame(member.predict_proba(X[:, columns]), columns=member.classes_)
            yield known.reindex(columns=model.classes_, fill_value=0).to_numpy()
        else:
            yield member.predict(X[:, columns])[:, None] == model.classes_


class Spy(ClassifierMixin, BaseEstimator):
    """Keeps what it was given, and always predicts `says`."""

    def __init__(self, says=None):
        self.says = says

    def fit(self, X, y, sample_weight=None, tag=None):
        self.given_, self.classes_ = (X, y, sample_weight, tag), np.unique(y)
        return self

    def predict(self, X):
        return np.full(X.shape[0], self.classes_[0] if self.says is None else self.says)


@each_model
def test_answers_and_out_of_bag_estimates_are_means_of_members(model):
    X, signal = numbers(120)
    weights = np.arange(120) % 4
    fitted = fit(model, X, signal, {"oob_score": True, "n_estimators": 4}, sample_weight=weights)
    by_member = np.array(list(naive_answers(fitted, X)), float)
    assert_allclose(answers(fitted, X), by_member.mean(axis=0), atol=1e-14)
    assert not any((weights[rows] == 0).any() for rows in fitted.estimators_samples_)
    unseen = np.array([~np.isin(np.arange(120), rows) & (weights > 0) for rows in fitted.estimators_samples_])
    covered = unseen.any(axis=0)
    estimates = fitted.oob_decision_function_ if hasattr(fitted, "classes_") else fitted.oob_prediction_
    expected = [by_member[unseen[:, row], row].mean(axis=0) for row in np.flatnonzero(covered)]
    assert_allclose(estimates[covered], expected, atol=1e-14)
    assert np.isnan(estimates[~covered]).all()
    assert fitted.oob_coverage_ == covered.sum() / 90


@each_model
def test_jobs_and_warm_starts_change_no_bit(model):
    X, signal = numbers(200)
    expected = answers(fit(model, X, signal, {"n_estimators": 19, "n_jobs": 1}), X)
    with joblib.parallel_config("threading"):
        in_steps = fit(model, X, signal, {"n_estimators": 5, "warm_start": True, "n_jobs": 3})
        in_steps.set_params(n_estimators=19).fit(X, target(model, signal))
        assert_array_equal(answers(in_steps, X), expected)
    assert len(in_steps.estimators_samples_) == 19


@settings(max_examples=20)
@given(st.integers(1, 40), st.integers(2, 9))
def test_rounding_does_not_depend_on_the_workers(n_items, n_jobs):
    items = list(np.random.default_rng(0).lognormal(0, 5, (n_items, 50)))
    with joblib.parallel_config("threading"):
        alone, shared = (total_in_jobs(np.copy, np.add, items, each) for each in (1, n_jobs))
    assert_array_equal(alone, shared)
    assert_allclose(alone, sum(items))


def test_members_can_be_fitted_in_other_processes():
    X, signal = numbers()
    assert_array_equal(*(answers(fit(MODELS[2], X, signal, {"n_jobs": n_jobs}), X) for n_jobs in (1, 2)))


@each_model
def test_containers_and_single_records_give_the_same_answers(model):
    X, signal = numbers(100)
    frame, expected = pd.DataFrame(X, columns=list("abcde")), answers(fit(model, X, signal), X)
    for table in (frame, pl.from_pandas(frame), pa.Table.from_pandas(frame)):
        fitted = fit(model, table, signal)
        assert_allclose(answers(fitted, table), expected, atol=1e-12)
        assert_allclose(answers(fitted, frame[frame.columns[::-1]]), expected, atol=1e-12)
        one = getattr(fitted, "predict_proba_one", fitted.predict_one)
        assert_allclose(one(frame.iloc[7].to_dict()), expected[7], atol=1e-12)


class TestTrees:
    @settings(max_examples=25)
    @given(st.integers(0, 99), st.integers(1, 5), st.booleans(), st.sampled_from([np.asarray, sparse.csr_array]))
    def test_each_is_the_tree_of_its_own_rows_and_columns(self, seed, n_columns, repeats, container):
        X, y = numbers(60, seed)
        X[abs(X) < 0.6], X[::7, 1] = 0, np.nan
        tree = DecisionTreeRegressor(max_depth=3, max_features=0.7)
        model = BaggingRegressor(tree, 2, max_features=n_columns, bootstrap_features=repeats, random_state=seed)
        model.fit(container(X), y)
        for member, rows, columns in zip(model, model.estimators_samples_, model.estimators_features_, strict=True):
            alone = clone(member).fit(X[:, columns], y, np.bincount(rows, minlength=60))
            assert_allclose(member.predict(X[rows][:, columns]), alone.predict(X[rows][:, columns]))

    def test_a_subspace_keeps_its_names_and_categories(self):
        X, y = mixed()
        model = BaggingRegressor(max_features=3, random_state=0).fit(X, y)
        own = zip(model, model.estimators_features_, strict=True)
        assert_allclose(np.mean([tree.predict(X.iloc[:, at[::-1]]) for tree, at in own], axis=0), model.predict(X))
        assert model.feature_importances_.sum() == pytest.approx(1)

    def test_drawn_parameters_act(self):
        model = BaggingRegressor(perturbations=[Parameters(max_depth=range(1, 4))], random_state=0).fit(*numbers())
        assert [tree.get_depth() for tree in model] == [tree.max_depth for tree in model]
        assert {tree.max_depth for tree in model} == {1, 2, 3}

    def test_class_weights_and_constraints_act_in_a_subspace(self):
        X, signal = numbers()
        tree = DecisionTreeClassifier(monotonic_cst=[0, 0, 0, 1, 0], class_weight="balanced")
        model = BaggingClassifier(tree, max_features=3, random_state=0).fit(X, signal > 1)
        assert_allclose(model[0].tree_.value[0, 0], 0.5, atol=0.1)
        assert (model.predict_proba(X + np.eye(5)[3]) >= model.predict_proba(X))[:, 1].all()


class TestOtherMembers:
    def test_they_get_the_users_columns_and_labels_and_only_their_own_rows(self):
        X, signal = mixed()
        model = fit(BaggingClassifier(Spy(), 2, max_features=3, random_state=0), X, signal)
        table, labels, weights, _ = model[1].given_
        rows, counts = np.unique_counts(model.estimators_samples_[1])
        assert table.equals(X.iloc[rows, model.estimators_features_[1]])
        assert_array_equal(labels, target(model, signal)[rows])
        assert_array_equal(weights, counts)

    def test_a_pipeline_gets_repeated_rows(self):
        X, y = numbers()
        model = BaggingRegressor(make_pipeline(StandardScaler(), Ridge()), 1).fit(X, y)
        assert_allclose(model[0][0].mean_, X[model.estimators_samples_[0]].mean(axis=0))

    def test_weights_act_on_a_member_that_takes_none(self):
        X, y = np.zeros((200, 1)), np.arange(200) % 2
        model = BaggingRegressor(KNeighborsRegressor(200), bootstrap=False, random_state=0).fit(X, y, 1 + 8 * y)
        assert model.predict_one([0]) == pytest.approx(0.9, abs=0.03)

    @pytest.mark.parametrize("member", [LogisticRegression(), RidgeClassifier()])
    def test_bags_may_lack_classes(self, member):
        y = np.repeat(["c", "a", "b"], 10)
        X = 9.0 * (y[:, None] == ["a", "b", "c"])
        model = BaggingClassifier(member, 30, max_samples=3, random_state=0).fit(X, y)
        assert {len(each.classes_) for each in model} == {1, 2, 3}
        assert_allclose(model.predict_proba(X), np.mean(list(naive_answers(model, X)), axis=0), atol=1e-14)
        assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))
        assert_array_equal(model.classes_[model.decision_function(X).argmax(axis=1)], y)
        assert_array_equal(model.predict(X), y)

    def test_a_tiny_probability_of_either_class_survives(self):
        model = BaggingClassifier(GaussianNB(), bootstrap=False).fit([[-1], [1], [9], [11]], [0, 0, 1, 1])
        assert_allclose(model.predict_proba([[0], [10]]), [[1, np.exp(-50)], [np.exp(-50), 1]], rtol=1e-4)

    def test_ties_in_a_vote_are_fair_and_depend_on_the_row_alone(self):
        X, y = mixed(1000)[0], np.tile(["a", "a", "b", "c"], 250)
        model = BaggingClassifier(Spy("a"), 1, warm_start=True, random_state=0).fit(X, y)
        predicted = model.set_params(estimator__says="c", n_estimators=2).fit(X, y).predict(X)
        assert set(predicted) == {"a", "c"} and 450 < (predicted == "a").sum() < 550
        assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], predicted)
        for table in (pl.from_pandas(X), X.astype(object), X.convert_dtypes()):
            assert_array_equal(model.predict(table[::-1]), predicted[::-1])
        assert [model.predict_one(record) for record in X[:30].to_dict("records")] == predicted[:30].tolist()

    def test_texts_kernels_and_several_outputs(self):
        texts = make_pipeline(CountVectorizer(), MultinomialNB())
        assert BaggingClassifier(texts).fit(["good day", "bad day"] * 20, [1, 0] * 20).predict_one("so good") == 1
        X, signal = numbers(80)
        linear, kernel = (BaggingClassifier(SVC(kernel=name), random_state=0) for name in ("linear", "precomputed"))
        expected = fit(linear, X, signal).decision_function(X[:9])
        assert_allclose(fit(kernel, X @ X.T, signal).decision_function(X[:9] @ X.T), expected, atol=0.01)
        assert BaggingRegressor(Ridge(), oob_score=True).fit(X, X[:, :2]).oob_prediction_.shape == (80, 2)

    def test_metadata_is_routed_with_its_rows(self):
        X, signal = numbers(40)
        with pytest.raises(ValueError, match="enable_metadata_routing"):
            BaggingClassifier(Spy()).fit(X, signal > 0, tag=signal)
        with config_context(enable_metadata_routing=True):
            model = BaggingClassifier(Spy().set_fit_request(tag=True)).set_fit_request(groups=True)
            params = {"tag": X[:, 0], "groups": np.arange(40) // 4}
            run = cross_validate(model, X, signal > 0, cv=GroupKFold(2), params=params, return_estimator=True)
        table, _, _, tag = run["estimator"][0][0].given_
        assert_array_equal(tag, table[:, 0])
        assert len(table) % 4 == 0


class EveryOtherRow:
    def perturb(self, bag, rng):
        return bag.replace(counts=bag.counts * (np.arange(len(bag.counts)) % 2 == rng.integers(2)))


class Returning:
    def __init__(self, **changes):
        self.changes = changes

    def perturb(self, bag, rng):
        return bag.replace(**self.changes)


class TestOutOfBagIsHonest:
    @pytest.mark.parametrize("member", [None, KNeighborsClassifier(1)])
    @pytest.mark.parametrize("rows", [Rows(), Rows(balance=True), Rows(0.5, replace=False), EveryOtherRow()])
    def test_under_groups(self, member, rows):
        rng, subjects = np.random.default_rng(0), np.repeat(np.arange(80), 5)
        X, y = rng.normal(size=(80, 6))[subjects], rng.integers(2, size=80)[subjects]
        model = BaggingClassifier(member, 20, perturbations=[rows], oob_score=True, random_state=0)
        assert model.fit(X, y).oob_score_ > 0.9
        assert model.fit(X, y, groups=subjects).oob_score_ < 0.65

    def test_in_time_blocks(self):
        y = np.convolve(np.random.default_rng(0).normal(size=2009), np.ones(10), "valid")  # A memory of ten steps.
        model, time = BaggingRegressor(n_estimators=40, oob_score=True, random_state=0), np.arange(2000)[:, None]
        assert model.fit(time, y).oob_score_ > 0.8
        assert model.set_params(perturbations=[Rows(block=20)]).fit(time, y).oob_score_ < 0.02

    def test_flipped_labels_do_not_judge(self):
        X = np.arange(400)[:, None] % 2
        model = BaggingClassifier(n_estimators=20, perturbations=[FlipLabels(0.3)], oob_score=True, random_state=0)
        assert model.fit(X, X[:, 0]).oob_score_ == 1
        assert model.predict_proba_one([1])[1] == pytest.approx(0.7, abs=0.03)


@pytest.mark.parametrize(
    "changes",
    [
        {"counts": np.zeros(30)},
        {"counts": np.full(30, 0.5)},
        {"counts": np.ones(29)},
        {"columns": [5]},
        {"columns": []},
        {"y": np.full(30, 3)},
        {"y": np.full(30, np.nan)},
        {"weights": -np.ones(30)},
        {"barred": [True]},
        {"parameters": None},
    ],
)
def test_a_bad_bag_from_a_users_perturbation_is_refused(changes):
    with pytest.raises(ValueError, match=r"Returning.*must return"):
        fit(BaggingClassifier(perturbations=[Returning(**changes)]), *numbers(30))


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"perturbations": [Rows()], "max_samples": 0.5}, "max_samples"),
        ({"perturbations": [Features()], "max_features": 1}, "max_features"),
        ({"perturbations": [Rows]}, "perturbations"),
        ({"perturbations": [Parameters(depth=[1])]}, "depth"),
        ({"perturbations": [Parameters(max_depth=[0])]}, "max_depth"),
        ({"bootstrap": False, "oob_score": True}, "oob_score"),
        ({"bootstrap": False, "max_samples": 31}, "max_samples"),
        ({"max_features": 6}, "max_features"),
        ({"warm_start": True, "n_estimators": 11, "estimator": Ridge()}, "cannot mix"),
    ],
)
def test_conflicts_are_refused_and_keep_the_earlier_model(parameters, cause):
    X, y = numbers(30)
    before = copy.deepcopy(model := BaggingRegressor().fit(X, y))
    with pytest.raises(ValueError, match=cause):
        model.set_params(**parameters).fit(X, y)
    assert_array_equal(model.predict(X), before.predict(X))
