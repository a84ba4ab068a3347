import itertools
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from catalogue import AUTOMATIC, answers, mixed, numbers, target
from hypothesis import given
from hypothesis import strategies as st
from numba.core import event
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss

import ensemblage as en
from ensemblage.auto import Interrupted, campaign, clock, pace
from ensemblage.auto.field import Field
from ensemblage.auto.member import MemberClassifier
from ensemblage.auto.splits import make_splits
from ensemblage.meta.problem import Problem

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.FitFailedWarning")

CLASSIFIER, REGRESSOR = AUTOMATIC


@pytest.fixture
def short_search(monkeypatch):
    """The whole portfolio, with boosters that stop soon."""
    monkeypatch.setattr(pace, "RATES", (0.3, 0.3))


def test_with_time_to_spare_it_stops_by_itself_and_the_seed_fixes_the_result(short_search, tmp_path):
    (X, signal), (new, new_signal) = mixed(200), mixed(2000, seed=1)
    y, new_y = (
        np.where(own + np.random.default_rng(0).normal(size=len(own)) > 2.3, "hi", "lo") for own in (signal, new_signal)
    )
    first, second = (en.AutoEnsembleClassifier(10**5, random_state=0, n_jobs=jobs).fit(X, y) for jobs in (1, 3))
    assert first.stop_reason_ == "no gain"
    assert {member.learner for member in first.members_.values()} == {
        "booster",
        "forest",
        "kernel",
        "network",
        "linear",
    }
    assert list(first.members_) == list(second.members_)
    assert_array_equal(first.predict_proba(new), second.predict_proba(new))
    _, low, high = first.findings_.comparison.verdict.score
    assert low < log_loss(new_y, first.predict_proba(new)) < high

    en.save(first, tmp_path / "model")
    loaded = en.load(tmp_path / "model")
    assert repr(loaded.findings_.explanation) == repr(first.findings_.explanation)
    assert_array_equal(loaded.recipe().fit(X, y).predict_proba(new), first.predict_proba(new))


@pytest.mark.parametrize("fit_seconds", [0, 99], ids=["with a last fit", "without"])
def test_a_hurried_fit_is_repeated_to_the_bit(fit_seconds, monkeypatch):
    monkeypatch.setattr(pace.Pace, "fit_seconds", lambda _: fit_seconds)
    X, y = mixed(2000)
    model = en.AutoEnsembleRegressor(1).fit(X, y)
    again = model.recipe().fit(X, y)
    assert_array_equal(again.predict(X), model.predict(X))
    assert again.findings_.comparison.verdict == model.findings_.comparison.verdict


def test_the_clock_ends_the_search(short_search, monkeypatch):
    finished = []
    monkeypatch.setattr(clock.Clock, "elapsed", lambda _: 10.0 * len(finished))  # Each member takes ten seconds.
    admit = Field.admit
    monkeypatch.setattr(Field, "admit", lambda *arguments: finished.append(admit(*arguments)))
    model = en.AutoEnsembleRegressor(30, n_jobs=1).fit(*numbers())
    assert model.stop_reason_ == "time limit" and 3 <= len(model.members_) <= 6


def test_one_member_is_finished_however_late():
    X, y = numbers()
    assert en.AutoEnsembleRegressor(1e-9).fit(X, y).score(X, y) > 0.5


def test_compiling_is_not_counted(monkeypatch):
    monkeypatch.setattr(clock, "time", SimpleNamespace(perf_counter=itertools.count().__next__))  # A second a reading.
    with clock.running_clock(5) as running, event.trigger_event("numba:compile"):
        assert running.elapsed() == running.elapsed() == 6


