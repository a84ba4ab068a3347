"""The table fits on no worker."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import onnx
import pandas as pd
import pytest
from catalogue import ESTIMATORS, answers, mixed, numbers, target
from clusters import Traveller, Witness, read_or_die, signatures, worker_pids
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import ensemblage as en

pytestmark = pytest.mark.usefixtures("client")

FOREST, BOOSTER = en.RandomForestClassifier(20, random_state=0), en.HistGradientBoostingClassifier(random_state=0)


def cut(X, y, ends=4, **beside):
    """Arguments for `fit`, in partitions of sizes that Dask does not know. `ends` is as in `array_split`."""
    table = X.assign(y=y, **beside)
    parts = [dask.delayed(table.iloc[rows]) for rows in np.array_split(np.arange(len(X)), ends)]
    lazy = dd.from_delayed(parts, meta=table[:0])
    return {"X": lazy[list(X.columns)]} | {name: lazy[name] for name in ("y", *beside)}


def arrays(X, y, rows=100):
    return da.from_array(X, (rows, 2)), da.from_array(y, 70)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda it: type(it).__name__)
def test_every_estimator_gives_a_model_that_can_be_saved(estimator, tmp_path):
    X, signal = mixed(600)
    y = target(estimator, signal)
    model = en.dask.fit(estimator, **cut(X, y), sample_rows=300)
    assert model.score(X, y) > 0.75
    en.save(model, tmp_path / "model")
    assert np.array_equal(answers(en.load(tmp_path / "model"), X), answers(model, X))
    assert model.predict_one(X.iloc[0]) == model.predict(X[:1])[0]


@pytest.mark.parametrize("estimator", [FOREST, BOOSTER])
def test_the_model_exports(estimator):
    X, signal = mixed(600)
    model = en.dask.fit(estimator, **cut(X, signal > 2), sample_rows=200)
    onnx.checker.check_model(en.export.to_onnx(model))


@pytest.mark.parametrize("estimator", [FOREST, BOOSTER])
@pytest.mark.parametrize("order", ["y", "shop"])
def test_sorted_partitions_cost_under_a_point(estimator, order):
    (X, signal), (X_test, test_signal) = mixed(16_000), mixed(10_000, seed=1)
    y, y_test = np.digitize(signal, [2, 3.5]), np.digitize(test_signal, [2, 3.5])
    rows = X.assign(y=y).sort_values(order).index
    model = en.dask.fit(estimator, **cut(X.loc[rows], y[rows], 12), sample_rows=4000)
    assert model.score(X_test, y_test) > clone(estimator).fit(X, y).score(X_test, y_test) - 0.01


def test_samples_are_bounded_apart_and_span_the_table(client):
    y, row = np.repeat(["a", "b", "c"], [700, 298, 2]), np.arange(1000)
    table = cut(pd.DataFrame({"row": row}), y, [0, 100, 100, 400, 800], sample_weight=row + 1.0, groups=row // 7)
    samples = en.dask.fit(Witness(), **table, sample_rows=200).estimators_
    for each in samples:
        rows = each.X_["row"].to_numpy()
        assert len(rows) <= 200 + 3
        assert np.abs(np.bincount(rows // 100) - 20).max() <= 2
        assert set(each.y_) == {"a", "b", "c"}
        assert (np.diff(rows) > 0).all()
        assert np.array_equal(
            [each.y_ == y[rows], each.weights_ == rows + 1, each.groups_ == rows // 7], [rows >= 0] * 3
        )
    times_drawn = np.bincount(np.concatenate([each.X_["row"] for each in samples]))
    assert (times_drawn[:998] == 1).all() and times_drawn[998:].sum() == 5
    assert {each.pid_ for each in samples} <= worker_pids(client)


def test_a_table_in_which_rows_take_turns_is_not_dealt_by_turn():
    row = np.arange(4000)
    samples = en.dask.fit(Witness(), **cut(pd.DataFrame({"row": row}), row * 0), sample_rows=1000, n_samples=8)
    drawn = [each.X_["row"] for each in samples.estimators_]
    assert all(np.bincount(rows % 4).min() > 200 for rows in drawn)
    assert len(set(map(tuple, drawn))) == 8


@pytest.mark.parametrize("estimator", [FOREST, BOOSTER])
def test_one_sample_is_the_local_fit(estimator):
    X, signal = mixed()
    model = en.dask.fit(estimator, **cut(X, signal > 2))
    assert np.array_equal(model.predict_proba(X), clone(estimator).fit(X, signal > 2).predict_proba(X))


def test_the_seed_alone_fixes_the_result(client, monkeypatch):
    X, signal = mixed(900)
    y = target(FOREST, signal)

    def fitted(ends, seed=0):
        forest = clone(FOREST).set_params(random_state=seed)
        return en.dask.fit(forest, **cut(X, y, ends), sample_rows=200).predict_proba(X)

    usual = fitted(4)
    assert np.array_equal(usual, fitted([0, 1, 500, 500, 899]))
    assert not np.array_equal(usual, fitted(4, seed=1))
    monkeypatch.setattr("ensemblage.dask.fitting._samples_at_once", lambda *_: 1)  # As on one small worker.
    assert np.array_equal(usual, fitted(4))


def test_rows_of_weight_zero_and_names_of_classes_do_not_matter():
    X, signal = mixed(900)
    y, weights = target(FOREST, signal), np.arange(900) % 3 * 1.0
    kept = weights > 0
    with_zeros = cut(X, np.where(kept, y, "absurd"), sample_weight=weights)
    renamed = cut(X[kept], pd.Series(y[kept]).map({"a": 3, "b": 2, "c": 1}).to_numpy(), sample_weight=weights[kept])
    first, second = (en.dask.fit(FOREST, **table, sample_rows=200) for table in (with_zeros, renamed))
    assert np.abs(first.predict_proba(X) - second.predict_proba(X)[:, ::-1]).max() < 1e-15  # A tie's last bit.


def test_categories_that_differ_by_partition_stay_categories():
    parts = [pd.DataFrame({"code": pd.Categorical([first, first + 1] * 20), "y": [0, 1] * 20}) for first in (0, 2, 4)]
    table = dd.from_delayed(list(map(dask.delayed, parts)), verify_meta=False).clear_divisions()
    model = en.dask.fit(FOREST, table[["code"]], table["y"], sample_rows=60)
    assert sorted(model.schema_.levels[0]) == list(range(6))
    assert model.predict(pd.DataFrame({"code": range(6)})).tolist() == [0, 1] * 3


def test_columns_of_parquet_files_stay_aligned(tmp_path):
    X, signal = mixed(800)
    for index, rows in enumerate(np.array_split(np.arange(800), 8)):
        X.assign(y=signal).iloc[rows].to_parquet(tmp_path / f"{index}.parquet")
    table, forest = dd.read_parquet(tmp_path), en.RandomForestRegressor(6, random_state=0)
    model = en.dask.fit(forest, table.drop(columns="y"), table["y"], sample_rows=300)
    assert np.array_equal(model.predict(X), en.dask.fit(forest, **cut(X, signal), sample_rows=300).predict(X))


def test_arrays_of_any_chunks_give_one_model():
    X, signal = numbers(600)
    y, forest = np.column_stack([signal, -signal]), en.ExtraTreesRegressor(7, random_state=0)
    lazy_X, lazy_y = arrays(X, y)
    kept = lazy_X[:, 0] < np.inf
    unknown = lazy_X[kept], lazy_y.rechunk((100, 1))[kept]
    spare = lazy_X.rechunk((100, 5)).map_blocks(sparse.csr_matrix)
    models = [en.dask.fit(forest, *table, sample_rows=200) for table in (arrays(X, y, 250), unknown, (spare, lazy_y))]
    assert len(models[0]) == 7 and models[0].get_params() == forest.get_params()
    assert np.array_equal(models[0].predict(X), models[1].predict(X))
    assert models[2].score(X, y) > 0.7


def test_other_estimators():
    X, signal = numbers(600)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    for estimator, y in [(pipeline, X[:, 0] > 0), (LinearSVC(), X[:, 0] > 0), (Ridge(), X[:, 0])]:
        model = en.dask.fit(estimator, *arrays(X, y), da.ones(600, chunks=50), sample_rows=50)
        assert len(model.estimators_) == 10 and model.score(X, y) > 0.95
    bagging = en.dask.fit(en.BaggingRegressor(n_estimators=7), *arrays(X, signal), sample_rows=200)
    assert np.allclose(bagging.predict(X), np.mean([tree.predict(X) for bag in bagging.estimators_ for tree in bag], 0))
    isolation = en.dask.fit(en.IsolationForest(random_state=0), da.from_array(X, 100), sample_rows=300)
    assert isolation.predict(np.full((1, 5), 9.0)) == -1


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (en.RandomForestClassifier(oob_score=True), {}, "oob_score cannot act"),
        (en.RandomForestClassifier(warm_start=True), {}, "warm_start cannot act"),
        (en.RandomForestClassifier(max_samples=101), {}, "max_samples=101 cannot act"),
        (en.RandomForestClassifier(2), {"n_samples": 3}, "n_samples=3 needs"),
        (en.RandomForestClassifier(0), {}, "n_estimators"),
        (en.IsolationForest(), {"n_samples": 2}, "n_samples=2 cannot act"),
        (en.StackingClassifier([("a", FOREST)], cv=[([0], [1])]), {}, "cv lists rows"),
        (en.Pool([FOREST]), {}, "Pool refers to the table's rows"),
        (SVC(kernel="precomputed"), {}, "SVC refers to the table's rows"),
        (KNeighborsClassifier(), {"sample_weight": da.ones(300)}, "sample_weight cannot act"),
        (BOOSTER, {"groups": da.ones(300)}, "groups cannot act"),
        (BOOSTER, {"y": da.ones((300, 2))}, "y has 2 outputs"),
        (FOREST, {"sample_rows": 0.5}, "sample_rows must be"),
        (FOREST, {"y": None}, "needs y"),
        (FOREST, {"y": np.ones(300)}, "y must be one too"),
        (FOREST, {"y": da.ones(299, chunks=100)}, "partition 2: X has 100 rows and y has 99"),
        (FOREST, {"y": da.ones(200, chunks=100)}, "X has 3 partitions and y has 2"),
        (FOREST, {"y": da.arange(300) / 7}, "continuous"),
        (FOREST, {"y": da.where(da.arange(300) == 105, np.nan, 1)}, "partition 1: Input y contains a missing.*row 5"),
        (FOREST, {"sample_weight": da.zeros(300)}, "every sample_weight is zero"),
        (FOREST, {"sample_weight": -da.ones(300)}, "none may be negative"),
        (FOREST, {"X": da.ones(300)}, "2-D"),
    ],
)
def test_refusals(estimator, options, message):
    X, signal = numbers()
    arguments = dict(zip("Xy", arrays(X, signal > 0), strict=True)) | {"sample_rows": 100} | options
    with pytest.raises((TypeError, ValueError), match=message):
        en.dask.fit(estimator, **arguments)


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_predictions_of_a_frame(method):
    X, signal = mixed()
    X.index += 1000
    model = clone(FOREST).fit(X, target(FOREST, signal))
    lazy = en.dask.predict(model, cut(X[X.columns[::-1]].assign(spare=1), signal, [0, 50, 50, 200])["X"], method)
    given = lazy.compute()
    assert lazy.npartitions == 5 and given.index.equals(X.index)
    assert np.array_equal(given, getattr(model, method)(X))
    assert method == "predict" or list(lazy.columns) == list(given.columns) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("estimator", "method", "n_outputs"),
    [
        (FOREST, "predict", 1),
        (FOREST, "predict", 2),
        (FOREST, "predict_log_proba", 1),
        (BOOSTER, "decision_function", 1),
        (en.RandomForestRegressor(3), "predict", 2),
        (en.IsolationForest(5), "predict", 1),
        (en.IsolationForest(5), "anomaly_score", 1),
    ],
)
def test_predictions_of_an_array(estimator, method, n_outputs):
    X, signal = numbers()
    model = clone(estimator).fit(X, np.column_stack([target(estimator, signal)] * n_outputs).squeeze())
    lazy_X = da.from_array(X, (100, 2))
    lazy = en.dask.predict(model, lazy_X[da.arange(300, chunks=100) >= 120], method)
    wanted = getattr(model, method)(X[120:])
    assert lazy.dtype == wanted.dtype and np.array_equal(lazy.compute(), wanted)


def test_predict_is_lazy_and_sends_the_model_once(tmp_path):
    X, signal = numbers()
    model = clone(FOREST).fit(X, signal > 0)
    model.tag, wanted = Traveller(tmp_path), model.predict(X)
    lazy = en.dask.predict(model, dd.from_pandas(pd.DataFrame(X), npartitions=20))
    model.fit(X, signal < 0)
    assert signatures(tmp_path) == []
    assert np.array_equal(lazy.compute(), wanted)
    assert len(signatures(tmp_path)) in (1, 2)


def test_predict_refuses_at_once():
    X, signal = mixed()
    lazy, model = cut(X, signal)["X"], en.RandomForestRegressor(2)
    with pytest.raises(NotFittedError):
        en.dask.predict(model, lazy)
    with pytest.raises(ValueError, match="predict_proba"):
        en.dask.predict(model.fit(X, signal), lazy, "predict_proba")
    with pytest.raises(ValueError, match="shop"):
        en.dask.predict(model, lazy.drop(columns="shop"))


def test_killing_a_worker_gives_the_same_model(client, tmp_path, monkeypatch):
    monkeypatch.setattr("ensemblage.dask.fitting._samples_at_once", lambda *_: 2)
    X, signal = mixed(2000)
    table, victim = dd.from_pandas(X.assign(y=signal > 2), npartitions=10), min(worker_pids(client))
    # Ten reads count the rows, and ten cut the first samples. It dies holding pieces of the second ones.
    doomed = table.map_partitions(read_or_die, tmp_path, victim, 24, meta=table)
    whole, hurt = (en.dask.fit(FOREST, it.drop(columns="y"), it["y"], sample_rows=250) for it in (table, doomed))
    assert victim not in worker_pids(client)
    assert np.array_equal(whole.predict_proba(X), hurt.predict_proba(X))
