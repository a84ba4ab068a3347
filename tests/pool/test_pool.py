import pickle
import threading

import catboost
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from catalogue import mixed, numbers
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, RepeatedKFold, TimeSeriesSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_info, threadpool_limits

import ensemblage as en
from ensemblage import Pool
from ensemblage.base.blas import one_blas_thread

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.FitFailedWarning")

X, SIGNAL = numbers(400)
LABELS = np.array(["low", "mid", "high"])[np.digitize(SIGNAL, [-0.6, 0.6])]
FOR_CLASSES = ["greedy", "optimal", "average", "plurality", "stacking", "logistic", "best"]
FOR_NUMBERS = ["greedy", "optimal", "average", "median", "stacking", "best"]


def classifiers():
    forest = en.RandomForestClassifier(30, random_state=0)
    return {"forest": forest, "linear": make_pipeline(StandardScaler(), LogisticRegression()), "bayes": GaussianNB()}


def regressors():
    return {"forest": en.ExtraTreesRegressor(30, random_state=0), "ridge": Ridge(), "near": KNeighborsRegressor()}


@pytest.fixture(scope="module")
def of_classes():
    return Pool(classifiers()).fit(X, LABELS)


@pytest.fixture(scope="module")
def of_numbers():
    return Pool(regressors()).fit(X, SIGNAL)


class Counted(RegressorMixin, BaseEstimator):
    """Predicts one column, and notes each fit."""

    fits = []  # noqa: RUF012

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        Counted.fits.append(len(X))
        if self.column is None:
            raise KeyboardInterrupt
        self.is_fitted_ = True
        return self

    def predict(self, X):
        return X[:, self.column]


