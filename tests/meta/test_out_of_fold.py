import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, PredefinedSplit, RepeatedKFold, TimeSeriesSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR
from xgboost import XGBClassifier

from ensemblage.meta import answers
from ensemblage.meta.folds import make_folds, times_tested
from ensemblage.meta.out_of_fold import Entry, cross_fit
from ensemblage.meta.problem import Problem

X = np.random.default_rng(0).normal(size=(60, 3))
Y = X[:, 0] + X[:, 1] ** 2
LABELS = np.array(["low", "high"])[(Y > 1) * 1]


def outcome(estimator, problem, cv, **options):
    entry = Entry(estimator, answers.probabilities if problem.classes else answers.numbers)
    [result] = cross_fit([entry], problem, make_folds(cv, problem), **{"keep": False, "refit": False} | options)
    return result


def test_answers_are_those_of_cross_val_predict():
    result = outcome(LogisticRegression(), Problem.read(X, LABELS, classify=True), 5, keep=True, refit=True, n_jobs=1)
    assert_allclose(result.answers, cross_val_predict(LogisticRegression(), X, LABELS, method="predict_proba"))
    assert len(result.models) == 5
    assert_allclose(result.whole.coef_, LogisticRegression().fit(X, LABELS).coef_)


def test_a_precomputed_kernel_is_cut_both_ways():
    result = outcome(SVR(kernel="precomputed"), Problem.read(X @ X.T, Y, classify=False), 5)
    assert_allclose(result.answers[:, 0], cross_val_predict(SVR(kernel="precomputed"), X @ X.T, Y))


def test_repeats_are_averaged_and_untested_rows_are_left_out():
    problem, repeated = Problem.read(X, Y, classify=False), RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    splits = list(repeated.split(X))
    expected = np.mean([cross_val_predict(Ridge(), X, Y, cv=own) for own in (splits[:3], splits[3:])], axis=0)
    assert_allclose(outcome(Ridge(), problem, repeated).answers[:, 0], expected)
    assert len(outcome(Ridge(), problem, TimeSeriesSplit(3)).answers) == 45


@pytest.mark.parametrize("cv", [4, KFold(4), PredefinedSplit(np.arange(60) % 4)], ids=repr)
def test_a_row_of_weight_zero_is_in_no_fold(cv):
    problem = Problem.read(X, Y, np.arange(60) % 3 > 0, classify=False)
    assert_array_equal(times_tested(make_folds(cv, problem), 40), np.ones(40))


@pytest.mark.parametrize("member", [LogisticRegression(), XGBClassifier(n_estimators=3, n_jobs=1)], ids=type)
def test_a_fold_may_lack_a_class(member):
    y = np.append(LABELS[:-1], "bare")
    chances = outcome(member, Problem.read(X, y, classify=True), 5).answers
    assert chances[-1, 0] == 0 < chances[:, 0].max()
    assert_allclose(chances.sum(axis=1), 1, atol=1e-6)


def test_a_failure_is_an_outcome():
    assert "n_neighbors" in str(outcome(KNeighborsRegressor(99), Problem.read(X, Y, classify=False), 5).error)


@pytest.mark.parametrize(
    ("cv", "groups", "cause"),
    [
        (5, np.zeros(60), "single group"),
        (TimeSeriesSplit(3), np.arange(60) % 7, "both sides"),
        ([(range(40), range(30, 60))], None, "rows that it learns from"),
        ([(range(40), [60])], None, "out of 60"),
        ([], None, "no rows to test"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_splits_that_would_mislead_are_refused(cv, groups, cause):
    with pytest.raises(ValueError, match=cause):
        make_folds(cv, Problem.read(X, Y, groups=groups, classify=False))
