"""The ten promises of docs/promises.md, each over every estimator that it can apply to."""

import multiprocessing
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from catalogue import AUTOMATIC, ESTIMATORS, PANELS, WITHOUT_TARGET, answers, mixed, numbers, target, with_defaults
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression

import ensemblage
from ensemblage.base.jobs import count_threads

METHODS = ["predict", "predict_proba", "predict_log_proba", "decision_function", "apply", "decision_path"]
METHODS += ["predict_interval", "predict_quantiles", "proximities"]
METHODS += ["score_samples", "anomaly_score", "explain", "transform"]


def each(condition=lambda estimator: True, among=ESTIMATORS + AUTOMATIC):
    chosen = [estimator for estimator in among if condition(estimator)]
    return pytest.mark.parametrize("model", chosen, ids=lambda model: type(model).__name__, indirect=True)


def every(condition=lambda estimator: True):
    """For a promise that needs no target."""
    return each(condition, ESTIMATORS + AUTOMATIC + WITHOUT_TARGET)


def having(parameter):
    return every(lambda estimator: parameter in estimator.get_params())


def grows_deep(estimator):
    return "learning_rate" not in estimator.get_params()


def reached(model, predictions):
    """A gradient booster only nears its target, a tenth of the way each round. A stack shrinks towards the mean."""
    if isinstance(model, ensemblage.StackingRegressor):
        return predictions.round()
    return predictions.round(3) if "subsample" in model.get_params() and not is_classifier(model) else predictions


def set_known(model, **parameters):
    """Set those of the parameters that the model has, or that its named members have."""
    for _, member in model.get_params().get("estimators", ()):
        set_known(member, **parameters)
    return model.set_params(**{name: value for name, value in parameters.items() if name in model.get_params()})


@pytest.fixture
def model(request):
    return clone(request.param)


def fit(model, X, signal, **options):
    return clone(model).fit(X, target(model, signal), **options)


