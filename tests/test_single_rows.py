"""One record, a few rows and a batch take different routes, which must give the same bits."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression

import ensemblage as en

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 11))
GAPPY = np.where(RNG.random(X.shape) < 0.05, np.nan, X)
SHOPS = pd.DataFrame(GAPPY[:, :2], columns=["a", "b"]).assign(shop=[f"s{k}" for k in RNG.integers(90, size=400)])
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2]
TWO, FOUR = np.where(SIGNAL > 0.5, "no", "yes"), np.digitize(SIGNAL, [-1, 0, 2])
MODELS = [
    (en.RandomForestClassifier(4), TWO),  # So few trees that they often tie.
    (en.RandomForestClassifier(4), FOUR),
    (en.RandomForestClassifier(4), np.column_stack([FOUR, SIGNAL > 0])),
    (en.RandomForestClassifier(2), np.zeros(400)),
    (en.ExtraTreesRegressor(131), SIGNAL),
    (en.ExtraTreesRegressor(3), X[:, :2]),
    (en.HistGradientBoostingClassifier(max_iter=9), TWO),
    (en.HistGradientBoostingClassifier(max_iter=40), FOUR),
    (en.GradientBoostingClassifier(loss="exponential", n_estimators=5), TWO),
    (en.HistGradientBoostingRegressor(loss="poisson", max_iter=9), abs(SIGNAL)),
]


def chances(model, table, suffix=""):
    answer = getattr(model, f"predict_proba{suffix}", getattr(model, f"predict{suffix}"))(table)
    return np.hstack(answer) if isinstance(answer, list) else answer


@pytest.mark.parametrize(("model", "y"), MODELS)
@pytest.mark.parametrize("table", [X.astype(np.float32), GAPPY, SHOPS], ids=["plain", "gaps", "text"])
def test_records_and_few_rows_get_the_batch_s_bits(model, y, table):
    model.set_params(random_state=0).fit(table[:300], y[:300])
    labels, expected = model.predict(table)[300:], chances(model, table)[300:]
    records = table[300:].to_dict("records") if table is SHOPS else table[300:]
    assert_array_equal([model.predict_one(record) for record in records], labels)
    assert_array_equal([chances(model, record, "_one") for record in records], expected)
    for n_rows in (1, 2, 15, 50):
        assert_array_equal(chances(model, table[300 : 300 + n_rows]), expected[:n_rows])


def test_a_booster_s_init_gets_the_record():
    model = en.GradientBoostingRegressor(n_estimators=3, init=LinearRegression()).fit(X, SIGNAL)
    assert model.predict_one(X[5]) == model.predict(X[5:6])[0]
    with pytest.raises(ValueError, match="column 0 holds inf"):
        model.predict_one(np.full(11, np.inf))


@pytest.mark.parametrize("kind", [en.RandomForestRegressor, en.GradientBoostingRegressor, en.IsolationForest])
def test_bad_records_are_refused_by_column(kind):
    with pytest.raises(NotFittedError):
        kind().predict_one(X[0])
    on_numbers, on_shops = (kind(n_estimators=2).fit(table, SIGNAL) for table in (X, SHOPS))
    for column in (0, 7, 10):
        with pytest.raises(ValueError, match=f"column {column} holds -inf"):
            on_numbers.predict_one(np.where(np.arange(11) == column, -np.inf, GAPPY[0]))
    for cell in (np.inf, 10**400, "tall", np.complex128(1j), np.timedelta64(1, "ns"), [1], np.ones(1)):
        with pytest.raises(ValueError, match="column 'b' holds"):
            on_shops.predict_one({"a": None, "b": cell, "shop": "s1"})
    with pytest.raises(ValueError, match="column 'shop' holds"):
        on_shops.predict_one({"a": 1, "b": 1, "shop": ["s1"]})


def test_any_spelling_and_layout_of_a_record():
    model = en.RandomForestRegressor(5).fit(X, SIGNAL)
    row = np.arange(11) % 3 - 1
    spellings = [row, row.astype(">f8"), row.astype(np.float16), row.repeat(2)[::2] * 1.0, row.tolist(), tuple(row)]
    spellings += [list(map(str, row)), [Decimal(int(cell)) for cell in row], dict(enumerate(row)), pd.Series(row)]
    assert {model.predict_one(record) for record in spellings} == {model.predict(row[None])[0]}


def test_threads_and_pickles_share_nothing():
    model = en.HistGradientBoostingClassifier(max_iter=50).fit(GAPPY, FOUR)
    before, expected = pickle.dumps(model), model.predict_proba(GAPPY)
    with ThreadPoolExecutor(16) as callers:
        for answers in callers.map(lambda _: [model.predict_proba_one(row) for row in GAPPY], range(16)):
            assert_array_equal(answers, expected)
    assert pickle.dumps(model) == before
    assert_array_equal(pickle.loads(before).predict_proba_one(GAPPY[0]), expected[0])
