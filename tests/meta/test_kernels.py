"""A member that reads a precomputed kernel, beside rows that it must not learn from."""

import numpy as np
import pandas as pd
import pytest
from catalogue import numbers
from numpy.testing import assert_allclose
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.svm import SVC, SVR

import ensemblage as en

X, SIGNAL = numbers(60)
KERNEL, LABELS = X @ X.T, np.where(SIGNAL > 0, "up", "down")
WEIGHTS = np.arange(60) % 3.0
CLASSIFIER, REGRESSOR = SVC(kernel="precomputed"), SVR(kernel="precomputed")


@pytest.mark.parametrize("table", [np.asarray, lambda kernel: pd.DataFrame(kernel).add_prefix("row ")])
@pytest.mark.parametrize(
    "model",
    [
        en.VotingClassifier([("svm", CLASSIFIER)]),
        en.VotingRegressor([("svm", REGRESSOR)], weights="greedy"),
        en.StackingClassifier([("svm", CLASSIFIER)]),
        en.StackingRegressor([("svm", REGRESSOR)]),
        en.AdaBoostClassifier(CLASSIFIER, n_estimators=3, random_state=0),
        en.BaggingRegressor(REGRESSOR, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_row_of_weight_zero_takes_its_column_with_it(model, table, tmp_path):
    y, kept = LABELS if is_classifier(model) else SIGNAL, WEIGHTS > 0
    expected = model.fit(KERNEL[kept][:, kept], y[kept], WEIGHTS[kept]).predict(KERNEL[:, kept])
    en.save(model.fit(table(KERNEL), y, WEIGHTS), tmp_path / "model.ens")
    for fitted in (model, en.load(tmp_path / "model.ens")):
        assert fitted.predict(table(KERNEL)).tolist() == pytest.approx(expected.tolist())
    assert model.predict_one(KERNEL[0]) == pytest.approx(expected[0])


def test_a_pool_and_a_boosters_init_do_likewise():
    kept = WEIGHTS > 0
    expected = SVR(kernel="linear").fit(X[kept], SIGNAL[kept], WEIGHTS[kept]).predict(X)
    pool = en.Pool([REGRESSOR]).fit(KERNEL, SIGNAL, sample_weight=WEIGHTS)
    booster = en.GradientBoostingRegressor(init=REGRESSOR, learning_rate=0).fit(KERNEL, SIGNAL, WEIGHTS)
    assert "SVR" in str(pool.compare()).upper()
    for model in (pool.combine(), booster):
        assert_allclose(model.predict(KERNEL), expected, atol=0.01)


def test_a_frozen_member_keeps_all_its_columns_in_every_fold():
    member = SVR(kernel="precomputed").fit(KERNEL, SIGNAL)
    stack = en.StackingRegressor([("svm", FrozenEstimator(member))]).fit(KERNEL, SIGNAL)
    assert_allclose(stack.oof_predictions_[:, 0], member.predict(KERNEL))