class TestTablesAsTheyAre:
    @every()
    @pytest.mark.parametrize(
        "convert",
        [
            pl.from_pandas,
            pa.Table.from_pandas,
            pd.DataFrame.convert_dtypes,
            lambda X: X.astype({"shop": "category"}),
            lambda X: X.astype(object),
            lambda X: X.to_numpy(object),
        ],
    )
    def test_frames(self, model, convert):
        (X, signal), new = mixed(), mixed(seed=1)[0]
        assert_array_equal(answers(fit(model, convert(X), signal), convert(new)), answers(fit(model, X, signal), new))

    @every()
    @pytest.mark.parametrize(
        "convert", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, pd.DataFrame, np.ndarray.tolist]
    )
    def test_numbers(self, model, convert):
        X, signal = numbers()
        X[abs(X) < 0.7], X[::17, 1] = 0, np.nan
        assert_array_equal(
            answers(fit(model, convert(X), signal), convert(X + 0.1)), answers(fit(model, X, signal), X + 0.1)
        )

    @each()
    def test_every_kind_of_column_is_learned_from(self, model):
        (X, signal), (new, new_signal) = mixed(2000), mixed(seed=1)
        assert fit(model, X, signal).score(new, target(model, new_signal)) > 0.75

    @each()
    def test_sparse_input_is_never_made_dense(self, model):
        X = sparse.random_array((20_000, 200_000), density=2e-6, rng=0, format="csr")  # 32 GB if dense.
        X = sparse.hstack([np.arange(20_000)[:, None] % 2, X], format="csr")
        tracemalloc.start()
        fitted = fit(set_known(model, max_features=1.0), X, np.arange(20_000) % 2)
        predictions = fitted.predict(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert_array_equal(reached(model, predictions), target(model, np.arange(20_000) % 2))
        assert peak < X.shape[0] * X.shape[1]

    @each()
    def test_missing_against_present_always_splits(self, model):
        X, y = np.array([[7.0]] * 4 + [[np.nan]] * 4), np.array([0] * 4 + [1] * 4)
        for seed in range(20):
            assert_array_equal(set_known(model, random_state=seed).fit(X, y).predict(X).round(), y)

    @each()
    def test_a_value_that_was_never_missing_follows_the_heavier_side(self, model):
        age = np.arange(20.0, 81)[:, None]
        for cut, heavier in ((30, 1), (70, 0)):
            X = np.where(age > cut, 80.0, 20.0)
            assert reached(model, model.fit(X, (age[:, 0] > cut) * 1).predict([[np.nan]])) == heavier


class TestARowStandsAlone:
    @each()
    def test_batch_position_and_single_records(self, model):
        X, signal = mixed()
        fitted, order = fit(model, X, signal), np.random.default_rng(0).permutation(len(X))
        expected, predictions = answers(fitted, X), fitted.predict(X)
        assert_array_equal(answers(fitted, X.iloc[order]), expected[order])
        for row, record in enumerate(X[:40].to_dict("records")):
            assert_array_equal(answers(fitted, pd.DataFrame([record]))[0], expected[row])  # Types are guessed anew.
            assert_array_equal(getattr(fitted, "predict_proba_one", fitted.predict_one)(record), expected[row])
            assert fitted.predict_one(record) == predictions[row]

    @every()
    def test_columns_are_matched_by_name_in_every_method(self, model):
        X, signal = mixed()
        fitted = fit(model, X, signal)
        for method in (getattr(fitted, name) for name in METHODS if hasattr(fitted, name)):
            assert pickle.dumps(method(X[X.columns[::-1]])) == pickle.dumps(method(X))
            with pytest.raises(ValueError, match="size"):
                method(X.rename(columns={"size": "sise"}))


class TestUnitsDoNotMatter:
    @every()
    @pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e250, 0), (0.1, 0), (0.37, -1), (0.37, 1.7e5)])
    @pytest.mark.parametrize("decimals", [1, 9])  # On a coarse grid, new values fall midway between old ones.
    def test_columns(self, model, scale, shift, decimals):
        (X, signal), new = numbers(), numbers(seed=1)[0].round(decimals)
        X = X.round(decimals)
        assert_array_equal(
            answers(fit(model, X * scale + shift, signal), new * scale + shift), answers(fit(model, X, signal), new)
        )

    @each(lambda estimator: not is_classifier(estimator))
    @pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (0.37, 1e6)])
    @pytest.mark.parametrize("decimals", [0, 9])
    def test_target(self, model, scale, shift, decimals):
        (X, signal), new = numbers(), numbers(seed=1)[0]
        y = signal.round(decimals)
        assert_allclose(
            (fit(model, X, y * scale + shift).predict(new) - shift) / scale, fit(model, X, y).predict(new), atol=1e-8
        )

    @each()
    @pytest.mark.parametrize("x", [1.7e9 + np.arange(10), 1 + 1e-9 * np.arange(10)])
    def test_close_values_are_not_merged(self, model, x):
        y = np.arange(10) // 5
        assert_array_equal(model.fit(np.repeat(x, 5)[:, None], np.repeat(y, 5)).predict(x[:, None]).round(), y)


class TestNamesDoNotMatter:
    @each(is_classifier)
    @pytest.mark.parametrize("n_classes", [2, 3])
    def test_classes(self, model, n_classes):
        X, signal = numbers(600)
        X, y = X.round(), target(model, signal, n_classes)  # Equal rows of different classes make ties.
        rename = np.vectorize({"a": "z", "b": "y", "c": "x"}.get)
        first, second = clone(model).fit(X, y), clone(model).fit(X, rename(y))
        assert_array_equal(rename(first.predict(X)), second.predict(X))
        assert_allclose(first.predict_proba(X), second.predict_proba(X)[:, ::-1], atol=1e-15)
        assert_array_equal(second.classes_[second.predict_proba(X).argmax(axis=1)], second.predict(X))
        for member in filter(is_classifier, np.ravel(np.array(getattr(second, "estimators_", ()), object))):
            assert set(member.predict(X)) <= ({0, 1} if hasattr(model, "code") else set(rename(y)))

    @every()
    def test_categories(self, model):
        X, signal = mixed()
        renamed = X.assign(shop=X["shop"].map({f"shop {index}": f"{9 - index}x" for index in range(6)}))
        assert_array_equal(answers(fit(model, renamed, signal), renamed), answers(fit(model, X, signal), X))

    @each()
    def test_an_unseen_category_is_missing(self, model):
        results = []
        for names in (["north", "south"], ["south", "north"]):
            fitted = clone(model).fit(pd.DataFrame({"shop": names * 10}), [0, 10] * 10)
            unseen, missing = fitted.predict(pd.DataFrame({"shop": ["east", None]}))
            results += [unseen, missing]
        assert len(set(results)) == 1


