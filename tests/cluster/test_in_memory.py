"""The table fits on each worker."""

import os

import joblib
import numpy as np
import pandas as pd
import pytest
from catalogue import ESTIMATORS, WITHOUT_TARGET, answers, mixed, numbers, target
from clusters import Signed, Traveller, Witness, signatures, worker_pids
from distributed import get_task_stream
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import ensemblage as en
from ensemblage.perturb import FlipLabels

pytestmark = pytest.mark.usefixtures("client")


def workers_used(client, estimator, X, y):
    with get_task_stream(client) as stream:
        en.dask.fit(estimator, X, y)
    return {task["worker"] for task in stream.data}


@pytest.mark.parametrize("estimator", ESTIMATORS + WITHOUT_TARGET, ids=lambda it: type(it).__name__)
def test_the_result_is_the_local_one(estimator):
    X, signal = mixed()
    y, weights = target(estimator, signal), np.arange(len(X)) % 3
    model = en.dask.fit(estimator, X, y, weights)
    assert np.array_equal(answers(model, X), answers(clone(estimator).fit(X, y, sample_weight=weights), X))
    assert not hasattr(estimator, "n_features_in_")


@pytest.mark.parametrize(
    "estimator",
    [
        en.RandomForestClassifier(31, class_weight="balanced_subsample"),
        en.BaggingClassifier(n_estimators=31),
        en.BaggingClassifier(n_estimators=31, max_features=0.6, perturbations=[FlipLabels(0.1)]),
        en.BaggingClassifier(LogisticRegression(), n_estimators=31),
    ],
)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_out_of_bag_figures_are_the_local_ones(estimator, container):
    X, signal = numbers()
    X, y, groups = container(X), target(estimator, signal), np.arange(len(X)) // 3
    estimator = clone(estimator).set_params(oob_score=True, random_state=1)
    spread, local = en.dask.fit(estimator, X, y, groups=groups), estimator.fit(X, y, groups=groups)
    assert spread.oob_score_ == local.oob_score_
    assert np.array_equal(spread.oob_decision_function_, local.oob_decision_function_)
    assert all(map(np.array_equal, spread.estimators_samples_, local.estimators_samples_))


@pytest.mark.parametrize("kind", [en.RandomForestRegressor, en.BaggingRegressor])
def test_our_trees_grow_on_every_worker(client, kind):
    assert len(workers_used(client, kind(n_estimators=20), *numbers())) == 2


def members(kind):
    return [(f"m{index}", kind()) for index in range(4)]


@pytest.mark.parametrize(
    "make",
    [
        lambda kind: en.BaggingClassifier(kind(), random_state=0),
        lambda kind: en.VotingClassifier(members(kind), voting="soft"),
        lambda kind: en.StackingClassifier(members(kind)),
    ],
)
def test_members_spread_under_joblib(client, make):
    X, signal = numbers()
    with joblib.parallel_config(backend="dask"):
        model = make(Signed).fit(X, signal > 0)
        probabilities = model.predict_proba(X)
    assert {member.pid_ for member in model.estimators_} <= worker_pids(client)
    assert np.array_equal(probabilities, make(LogisticRegression).fit(X, signal > 0).predict_proba(X))
    assert len(workers_used(client, make(Signed), X, signal > 0)) == 2


def test_a_pool_spreads_and_agrees_with_a_local_one(client):
    X, signal = numbers()
    pool = en.Pool({"line": Signed(), "forest": en.RandomForestClassifier(5, random_state=0)})
    with joblib.parallel_config(backend="dask"), get_task_stream(client) as stream:
        spread = clone(pool).fit(X, signal > 0)
    assert len({task["worker"] for task in stream.data}) == 2
    assert len(stream.data) <= 10  # The forests did not spread again from within their tasks.
    local = pool.fit(X, signal > 0)
    assert np.array_equal(spread.combine().predict_proba(X), local.combine().predict_proba(X))


@pytest.mark.parametrize(
    "estimator",
    [
        en.BaggingClassifier(Signed(), n_estimators=8),
        en.VotingClassifier(members(Signed), cv=3),
        en.StackingClassifier(members(Signed)),
        en.Pool(members(Signed)),
    ],
    ids=lambda it: type(it).__name__,
)
def test_the_table_travels_to_each_worker_once(client, estimator, tmp_path):
    X, signal = numbers()
    X = pd.DataFrame(X)
    client.amm.stop()  # It takes spare copies from a worker that happens to be idle.
    X.attrs["tag"] = Traveller(tmp_path)
    en.dask.fit(estimator, X, signal > 0)
    assert sorted(pid for pid in signatures(tmp_path) if pid != os.getpid()) == sorted(worker_pids(client))


def test_nested_ensembles_and_searches_finish():
    X, signal = numbers()
    vote = en.VotingClassifier([("bag", en.BaggingClassifier(LogisticRegression(), 4, random_state=0))], voting="soft")
    search = GridSearchCV(vote, {"bag__max_samples": [0.5, 1.0]}, cv=2)
    spread = en.dask.fit(search, X, signal > 0)
    assert np.array_equal(spread.predict_proba(X), search.fit(X, signal > 0).predict_proba(X))


def test_one_row_is_answered_here(client):
    X, signal = numbers()
    model = en.BaggingClassifier(Witness()).fit(X, signal > 0)
    with joblib.parallel_config(backend="dask"), get_task_stream(client) as stream:
        model.predict_one(X[0])
    assert stream.data == []


@pytest.mark.parametrize("estimator", [en.RandomForestClassifier(4), en.VotingClassifier(members(Signed))])
def test_one_job_stays_here(client, estimator):
    X, signal = numbers()
    assert not workers_used(client, clone(estimator).set_params(n_jobs=1), X, signal > 0)


def test_sizes_of_samples_are_refused():
    with pytest.raises(ValueError, match="sample_rows needs X to be a Dask"):
        en.dask.fit(en.RandomForestRegressor(), *numbers(), sample_rows=10)
