import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from catalogue import mixed, numbers, target
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config
from scipy import sparse
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVR
from xgboost import XGBClassifier

from ensemblage import DecisionTreeClassifier, DecisionTreeRegressor
from ensemblage.diversity import bias_variance, bias_variance_from_predictions


def terms(split):
    return split.loss, split.bias, split.variance, split.net_variance


def test_variance_helps_on_a_biased_row():
    split = bias_variance_from_predictions([["no"]] * 7 + [["yes"]] * 3, ["yes"], "0-1")
    assert terms(split) == pytest.approx((0.7, 1, 0.3, -0.3))
    assert repr(split) == "BiasVariance(loss 0.7 = bias 1 + net_variance -0.3; variance 0.3)"


def test_squared_loss():
    split = bias_variance_from_predictions([[1, 0], [2, 0], [6, 9]], [4, 0], "squared", sample_weight=[2, 0])
    assert terms(split) == pytest.approx((17 / 3, 1, 14 / 3, 14 / 3))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 8), st.integers(1, 5), st.integers(0, 1000))
def test_zero_one_terms_are_their_mean_over_tied_labels(n_models, n_classes, seed):
    y, *labels = np.random.default_rng(seed).integers(n_classes, size=(n_models + 1, 12))
    expected = []
    for votes, truth in zip(np.transpose(labels), y, strict=True):
        loss, counts = np.mean(votes != truth), np.bincount(votes)
        mains = np.flatnonzero(counts == counts.max())
        own = [(loss, main != truth, np.mean(votes != main), loss if main == truth else loss - 1) for main in mains]
        expected.append(np.mean(own, axis=0))
    split = bias_variance_from_predictions(labels, y, "0-1")
    assert terms(split) == pytest.approx(np.mean(expected, axis=0))
    np.testing.assert_allclose(split.row_losses, split.row_biases + split.row_net_variances, atol=1e-15)
    names = np.array(list("zbyax"))
    assert terms(bias_variance_from_predictions(names[np.array(labels)], names[y], "0-1")) == terms(split)


def test_the_variance_of_a_mean_is_known():
    X, y = numbers(200)
    split = bias_variance(DummyRegressor(), X, y, X, y, n_rounds=400, random_state=0)
    assert split.variance == pytest.approx(y.var() / 200, rel=0.2)
    assert split.bias == pytest.approx(y.var(), rel=0.001)


@pytest.mark.parametrize("loss", ["0-1", "squared"])
def test_only_the_seed_matters(loss):
    tree, (X, signal), (X_test, test_signal) = DecisionTreeClassifier(max_features=2), mixed(), mixed(seed=1)
    y, y_test = target(tree, signal), target(tree, test_signal)

    def run(X=X, X_test=X_test, **options):
        return terms(bias_variance(tree, X, y, X_test, y_test, loss=loss, n_rounds=6, **{"random_state": 0} | options))

    total, bias, variance, net_variance = first = run()
    assert total == pytest.approx(bias + net_variance) and variance > 0
    with parallel_config("threading"):
        assert run(n_jobs=2) == first
    assert run(pl.from_pandas(X), pl.from_pandas(X_test.iloc[:, ::-1])) == first
    assert run(random_state=1) != first
    assert not hasattr(tree, "classes_")


def test_other_processes_give_the_same():
    X, y = numbers(50)
    one, two = (bias_variance(SVR(), X, y, X, y, n_rounds=4, n_jobs=n_jobs, random_state=0) for n_jobs in (1, 2))
    assert terms(one) == terms(two)


@pytest.mark.parametrize("model", [LogisticRegression(), XGBClassifier(n_estimators=2)], ids=["linear", "xgboost"])
@pytest.mark.parametrize(("loss", "worst"), [("0-1", 1), ("squared", 2)])
def test_samples_may_lack_classes(model, loss, worst):
    X, y = sparse.csr_array(numbers(10)[0]), list("aaaaaaaabc")
    split = bias_variance(model, X, y, X[:2], ["a", "new"], loss=loss, n_rounds=20, random_state=0)
    assert split.row_losses[0] < 0.5 and 1 <= split.row_losses[1] <= worst


def test_a_precomputed_kernel_keeps_the_sampled_columns():
    (X, y), (X_test, y_test) = numbers(40), numbers(9, seed=1)
    plain = bias_variance(SVR(kernel="linear"), X, y, X_test, y_test, n_rounds=3, random_state=0)
    given = bias_variance(SVR(kernel="precomputed"), X @ X.T, y, X_test @ X.T, y_test, n_rounds=3, random_state=0)
    assert terms(given) == pytest.approx(terms(plain), rel=0.01)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"loss": "mse"}, "loss must be 'squared' or '0-1'"),
        ({"loss": "0-1"}, "needs a classifier"),
        ({"n_rounds": 1}, "n_rounds must be"),
        ({"y_test": [1, 2]}, "y_test has the shape"),
        ({"y_test": ["1"] * 20}, "y_test holds labels like '1'"),
        ({"X_test": np.ones((20, 2))}, "X has 2 features"),
        ({"estimator": DecisionTreeRegressor}, "estimator must be"),
        ({"estimator": FrozenEstimator(DummyRegressor().fit([[0]], [0]))}, "cannot be fitted again"),
    ],
)
def test_bad_input_is_named(change, message):
    X, y = numbers(20)
    with pytest.raises(ValueError, match=message):
        bias_variance(**{"estimator": DecisionTreeRegressor(), "X": X, "y": y, "X_test": X, "y_test": y} | change)


def test_the_example_shows_what_it_claims():
    splits = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "bias_and_variance.py"))["splits"]
    tree, bagged, stump, boosted = map(splits.get, ["deep tree", "bagged deep trees", "stump", "boosted stumps"])
    assert bagged.variance < tree.variance / 4 and bagged.bias > 0.9 * tree.bias
    assert boosted.bias < stump.bias / 4 and splits["bagged stumps"].bias > 0.9 * stump.bias