class TestWeights:
    @every()
    def test_a_row_of_weight_zero_is_absent(self, model):
        X, signal = mixed()
        weights, y = np.random.default_rng(0).integers(3, size=len(X)), target(model, signal)
        kept = weights > 0
        absurd = X.assign(size=X["size"].where(kept, 1e30), shop=X["shop"].where(kept, "nowhere"))
        y[~kept] = "h" if is_classifier(model) else 1e30
        with_them, without = (clone(model).fit(absurd, y, weights), clone(model).fit(X[kept], y[kept], weights[kept]))
        assert_array_equal(answers(with_them, absurd), answers(without, absurd))

    @every()
    @pytest.mark.parametrize("scale", [1e-30, 1 / 300, 7e20])
    def test_their_scale_is_irrelevant(self, model, scale):
        (X, signal), new = numbers(), numbers(seed=1)[0]
        if model.get_params().get("bootstrap"):
            model.set_params(max_samples=1.0)
        for weights in (np.ones(len(X)), np.random.default_rng(0).integers(1, 9, len(X))):
            scaled, plain = (
                fit(model, X, signal, sample_weight=weights * scale),
                fit(model, X, signal, sample_weight=weights),
            )
            assert_allclose(answers(scaled, new), answers(plain, new), atol=1e-12)

    @every()
    def test_equal_weights_are_no_weights(self, model):
        X, signal = numbers()
        weighted = fit(model, X, signal, sample_weight=np.full(len(X), 0.25))
        assert_array_equal(answers(weighted, X + 0.1), answers(fit(model, X, signal), X + 0.1))


class TestASeedFixesTheResult:
    @having("n_jobs")
    def test_for_any_number_of_threads(self, model):
        X, signal = mixed(5000)
        with joblib.parallel_config("threading" if hasattr(model, "estimators") else "loky"):  # Quicker to start.
            results = [answers(fit(model.set_params(n_jobs=n_jobs), X, signal), X) for n_jobs in (1, 2, 5)]
        assert_array_equal(results[0], results[1])
        assert_array_equal(results[0], results[2])

    @having("warm_start")
    def test_five_and_five_is_ten(self, model):
        X, signal = mixed()
        in_steps = fit(set_known(clone(model), n_estimators=5, max_iter=5, warm_start=True), X, signal)
        set_known(in_steps, n_estimators=10, max_iter=10).fit(X, target(model, signal))
        assert_array_equal(
            answers(in_steps, X), answers(fit(set_known(model, n_estimators=10, max_iter=10), X, signal), X)
        )

    @every()
    def test_through_files_and_pickles(self, model, tmp_path):
        X, signal = mixed()
        ensemblage.save(fitted := fit(model, X, signal), tmp_path / "model")
        for copy in (ensemblage.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted))):
            assert_array_equal(answers(copy, X), answers(fitted, X))
            assert repr(copy.get_params()) == repr(fitted.get_params())  # Estimators have no equality.


def near_copies():
    """Five rows for each of 80 subjects, whose labels are random."""
    rng, subjects = np.random.default_rng(0), np.tile(np.arange(80), 5)
    X = rng.normal(size=(80, 6))[subjects] + rng.normal(size=(400, 6)) / 100
    return X, rng.integers(2, size=80)[subjects], subjects


