import numpy as np
import pytest
from catalogue import answers, numbers, target
from numpy.testing import assert_array_equal, assert_equal
from scipy import stats
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier

from ensemblage import (
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
    ModelFileError,
    OutputCodeClassifier,
    load,
    save,
)
from ensemblage.perturb import Features, FlipLabels, Parameters, Rows, SmearTargets
from ensemblage.storage import container, records

X, SIGNAL = numbers(60)
TREES = BaggingClassifier(
    perturbations=(Rows(balance=True), Features(), FlipLabels(), Parameters(max_depth=stats.randint(2, high=5))),
    oob_score=True,
)
CODES = OutputCodeClassifier(code="sparse")


def fit(model):
    return clone(model).set_params(random_state=0).fit(X, target(model, SIGNAL))


@pytest.mark.filterwarnings("ignore:Some inputs")
@pytest.mark.parametrize(
    "model",
    [
        TREES,
        CODES,
        BaggingClassifier(RidgeClassifier(), 4, max_samples=2),
        BaggingRegressor(Ridge(), 2, perturbations=[Rows(block=5), SmearTargets(), Parameters(alpha=[1, 9])]),
        AdaBoostRegressor(BaggingRegressor(perturbations=[Features()]), n_estimators=2),
        OutputCodeClassifier(LogisticRegression()),
    ],
)
def test_a_model_comes_back_whole_and_can_be_fitted_again(model, tmp_path):
    save(fitted := fit(model), tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert (repr(loaded), vars(loaded).keys()) == (repr(fitted), vars(fitted).keys())
    for name in ("estimators_samples_", "estimators_features_", "oob_decision_function_", "code_book_"):
        assert_equal(getattr(loaded, name, None), getattr(fitted, name, None))
    assert_array_equal(answers(loaded, X), answers(fitted, X))
    assert_array_equal(answers(fit(loaded), X), answers(fitted, X))


class Nothing:
    def perturb(self, bag, rng):
        return bag


@pytest.mark.parametrize("item", [Nothing(), Parameters(ccp_alpha=stats.rv_histogram(([1], [0, 1]))())])
def test_code_is_refused_until_it_is_taken_out(item, tmp_path):
    model = fit(BaggingRegressor(perturbations=[item]))
    with pytest.raises(TypeError, match="holds no code"):
        save(model, tmp_path / "model")
    save(model.set_params(perturbations=None), tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict(X), model.predict(X))


def with_columns(columns):
    return {"identities": [{"seed": 0, "columns": np.array(columns), "parameters": {}}] * 10}


@pytest.mark.filterwarnings("ignore:Some inputs")
@pytest.mark.parametrize(
    ("model", "change"),
    [
        (TREES, with_columns([0, 1, 2, 3, 4, 5])),
        (TREES, with_columns([0])),
        (TREES, {"identities": []}),
        (TREES, {"samples": []}),
        (TREES, {"samples": [np.ones((64, 8), np.uint8)] * 10}),
        (TREES, {"estimator": Ridge()}),
        (TREES, {"n_outputs": 2}),
        (TREES, {"parameters": {"perturbations": [["Rows", {"size": -1}]]}}),
        (TREES, {"parameters": {"perturbations": [["Parameters", {"a": {"name": "fit", "args": (), "kwds": {}}}]]}}),
        (CODES, {"book": np.ones((3, 3), np.int8)}),
        (CODES, {"book": np.ones((3, 5), np.int8)}),
    ],
)
def test_a_wrong_description_is_refused(model, change, tmp_path):
    container.write(tmp_path / "model", {"model": records.describe(fit(model)) | change, "notes": {}})
    with pytest.raises(ModelFileError, match="damaged"):
        load(tmp_path / "model")
