import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn.ensemble
from catalogue import answers, members, mixed, numbers, target
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import nnls
from scipy.special import softmax
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import RepeatedStratifiedKFold, TimeSeriesSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import ensemblage as en
from ensemblage import MultiResponseLinearRegression, StackingClassifier, StackingRegressor
from ensemblage.meta.least_squares import NonNegativeRegression
from ensemblage.meta.second_learner import second_inputs

X, SIGNAL = numbers()
LABELS = np.array(["mid", "low", "top"])[np.digitize(SIGNAL, [-0.5, 0.5])]
TWO = [("linear", LogisticRegression()), ("near", KNeighborsClassifier())]


@pytest.mark.parametrize("y", [LABELS, SIGNAL > 0], ids=["three", "two"])
@pytest.mark.parametrize("passthrough", [False, True])
def test_with_the_same_second_learner_it_is_scikit_learn_s(y, passthrough):
    named = [*TWO, ("margin", RidgeClassifier()), ("number", Ridge())]
    ours, theirs = (
        kind(named, LogisticRegression(), passthrough=passthrough).fit(X, y)
        for kind in (StackingClassifier, sklearn.ensemble.StackingClassifier)
    )
    for method in ("transform", "predict_proba", "decision_function"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-9)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert ours.stack_method_ == theirs.stack_method_
    assert [ours.predict_one(row) for row in X[:9]] == theirs.predict(X[:9]).tolist()


@pytest.mark.parametrize("y", [LABELS, SIGNAL > 0], ids=["three", "two"])
@pytest.mark.parametrize("log", [False, True])
def test_the_out_of_fold_matrix_is_kept(y, log):
    model = StackingClassifier(TWO, stack_method="predict_log_proba" if log else "auto").fit(X, y)
    unseen = [cross_val_predict(member, X, y, method="predict_proba") for _, member in TWO]
    assert_allclose(model.oof_predictions_, second_inputs(unseen, log=log))
    assert type(model.final_estimator_) is (LogisticRegression if log else MultiResponseLinearRegression)


def test_log_odds_are_finite():
    assert_allclose(second_inputs(np.array([[[0.2, 0.8], [1, 0]]]), log=True), np.log([[4], [1e-4]]))


def test_time_order_leaves_the_first_rows_out():
    named = [("line", Ridge()), ("near", KNeighborsRegressor())]
    model = StackingRegressor(named, LinearRegression(), cv=TimeSeriesSplit(3)).fit(X[:60], SIGNAL[:60])
    assert_array_equal(model.oof_rows_, np.arange(15, 60))
    assert_allclose(model.oof_predictions_[:15, 0], Ridge().fit(X[:15], SIGNAL[:15]).predict(X[15:30]))
    assert_allclose(model.final_estimator_.coef_, LinearRegression().fit(model.oof_predictions_, SIGNAL[15:60]).coef_)


def test_a_class_that_no_tested_row_has_keeps_its_column():
    y = np.append(["bare"] * 9, LABELS[9:])
    model = StackingClassifier(TWO, cv=TimeSeriesSplit(3)).fit(X, y)
    assert model.predict_proba(X).shape == (300, 4)
    assert model.predict_proba(X).min() > 0
    assert model.score(X, y) > 0.6


def test_repeated_folds_give_one_row_each():
    model = StackingClassifier(TWO, cv=RepeatedStratifiedKFold(n_splits=2, n_repeats=3), stack_method="predict")
    assert_allclose(model.fit(X, LABELS).oof_predictions_.sum(axis=1), np.full(300, 2))


def test_prefit_members_are_used_as_they_are():
    fitted = [(name, clone(member).fit(X[:150], LABELS[:150])) for name, member in TWO]
    model = StackingClassifier(fitted, cv="prefit").fit(X[150:], LABELS[150:])
    assert model.estimators_ == [member for _, member in fitted]
    assert not hasattr(model, "oof_predictions_")


@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
@pytest.mark.parametrize("with_forest", [False, True])
def test_passthrough_takes_text_dates_and_gaps(task, with_forest):
    (table, signal), (new, new_signal) = mixed(600), mixed(seed=1)
    stump = getattr(en, f"DecisionTree{task}")(max_depth=1, random_state=0)
    model = getattr(en, f"Stacking{task}")([("stump", stump)], members(task)[0][1] if with_forest else None)
    y, y_new = target(model, signal), target(model, new_signal)
    alone = model.fit(table, y).score(new, y_new)
    expected = answers(model.set_params(passthrough=True).fit(table, y), new)
    assert model.score(new, y_new) > alone + 0.1
    assert list(model.transform(new).columns) == list(model.get_feature_names_out())
    for row, record in enumerate(new[:25].to_dict("records")):
        assert_allclose(getattr(model, "predict_proba_one", model.predict_one)(record), expected[row])
    for convert in (
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda frame: frame.to_numpy(object),
        lambda it: it.set_axis(range(5), axis=1).set_axis(np.zeros(len(it))),
    ):
        assert_allclose(answers(model.fit(convert(table), y), convert(new)), expected, atol=1e-9)


def test_passthrough_keeps_a_sparse_table_sparse():
    table = sparse.hstack([X, sparse.random_array((300, 50_000), density=1e-4, rng=0)], format="csr")
    model = StackingRegressor([("stump", en.DecisionTreeRegressor(max_depth=1))], passthrough=True).fit(
        table, X[:, 1] + X[:, 0]
    )
    assert model.transform(table).format == "csr"
    assert model.score(table, X[:, 1] + X[:, 0]) > 0.99