class TestEstimatesAreHonest:
    @having("oob_score")
    def test_out_of_bag_uses_just_the_members_that_never_saw_the_row(self, model):
        X, signal = numbers(40)
        with pytest.warns(UserWarning, match="seen by every tree"):
            fitted = fit(model.set_params(n_estimators=3, bootstrap=True, oob_score=True), X, signal + 1000)
        unseen = np.array([~np.isin(np.arange(40), rows) for rows in fitted.estimators_samples_])
        by_member, covered = (np.array([answers(member, X) for member in fitted.estimators_]), unseen.any(axis=0))
        expected = np.array([by_member[unseen[:, row], row].mean(axis=0) for row in np.flatnonzero(covered)])
        estimates = fitted.oob_decision_function_ if is_classifier(model) else fitted.oob_prediction_
        assert_allclose(estimates[covered], expected)
        assert np.isnan(estimates[~covered]).all()
        assert fitted.oob_coverage_ == covered.mean() < 1
        y = target(model, signal + 1000)[covered]
        if is_classifier(model):
            assert fitted.oob_score_ == np.mean(fitted.classes_[estimates[covered].argmax(axis=1)] == y)
        else:
            assert fitted.oob_score_ == pytest.approx(1 - np.mean((expected - y) ** 2) / y.var())

    @having("oob_score")
    def test_groups_are_respected(self, model):
        X, y, subjects = near_copies()
        model.set_params(n_estimators=50, bootstrap=True, oob_score=True)
        assert model.fit(X, y).oob_score_ > 0.9
        assert model.fit(X, y, groups=subjects.astype(str)).oob_score_ < (0.65 if is_classifier(model) else 0.1)

    @each(among=PANELS)
    def test_folds_respect_groups(self, model):
        X, y, subjects = near_copies()
        set_known(model, weights="optimal", cv=5)

        def error(**groups):
            model.fit(X, y, **groups)
            unseen = getattr(model, "oof_predictions_", None)
            tree = unseen[:, 1] if unseen is not None else model.oof_by_member_[1].reshape(len(y), -1)[:, -1]
            return np.mean(tree.round() != y)

        assert error() < 0.1
        assert 0.35 < error(groups=subjects) < 0.65

    @having("oob_score")
    def test_no_estimate_after_a_warm_start_on_other_rows(self, model):
        X, signal = numbers()
        fitted = fit(model.set_params(bootstrap=True, warm_start=True), X, signal)
        with pytest.raises(ValueError, match="same rows"):
            fitted.set_params(n_estimators=40, oob_score=True).fit(X[::-1], target(model, signal)[::-1])


OTHER_VALUES = {
    "bootstrap": lambda model: not model.bootstrap,
    "bootstrap_features": True,
    "ccp_alpha": 0.02,
    "class_weight": {"a": 9},
    "code": "sparse",
    "code_size": 0.5,
    "criterion": lambda model: "entropy" if is_classifier(model) else "absolute_error",
    "cv": 3,
    "decoding": "hamming",
    "estimators": lambda model: model.estimators[::-1] if model.get_params().get("weights") else model.estimators[1:],
    "final_estimator": lambda model: model.estimators[0][1],
    "passthrough": True,
    "stack_method": "predict",
    "weights": [1, 9],
    "estimator": lambda model: type(model.fit([[0], [1]], [0, 1]).estimator_)(max_depth=2),
    "learning_rate": 0.5,
    "loss": lambda model: "exponential" if is_classifier(model) else "huber" if hasattr(model, "tol") else "square",
    "alpha": 0.2,
    "categorical_features": [0],
    "contamination": 0.3,
    "early_stopping": True,
    "init": lambda model: LogisticRegression() if is_classifier(model) else "zero",
    "interaction_cst": "no_interactions",
    "l2_regularization": 5.0,
    "max_bins": 9,
    "max_iter": 3,
    "max_members": 1,
    "n_iter_no_change": 1,
    "quantile": 0.2,
    "scoring": lambda model: "recall_macro" if is_classifier(model) else "neg_max_error",
    "subsample": 0.5,
    "tol": 0.1,
    "validation_fraction": 0.4,
    "max_depth": 2,
    "max_features": 0.2,
    "max_leaf_nodes": 4,
    "max_samples": 0.3,
    "min_impurity_decrease": 0.02,
    "min_samples_leaf": 30,
    "min_samples_split": 50,
    "min_weight_fraction_leaf": 0.1,
    "monotonic_cst": [-1, 0, 0, 0, 0],
    "n_estimators": 3,
    "perturbations": [ensemblage.perturb.Features()],
    "random_state": 1,
    "splitter": "random",
}
# What a model must be told before these have anything to act on.
STOPPING = {"early_stopping": True, "n_iter_no_change": 5}
NEEDS = {
    **dict.fromkeys(("n_iter_no_change", "random_state", "scoring", "tol", "validation_fraction"), STOPPING),
    **{name: {"loss": "quantile", name: 0.5} for name in ("alpha", "quantile")},
    "cv": {"weights": "optimal", "forest__n_estimators": 1},
}
ACT_OTHERWISE = {"n_jobs", "oob_score", "sparse_output", "verbose", "warm_start"}
ACT_OTHERWISE_IN_A_VOTE = {"flatten_transform", "random_state", "reject_label", "voting"}  # See meta/test_voting.py.