def test_ctrl_c_offers_the_best_so_far(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(Interrupted) as caught:
        patched.setattr(campaign, "review", interrupt)
        (model := clone(REGRESSOR)).fit(*numbers())
    assert not hasattr(model, "schema_")
    assert caught.value.best_so_far().score(*numbers()) > 0.8


class TestHonesty:
    def test_random_labels_beside_an_id(self):
        rng = np.random.default_rng(0)
        X = pd.DataFrame(
            {"id": rng.integers(300, size=600).astype(str), "x": rng.normal(size=600), "z": rng.integers(99, size=600)}
        )
        findings = en.AutoEnsembleClassifier(1.5, random_state=0).fit(X, rng.integers(2, size=600)).findings_
        assert not findings.comparison.verdict.beats_baseline and not findings.giveaways

    def test_groups(self):
        rng, subjects = np.random.default_rng(0), np.repeat(np.arange(80), 5)
        X, y = rng.normal(size=(80, 6))[subjects], rng.integers(2, size=80)[subjects]
        assert clone(CLASSIFIER).fit(X, y).findings_.comparison.verdict.beats_baseline
        assert not clone(CLASSIFIER).fit(X, y, groups=subjects).findings_.comparison.verdict.beats_baseline

    def test_time_order_in_each_form(self):
        rng = np.random.default_rng(0)
        order, walk = rng.permutation(500), rng.normal(size=500).cumsum() + np.arange(500)
        X = pd.DataFrame({"day": np.datetime64("2024-01-01") + np.arange(500)})
        fits = [
            clone(REGRESSOR).fit(X, walk, time_order=True),
            clone(REGRESSOR).fit(X.iloc[order], walk[order], time_order="day"),
            clone(REGRESSOR).fit(X.iloc[order], walk[order], time_order=order),
        ]
        [score] = {model.findings_.comparison.verdict.score[0] for model in fits}
        assert score > 5 * clone(REGRESSOR).fit(X, walk).findings_.comparison.verdict.score[0]
        assert abs(fits[0].predict(X[-1:]) - walk[-1]) < 10  # The last fit saw the latest rows.

    @given(st.integers(40, 3000), st.sampled_from(["plain", "groups", "times"]), st.floats(0.1, 100), st.booleans())
    def test_no_row_both_tunes_and_scores(self, n_rows, kind, time_limit, classify):
        rng = np.random.default_rng(n_rows)
        y, units = np.append(rng.integers(3, size=n_rows - 1), 3), np.arange(n_rows) // 2
        problem = Problem.read(np.zeros((n_rows, 1)), y, None, units if kind == "groups" else None, classify=classify)
        splits = make_splits(problem, units if kind == "times" else None, time_limit, 1, 0)
        tested = np.concatenate([fold.test for fold in (splits.tuning, *splits.folds)])
        assert len(set(tested)) == len(tested)
        for train, test in (splits.tuning, *splits.folds):
            assert not set(train) & set(test) and (kind == "plain" or not set(units[train]) & set(units[test]))
            assert kind != "times" or train.max() < test.min()
            assert kind != "plain" or not classify or set(y[train]) == {0, 1, 2, 3}
        if splits.scores_tuned:
            assert_array_equal(splits.tuning.train, splits.folds[0].train)


class TestChoices:
    def test_limits_on_members_and_size(self):
        X, y = numbers()
        assert len(clone(REGRESSOR).fit(X, y).names_) == 2
        assert len(clone(REGRESSOR).set_params(max_members=1).fit(X, y).names_) == 1
        assert clone(REGRESSOR).set_params(max_size=1).fit(X, y).names_ == ["boosting"]

    def test_the_metric_shapes_the_model(self):
        X, signal = numbers(1000)
        y = signal + np.random.default_rng(0).normal(size=1000) * 2 > 3
        linear = {"linear": MemberClassifier("linear", ("standard",), {"penalty": 1.0})}
        plain, balanced = (
            clone(CLASSIFIER).set_params(metric=name, members=linear).fit(X, y)
            for name in ("accuracy", "balanced_accuracy")
        )
        new = numbers(seed=1)[0]
        assert balanced.predict_proba(new)[:, 1].mean() > 2 * plain.predict_proba(new)[:, 1].mean()
        model = en.AutoEnsembleRegressor(0.5, metric="mae").fit(X, signal)
        assert model.members_["boosting"].settings["absolute"]

    def test_overconfident_members_are_calibrated(self):
        X, signal = numbers(1500)
        y = signal + np.random.default_rng(0).normal(size=1500) * 2 > 0
        assert clone(CLASSIFIER).set_params(members={"only": CLASSIFIER.members["boosting"]}).fit(X, y).power_ < 0.7

    def test_importance_and_a_giveaway(self):
        X, signal = mixed(600)
        assert clone(REGRESSOR).fit(X, signal).findings_.importances[0].column in ("shop", "size")
        y = target(CLASSIFIER, signal)
        assert [own.column for own in clone(CLASSIFIER).fit(X.assign(note=y), y).findings_.giveaways] == ["note"]

    def test_a_class_that_only_the_latest_rows_have(self):
        X, signal = numbers()
        y = np.append(target(CLASSIFIER, signal)[:-5], ["new"] * 5)
        chances = answers(clone(CLASSIFIER).fit(X, y, time_order=True), X)
        assert chances.shape == (300, 4) and chances.min() > 0

    @pytest.mark.parametrize(
        ("options", "cause"),
        [
            ({"time_order": "shop"}, "holds text"),
            ({"time_order": "size"}, "time_order has a missing value"),
            ({"time_order": "never"}, "never"),
            ({"time_order": np.zeros(300)}, "too few different times"),
            ({"time_order": [1, 2]}, "time_order has shape"),
            ({"groups": np.arange(300) % 2}, "too few groups"),
        ],
    )
    def test_bad_arguments_are_named(self, options, cause):
        with pytest.raises(ValueError, match=cause):
            clone(REGRESSOR).fit(*mixed(), **options)