class TestFitting:
    def test_predictions_are_out_of_fold(self):
        pool = Pool(regressors(), KFold(4)).fit(X, SIGNAL)
        assert_allclose(pool.predictions_, [cross_val_predict(own, X, SIGNAL, cv=4) for own in regressors().values()])

    def test_each_member_is_fitted_once_for_each_fold_and_never_again(self):
        Counted.fits.clear()
        pool = Pool([Counted(0), Counted(1)], cv=4).fit(X, SIGNAL)
        pool.compare(), pool.explain(), [pool.combine(method).predict(X) for method in FOR_NUMBERS]
        assert Counted.fits == [300] * 8
        assert pool.names_ == ["Counted", "Counted-2"]

    def test_fits_run_side_by_side(self):
        barrier = threading.Barrier(2, timeout=30)

        class Waits(Ridge):
            def fit(self, X, y):
                barrier.wait()
                return super().fit(X, y)

        assert not Pool([Waits()], cv=2, n_jobs=2).fit(X, SIGNAL).failures_

    def test_overlapping_fits_give_blas_its_threads_back(self):
        def threads():
            return {own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas"}

        with threadpool_limits(2, "blas"):
            first, second = one_blas_thread(), one_blas_thread()
            first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
            assert threads() == {1}
            second.__exit__(None, None, None)
            assert threads() == {2}

    def test_the_number_of_jobs_changes_nothing(self, of_classes):
        assert_array_equal(Pool(classifiers(), n_jobs=3).fit(X, LABELS).predictions_, of_classes.predictions_)

    def test_a_failure_is_reported_and_the_rest_are_kept(self):
        with pytest.warns(FitFailedWarning, match="'greedy one': ValueError.*n_neighbors"):
            pool = Pool({"greedy one": KNeighborsRegressor(999), "ridge": Ridge()}).fit(X, SIGNAL)
        assert (pool.names_, list(pool.failures_)) == (["ridge"], ["greedy one"])
        assert not pool.add({"greedy one": KNeighborsRegressor()}).failures_
        assert pool.predictions_.shape == (2, 400)
        with pytest.raises(ValueError, match=r"Every member failed.*n_neighbors"):
            Pool([KNeighborsRegressor(999)]).fit(X, SIGNAL)

    def test_ctrl_c_keeps_the_members_that_finished(self):
        pool = Pool({"first": Counted(0), "second": Counted(None)}, n_jobs=1)
        with pytest.raises(KeyboardInterrupt):
            pool.fit(X, SIGNAL)
        assert_allclose(pool.combine().predict(X), X[:, 0])

    @pytest.mark.parametrize("method", ["greedy", "stacking"])
    def test_other_libraries_with_text_labels(self, method):
        members = [
            lightgbm.LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1),
            xgboost.XGBClassifier(n_estimators=20, n_jobs=1),
            catboost.CatBoostClassifier(20, verbose=0, allow_writing_files=False, thread_count=1),
            SVC(),
            FrozenEstimator(GaussianNB().fit(X[:50] + 0.1, LABELS[:50])),
        ]
        frame = pd.DataFrame(X, columns=list("abcde"))
        pool = Pool(members[:-1], cv=3).fit(frame, LABELS)
        assert not pool.failures_
        assert pool.combine(method).score(frame[list("edcba")], LABELS) > 0.85
        assert Pool(members[-2:]).fit(X, LABELS).estimators_[1] is members[-1]

    def test_a_table_as_it_is(self):
        table, signal = mixed()
        members = [en.RandomForestRegressor(20, random_state=0), en.HistGradientBoostingRegressor(max_iter=30)]
        model = Pool(members).fit(pl.from_pandas(table), signal).combine()
        assert model.score(table, signal) > 0.8
        assert model.predict_one(table.iloc[3].to_dict()) == model.predict(table)[3]

    def test_a_row_of_weight_zero_is_absent(self):
        weights, members = np.arange(400) % 3, {"ridge": Ridge(), "tree": en.DecisionTreeRegressor(random_state=0)}
        with_them = Pool(members).fit(X, np.where(weights, SIGNAL, 1e30), sample_weight=weights)
        without = Pool(members).fit(X[weights > 0], SIGNAL[weights > 0], sample_weight=weights[weights > 0])
        assert with_them.compare().verdict == without.compare().verdict
        assert_array_equal(with_them.rows_, np.flatnonzero(weights))

    def test_repeated_splits(self):
        pool = Pool([Ridge()], RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)).fit(X, SIGNAL)
        assert (pool.compare().n_rows, len(pool.estimators_[0].estimators_)) == (400, 6)

    @pytest.mark.parametrize(
        ("pool", "cause"),
        [
            (Pool([]), "at least one"),
            (Pool([Ridge(), GaussianNB()]), "'Ridge' is a regressor and 'GaussianNB' is a classifier"),
            (Pool([("a", Ridge()), ("a", Ridge())]), "must differ"),
            (Pool({"a": Ridge}), "'a' must be an estimator"),
            (Pool([Ridge()], metric="accuracy"), "For numbers, metric"),
            (Pool([Ridge()], cv=1), "'cv'"),
        ],
    )
    def test_bad_parameters_are_named(self, pool, cause):
        with pytest.raises(ValueError, match=cause):
            pool.fit(X, SIGNAL)

    def test_questions_need_a_fit(self):
        for method in ("compare", "explain", "combine", "weights"):
            with pytest.raises(NotFittedError):
                getattr(Pool([Ridge()]), method)()


class TestHonesty:
    @pytest.mark.parametrize("metric", ["log_loss", "accuracy", "roc_auc"])
    def test_random_labels_show_no_gain(self, metric):
        for seed in range(5):
            y = np.random.default_rng(seed).integers(2, size=400)
            comparison = Pool(classifiers(), metric=metric).fit(X, y).compare(["greedy"])
            assert not comparison.verdict.beats_baseline
            assert "no gain over the baseline" in comparison.summary

    def test_a_combiner_cannot_fit_noise(self):
        rng = np.random.default_rng(0)
        y, noise = rng.normal(size=60), rng.normal(size=(200, 60))
        pool = Pool.from_predictions(noise, y)
        in_sample = np.std(y - pool.combine_predictions(noise, "optimal"))
        comparison = pool.compare()
        assert in_sample < 0.8 * comparison["baseline"].score
        assert all(comparison[method].score > comparison["baseline"].score for method in ("greedy", "optimal", "best"))

    def test_groups(self):
        rng, subjects = np.random.default_rng(0), np.repeat(np.arange(80), 5)
        table, y = rng.normal(size=(80, 6))[subjects], rng.integers(2, size=80)[subjects]
        members = [KNeighborsClassifier(1), en.ExtraTreesClassifier(10, random_state=0)]
        assert Pool(members, metric="accuracy").fit(table, y).compare().verdict.score[0] > 0.9
        assert not Pool(members, metric="accuracy").fit(table, y, subjects).compare().verdict.beats_baseline

    def test_in_time_order_weights_come_from_earlier_rows_and_members_see_the_latest(self):
        y = np.where(np.arange(400) < 300, X[:, 0], X[:, 1])
        pool = Pool([Counted(0), Counted(1)], TimeSeriesSplit(3), metric="mae").fit(X, y)
        comparison = pool.compare(["best"])
        assert (pool.rows_[0], comparison.n_rows) == (100, 200)
        assert comparison["best"].score == pytest.approx(abs(X[200:, 0] - y[200:]).mean())
        model = Pool([LinearRegression()], TimeSeriesSplit(3)).fit(X, y).combine()
        assert_allclose(model.predict(X), LinearRegression().fit(X, y).predict(X))