class TestParametersActOrAreRefused:
    @every()
    def test_each_changes_the_model(self, model):
        (X, signal), new = numbers(), numbers(seed=1)[0]
        y = target(model, signal, 4 if hasattr(model, "code") else 2)  # Two classes have just one code.
        elsewhere = ACT_OTHERWISE | (ACT_OTHERWISE_IN_A_VOTE if hasattr(model, "voting") else set())
        elsewhere |= {"max_size", "members", "metric", "time_limit"}  # See auto/test_search.py.
        for name in model.get_params(deep=False).keys() - elsewhere:
            value, usual = OTHER_VALUES[name], set_known(clone(model), **NEEDS.get(name, {}))
            default = answers(usual.fit(X, y), new)
            changed = clone(usual).set_params(**{name: value(model) if callable(value) else value})
            if name == "max_samples" and not model.bootstrap and hasattr(model, "oob_score"):
                with pytest.raises(ValueError, match=name):
                    changed.fit(X, y)
            else:
                assert not np.array_equal(answers(changed.fit(X, y), new), default), name

    @every()
    def test_nonsense_is_refused_by_name(self, model):
        X, signal = numbers(30)
        for name in model.get_params(deep=False):
            for nonsense in ("nonsense", -1.5, float("nan")):
                with pytest.raises(ValueError, match=name):
                    fit(clone(model).set_params(**{name: nonsense}), X, signal)

    @each()
    def test_defaults_learn_from_25_rows(self, model):
        x = np.arange(25.0)[:, None]
        assert (
            set_known(with_defaults(model), random_state=0, time_limit=1)
            .fit(x, x[:, 0] // 13)
            .score(x + 0.1, x[:, 0] // 13)
            > 0.9
        )

    @each()
    def test_defaults_find_one_column_among_constants(self, model):
        X, y = np.ones((64 * 8, 51)), np.arange(64 * 8) % 2
        X[:, 37] = y
        assert_array_equal(model.fit(X, y).predict(X).round(), y)

    @each(grows_deep)
    def test_defaults_find_one_column_among_constants_and_grow_deep(self, model):
        X, y = np.ones((64 * 8, 51)), np.arange(64 * 8) % 2
        X[:, 37] = np.arange(64 * 8) % 64
        assert_array_equal(model.fit(X, y).predict(X).round(), y)


def fit_and_answer(model):
    X, signal = numbers(3000)
    return answers(fit(model, X, signal), X)


class TestAGoodGuest:
    @every()
    def test_many_threads(self, model):
        X, signal = numbers(3000)
        fitted = fit(model, X, signal)
        with ThreadPoolExecutor(8) as pool:
            results = [*pool.map(fit_and_answer, [model] * 4), *pool.map(answers, [fitted] * 8, [X] * 8)]
        for result in results:
            assert_array_equal(result, answers(fitted, X))

    @every()
    @pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
    @pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
    def test_after_fork(self, model):
        expected = fit_and_answer(model)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert_array_equal(pool.apply_async(fit_and_answer, [model]).get(60), expected)

    @every()
    def test_ctrl_c_stops_a_fit_and_keeps_the_earlier_model(self, model):
        X, signal_ = numbers(500_000)
        y, before = target(model, signal_), answers(model.fit(X[:99], target(model, signal_[:99])), X[:99])
        set_known(
            model, n_estimators=5000, max_iter=5000, early_stopping=False, n_jobs=1
        )  # Many minutes, if the signal were ignored.
        timer = threading.Timer(0.2, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT])
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            model.fit(X, y)
        timer.join()
        assert_array_equal(answers(model, X[:99]), before)

    @pytest.mark.parametrize("backend", ["loky", "threading"])
    def test_joblib_workers_do_not_each_take_every_core(self, backend):
        cores = joblib.cpu_count()
        threads = joblib.Parallel(2, backend=backend)(joblib.delayed(count_threads)(None) for _ in range(2))
        assert sum(threads) <= max(cores, 2)
        assert count_threads(None) == count_threads(-1) <= cores

    def test_an_install_with_nowhere_to_write(self, tmp_path):
        package = tmp_path / "ensemblage"
        shutil.copytree(Path(ensemblage.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
        for source in package.rglob("__init__.py"):
            source.with_name("__pycache__").touch()  # A file in the folder's place stops root too.
        nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), os.devnull)
        script = "import ensemblage as e; print(e.__file__, e.ExtraTreesRegressor().fit([[0]], [5]).predict([[1]]))"
        run = subprocess.run(
            [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | nowhere, capture_output=True, text=True
        )
        assert run.stdout == f"{package / '__init__.py'} [5.]\n", run.stderr

    @every()
    def test_inputs_are_not_modified(self, model):
        X, signal = numbers()
        unsorted = sparse.csr_array((np.tile([1.0, 2.0], 300), np.tile([3, 1], 300), np.arange(0, 601, 2)), (300, 5))
        for table in (X, unsorted, mixed()[0]):
            inputs = table, target(model, signal), np.arange(300.0)
            before = pickle.loads(pickle.dumps(inputs))
            answers(model.fit(*inputs), table)
            for now, then in zip(inputs, before, strict=True):
                assert (
                    now.equals(then)
                    if hasattr(now, "equals")
                    else np.array_equal(*(getattr(it, "indices", it) for it in (now, then)))
                )


class TestBadInputIsNamed:
    @each()
    @pytest.mark.parametrize(
        ("spoil", "cause"),
        [
            (lambda X, y: (X.assign(size=np.inf), y), "size"),
            (lambda X, y: (X.assign(size=1j), y), "size"),
            (lambda X, y: (X, y[:-1]), "y has 299"),
            (lambda X, y: (X, np.where(y == 1, np.nan, y)), "y contains a missing value"),
            (lambda X, y: (X[:0], y[:0]), "0 sample"),
            (lambda X, y: (X, y, -y), "sample_weight must not be negative"),
            (lambda X, y: (X, y, 0 * y), "sample_weight is zero"),
            (lambda X, y: (X, y, y[1:]), "sample_weight has shape (299,)"),
            (lambda X, y: (X, y, y * np.nan), "sample_weight contains a missing value"),
        ],
    )
    def test_at_fit(self, model, spoil, cause):
        with pytest.raises(ValueError, match=re.escape(cause)):
            model.fit(*spoil(mixed()[0], np.arange(300) % 3))

    @every()
    def test_at_prediction(self, model):
        X, signal = mixed()
        with pytest.raises(ValueError, match=r"'size'.*'big'|'big'.*'size'"):
            answers(fit(model, X, signal), X.assign(size="big"))

    @each(is_classifier)
    @pytest.mark.parametrize("y", [np.arange(20_000) // 2, np.arange(20_000) % 7 / 2])
    def test_a_quantity_is_no_class(self, model, y):
        with pytest.raises(ValueError, match="regress"):
            model.fit(y[:, None], y)

    @each(lambda estimator: not is_classifier(estimator))
    def test_text_is_no_quantity(self, model):
        with pytest.raises(ValueError, match=r"y must hold numbers.*'high'"):
            model.fit([[0], [1]], ["1", "high"])