def test_stacks_nest_as_members_and_as_second_learners():
    table, signal = mixed()
    inner = StackingRegressor(members("Regressor"), cv=2, passthrough=True)
    model = StackingRegressor([("inner", inner), *members("Regressor")], inner, cv=2, passthrough=True)
    assert model.fit(table, signal).score(*mixed(seed=1)) > 0.7


@pytest.mark.parametrize("final", [None, KNeighborsClassifier()])
def test_multilabel(final):
    y = np.column_stack([X[:, 0] > 0, X[:, 1] > 0, X[:, 2] > 1]).astype(int)
    model = StackingClassifier([*members("Classifier"), ("margin", RidgeClassifier())], final).fit(X, y)
    assert model.transform(X).shape == (300, 9)
    assert model.score(X, y) > 0.95
    assert_array_equal(model.predict_proba(X) > 0.5, model.predict(X))
    assert_array_equal(model.predict_one(X[0]), model.predict(X)[0])


def test_a_member_without_a_coefficient_is_asked_only_by_transform():
    named = [("line", Ridge()), ("flat", DummyRegressor(strategy="constant", constant=0.1))]
    model = StackingRegressor(named).fit(X, X[:, 0] + X[:, 3])
    assert model.final_estimator_.coef_[1] == 0
    assert model.transform(X)[:, 1].any()
    model.estimators_[1] = None
    assert model.score(X, X[:, 0] + X[:, 3]) > 0.99


def test_a_second_learner_that_takes_no_weights_is_refused_before_any_member_is_fitted():
    model = StackingRegressor([("would fail", Ridge(alpha=-1))], KNeighborsRegressor())
    with pytest.raises(TypeError, match="KNeighborsRegressor does not support sample weights"):
        model.fit(X, SIGNAL, np.arange(300))


def test_a_missing_method_is_named():
    with pytest.raises(ValueError, match="'bayes' has no decision_function"):
        StackingClassifier([("bayes", GaussianNB())], stack_method="decision_function").fit(X, LABELS)


class TestLeastSquares:
    @staticmethod
    def chances(n_classes, n_rows=400):
        rng = np.random.default_rng(0)
        y = np.arange(n_rows) % n_classes
        return softmax(rng.normal(size=(3, n_rows, n_classes)) + 1.5 * np.eye(n_classes)[y], axis=2), y

    @pytest.mark.parametrize("n_classes", [2, 3, 26])
    def test_each_class_is_fitted_on_its_own_probabilities(self, n_classes):
        chances, y = self.chances(n_classes)
        responses = np.column_stack([own @ nnls(own, y == label)[0] for label, own in enumerate(chances.T)])
        for inputs in (np.hstack(chances), second_inputs(chances)):
            model = MultiResponseLinearRegression().fit(inputs, y)
            assert_allclose(model.predict_proba(inputs), responses / responses.sum(axis=1, keepdims=True), atol=3e-4)
            assert_array_equal(model.predict(inputs), responses.argmax(axis=1))
            assert model.coef_.min() >= 0

    def test_a_class_that_every_member_rules_out_keeps_a_chance(self):
        y = np.arange(30) % 3
        for calibrate in (False, True):
            model = MultiResponseLinearRegression(calibrate=calibrate).fit(np.eye(3)[y], y)
            assert model.predict_proba([[1, 0, 0], [0, 0, 0]]).min() > 1e-11

    def test_calibrating_lowers_the_loss_and_changes_no_label(self):
        chances, y = self.chances(5)
        inputs = np.hstack(chances)
        plain, sharp = (MultiResponseLinearRegression(calibrate=it).fit(inputs[:200], y[:200]) for it in (False, True))
        assert_array_equal(plain.predict(inputs), sharp.predict(inputs))
        assert log_loss(y[200:], sharp.predict_proba(inputs[200:])) < 0.8 * log_loss(
            y[200:], plain.predict_proba(inputs[200:])
        )

    def test_other_columns_serve_every_class(self):
        model = MultiResponseLinearRegression().fit(X, LABELS)
        expected = LinearRegression(positive=True).fit(X, LABELS[:, None] == model.classes_)
        assert_allclose(model.coef_, expected.coef_, atol=1e-9)
        with pytest.raises(ValueError, match="columns='own'"):
            model.set_params(columns="own").fit(X, LABELS)

    def test_regression_with_weights_and_a_constant(self):
        table, weights = np.column_stack([X, np.full(300, 0.1)]), np.arange(300.0)
        model = NonNegativeRegression().fit(table, SIGNAL, weights)
        expected = LinearRegression(positive=True).fit(X, SIGNAL, weights)
        assert_allclose([*model.coef_, model.intercept_], [*expected.coef_, 0, expected.intercept_], atol=1e-9)

    @pytest.mark.parametrize("spoiled", [["a", "b"], [0.5, np.nan]])
    def test_a_column_that_is_no_prediction_is_named(self, spoiled):
        with pytest.raises(ValueError, match="column 'second'"):
            MultiResponseLinearRegression().fit(pd.DataFrame({"first": [0.1, 0.9], "second": spoiled}), [0, 1])