class TestComparing:
    def test_every_combiner_and_member_is_there_best_first(self, of_classes, of_numbers):
        assert {row.name for row in of_classes.compare()} == {*FOR_CLASSES, *classifiers(), "baseline"}
        comparison = of_numbers.compare()
        assert {row.name for row in comparison} == {*FOR_NUMBERS, *regressors(), "baseline"}
        assert [row.score for row in comparison] == sorted(row.score for row in comparison)

    def test_scores_and_gains(self, of_classes):
        comparison = of_classes.compare()
        losses = [log_loss(LABELS, own) for own in of_classes.predictions_]
        average = comparison["average"]
        assert_allclose([comparison[name].score for name in of_classes.names_], losses)
        assert average.score == pytest.approx(log_loss(LABELS, of_classes.predictions_.mean(axis=0)))
        assert average.gain_low < average.gain == pytest.approx(min(losses) - average.score)
        assert np.isnan(comparison["plurality"].score) and comparison["plurality"].other_score > 0.6

    def test_members_whose_errors_cancel_are_seen_to_gain(self):
        noise = np.random.default_rng(0).normal(size=(3, 400))
        assert Pool.from_predictions(SIGNAL + noise, SIGNAL).compare().verdict.beats_best_member

    def test_names_stay_text(self):
        name = "[bold]<b>:smile:"
        for results in (pool := Pool.from_predictions({name: X[:, 0], "b": X[:, 1]}, SIGNAL)).compare(), pool.explain():
            assert name in repr(results)
            assert "<b>" not in results._repr_html_() and "&lt;b&gt;" in results._repr_html_()

    @pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
    def test_frames(self, of_numbers, library):
        assert of_numbers.compare().to_frame(library).shape == (10, 9)
        assert of_numbers.explain().to_frame(library).shape == (3, 10)

    def test_a_long_table_is_cut_short(self):
        pool = Pool.from_predictions(SIGNAL + np.random.default_rng(0).normal(size=(50, 400)), SIGNAL)
        assert repr(pool.compare(["average"])).endswith("22 more rows are in to_frame().")


class TestExplaining:
    def test_a_twin_can_go_and_a_loner_cannot(self):
        first, second, jitter = np.random.default_rng(0).normal(size=(3, 400))
        members = {"a": first, "a again": first + jitter / 100, "b": second, "junk": 9 + first + jitter}
        explanation = Pool.from_predictions({name: SIGNAL + own for name, own in members.items()}, SIGNAL).explain()
        assert (explanation["a"].twin, explanation["a again"].twin, explanation["junk"].weight) == ("a again", "a", 0)
        assert explanation["a"].score_without == pytest.approx(explanation.score, rel=0.01)
        assert explanation["b"].score_without > 1.3 * explanation.score
        assert explanation.error == pytest.approx(explanation.member_error - explanation.ambiguity)

    def test_dropping_a_member_is_a_pool_without_it(self, of_classes):
        explanation = of_classes.explain()
        assert explanation.score == pytest.approx(of_classes.compare()["greedy"].score)
        for name in of_classes.names_:
            others = Pool({key: own for key, own in classifiers().items() if key != name}).fit(X, LABELS)
            assert explanation[name].score_without == pytest.approx(others.compare(["greedy"])["greedy"].score)
        assert explanation["forest"].size > 10 * explanation["bayes"].size
        assert all(row.predict_seconds > 0 for row in explanation)

    def test_a_precomputed_kernel(self):
        pool = Pool([SVC(kernel="precomputed")], metric="accuracy").fit(X @ X.T, LABELS)
        assert pool.explain().score > 0.55
        assert_array_equal(pool.combine().predict(X[:9] @ X.T), SVC(kernel="linear").fit(X, LABELS).predict(X[:9]))

    def test_a_lone_member(self):
        [row] = Pool([Ridge()]).fit(X, SIGNAL).explain()
        assert (row.weight, row.twin) == (1, None) and np.isnan(row.score_without)


