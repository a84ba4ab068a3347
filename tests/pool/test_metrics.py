import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import softmax
from sklearn import metrics

from ensemblage.pool.metrics import METRICS

REFERENCES = {
    "log_loss": metrics.log_loss,
    "brier": lambda y, p, **k: metrics.brier_score_loss(y, p, **k),
    "accuracy": lambda y, p, **k: metrics.accuracy_score(y, p.argmax(axis=1), **k),
    "balanced_accuracy": lambda y, p, **k: metrics.balanced_accuracy_score(y, p.argmax(axis=1), **k),
    "roc_auc": lambda y, p, **k: metrics.roc_auc_score(y, p[:, 1] if p.shape[1] == 2 else p, multi_class="ovr", **k),
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
}


def sample(seed, name, n_classes=3, n_rows=90):
    rng = np.random.default_rng(seed)
    weights, y = rng.uniform(0.1, 1, n_rows), np.arange(n_rows) % n_classes
    if METRICS[name].for_classes:
        predictions = softmax(
            np.eye(n_classes)[y] + rng.normal(size=(n_rows // 3, n_classes)).repeat(3, axis=0), axis=1
        )
        return predictions, y, weights / weights.sum()
    return y + rng.normal(size=n_rows), y.astype(float), weights / weights.sum()


@given(st.integers(0, 10**6), st.sampled_from(list(METRICS)), st.integers(2, 4))
def test_values_are_scikit_learns(seed, name, n_classes):
    predictions, y, shares = sample(seed, name, n_classes)
    expected = REFERENCES[name](y, predictions, sample_weight=shares)
    assert METRICS[name].measure(predictions, y, shares).value == pytest.approx(expected)


@pytest.mark.parametrize("name", METRICS)
def test_a_rows_pull_is_what_its_weight_does_to_the_score(name):
    (predictions, y, shares), measure = sample(0, name), METRICS[name].measure
    score = measure(predictions, y, shares)
    for row in range(0, 90, 7):
        nudged = shares * (1 + 1e-6 * (np.arange(90) == row))
        change = measure(predictions, y, nudged / nudged.sum()).value - score.value
        assert change / 1e-6 == pytest.approx(score.pulls[row], abs=1e-7)


def test_the_interval_of_a_mean_is_students_and_a_group_is_one_draw():
    errors = np.random.default_rng(0).exponential(size=12)
    expected = stats.ttest_1samp(errors, 0).confidence_interval()
    assert METRICS["mae"].measure(errors, np.zeros(12), np.full(12, 1 / 12)).interval(None) == pytest.approx(expected)
    copies = METRICS["mae"].measure(errors.repeat(5), np.zeros(60), np.full(60, 1 / 60))
    assert copies.interval(np.arange(60) // 5) == pytest.approx(expected)


def test_a_tie_favours_no_class():
    for y in ([0, 0], [1, 1]):
        assert METRICS["accuracy"].measure(np.full((2, 2), 0.5), np.array(y), np.full(2, 0.5)).value == 0.5