class TestCombining:
    @pytest.mark.parametrize("method", FOR_CLASSES)
    def test_classifiers_do_what_was_scored(self, of_classes, method):
        model, new = of_classes.combine(method), numbers(seed=1)[0]
        expected = of_classes.combine_predictions([own.predict_proba(new) for own in of_classes.estimators_], method)
        if method == "plurality":
            assert_array_equal(expected[range(300), model.classes_.searchsorted(model.predict(new))], expected.max(1))
        else:
            assert_allclose(model.predict_proba(new), expected, atol=1e-12)

    @pytest.mark.parametrize("method", FOR_NUMBERS)
    def test_regressors_do_what_was_scored(self, of_numbers, method):
        expected = of_numbers.combine_predictions([own.predict(X) for own in of_numbers.estimators_], method)
        assert_allclose(of_numbers.combine(method).predict(X), expected)

    @pytest.mark.parametrize("method", FOR_CLASSES)
    def test_it_is_an_ordinary_estimator(self, of_classes, method, tmp_path):
        model = of_classes.combine(method)
        en.save(model, tmp_path / "model")
        for copy in (en.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
            assert_array_equal(copy.predict(X), model.predict(X))
        assert clone(model).fit(X, LABELS).score(X, LABELS) > 0.6

    @pytest.mark.parametrize("method", FOR_NUMBERS)
    def test_limits_hold(self, of_numbers, method):
        assert len(of_numbers.combine(method, max_members=1).estimators_) == 1
        small = of_numbers.combine(method, max_size=200e3)
        assert "forest" not in small.named_estimators_ and len(pickle.dumps(small)) < 200e3
        assert of_numbers.compare([method], max_size=200e3)[method].size < 200e3

    def test_bad_arguments_are_named(self, of_numbers):
        for arguments, cause in [
            ({"method": "plurality"}, "method must be"),
            ({"max_members": 0}, "max_members"),
            ({"max_size": 20}, "smallest member takes"),
        ]:
            with pytest.raises(ValueError, match=cause):
                of_numbers.combine(**arguments)


class TestPredictionsFromElsewhere:
    def test_they_give_the_same_weights(self, of_classes):
        given = dict(zip(of_classes.names_, of_classes.predictions_[..., ::-1], strict=True))
        pool = Pool.from_predictions(given, pd.Series(LABELS), classes=of_classes.classes_[::-1])
        assert pool.weights() == of_classes.weights()
        with pytest.raises(ValueError, match="combine_predictions"):
            pool.combine()

    def test_forms_for_two_classes(self):
        y, chance = SIGNAL > 0, 1 / (1 + np.exp(-X[:, 0]))
        both, labels = np.column_stack([1 - chance, chance]), chance > 0.5
        pool = Pool.from_predictions({"both": both, "second": chance, "labels": labels}, y)
        assert_array_equal(pool.predictions_, [both, both, np.column_stack([~labels, labels])])
        assert_array_equal(Pool.from_predictions(pl.DataFrame({"a": chance}), y * 1).predictions_, [both])

    @pytest.mark.parametrize(
        ("predictions", "y", "options", "cause"),
        [
            ({"a": [1.5, np.nan]}, [1.5, 2], {}, "'a'.*missing value.*row 1"),
            ({"a": [1.5, 2], "b": [1.5]}, [1.5, 2], {}, "1 for 'b'"),
            ({"a": [1.5, 2]}, [1.5, 2, 3], {}, "y has 3"),
            ({"a": [[2, -1], [0, 1]]}, ["x", "y"], {}, "must be probabilities"),
            ({"a": ["x", "z"]}, ["x", "y"], {}, "'z'"),
            ({"a": [1.5, 2]}, [1.5, 2], {"groups": [0, 0], "folds": [0, 1]}, "one group in several folds"),
        ],
    )
    def test_bad_input_is_named(self, predictions, y, options, cause):
        with pytest.raises(ValueError, match=cause):
            Pool.from_predictions(predictions, y, **options)
