"""Our estimators inside scikit-learn's tools, on a table with text, dates and gaps wherever the tool allows one."""

import numpy as np
import pytest
from catalogue import ESTIMATORS, WITHOUT_TARGET, answers, mixed, numbers, target
from matplotlib.figure import Figure
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import PartialDependenceDisplay, partial_dependence
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import ensemblage as en

ALL = ESTIMATORS + WITHOUT_TARGET
WITH_PROBABILITIES = [each for each in ESTIMATORS if hasattr(each, "predict_proba")]
WITH_DEPENDENCE = [each for each in ESTIMATORS if each in WITH_PROBABILITIES or not is_classifier(each)]
WITH_IMPORTANCES = [each for each in ESTIMATORS if hasattr(type(each), "feature_importances_")]


def small(estimator):
    sizes = [name for name in estimator.get_params() if name.endswith(("n_estimators", "max_iter"))]
    return clone(estimator).set_params(**dict.fromkeys(sizes, 5))


def every(estimators):
    return pytest.mark.parametrize("estimator", list(map(small, estimators)), ids=lambda each: type(each).__name__)


def table_for(estimator, n_classes=3):
    X, signal = mixed(120)
    return X, target(estimator, signal, n_classes)


@every(ESTIMATORS)
def test_grid_search_scores_each_setting_and_refits_the_best(estimator):
    X, y = table_for(estimator)
    name = next(name for name in estimator.get_params() if name.endswith("random_state"))
    search = GridSearchCV(estimator, {name: [1, 2]}, cv=2, error_score="raise").fit(X, y)
    best = clone(estimator).set_params(**search.best_params_)
    assert search.best_score_ == cross_val_score(best, X, y, cv=2).mean()
    np.testing.assert_array_equal(answers(search, X), answers(best.fit(X, y), X))


@every(ALL)
def test_the_last_step_of_a_pipeline(estimator):
    X, y = table_for(estimator)
    pipeline = make_pipeline(FunctionTransformer(lambda table: table.drop(columns="count")), clone(estimator)).fit(X, y)
    alone = clone(estimator).fit(X.drop(columns="count"), y)
    method = "predict" if hasattr(alone, "predict") else "transform"
    assert (getattr(pipeline, method)(X) != getattr(alone, method)(X)).sum() == 0


@every(WITH_PROBABILITIES)
@pytest.mark.parametrize(("method", "n_classes"), [("sigmoid", 2), ("isotonic", 3), ("temperature", 3)])
def test_calibration(estimator, method, n_classes):
    X, y = table_for(estimator, n_classes)
    for member in estimator, FrozenEstimator(clone(estimator).fit(X, y)):
        calibrated = CalibratedClassifierCV(member, method=method, cv=2).fit(X, y)
        np.testing.assert_allclose(calibrated.predict_proba(X).sum(axis=1), 1)
        assert calibrated.score(X, y) > 1 / n_classes + 0.15


@every(WITH_DEPENDENCE)
@pytest.mark.parametrize("column", ["size", "shop"])
def test_partial_dependence_is_the_mean_answer(estimator, column):
    X, y = table_for(estimator)
    model, rows = clone(estimator).fit(X, y), X.dropna(subset=column)
    found = partial_dependence(model, rows, [column], categorical_features=["shop"], grid_resolution=3)
    expected = [answers(model, rows.assign(**{column: value})).mean(axis=0) for value in found.grid_values[0]]
    np.testing.assert_allclose(found.average, np.atleast_2d(np.transpose(expected)))


@every(WITH_DEPENDENCE)
def test_partial_dependence_is_drawn(estimator):
    X, y = table_for(estimator, n_classes=2)
    options = {"categorical_features": ["shop"], "grid_resolution": 6, "ax": Figure().subplots(1, 2)}
    display = PartialDependenceDisplay.from_estimator(
        clone(estimator).fit(X, y), X.dropna(), ["size", "shop"], **options
    )
    assert len(display.lines_[0].get_xdata()) == 6
    assert len(display.axes_[1].patches) == 6


@every(WITH_IMPORTANCES)
def test_selection_keeps_the_column_that_matters(estimator):
    X, signal = mixed(120)
    y = target(estimator, X["shop"].isin(["shop 1", "shop 4"]) + signal / 100 - 1, 3)
    selector = SelectFromModel(estimator, max_features=2, threshold=-np.inf).set_output(transform="pandas").fit(X, y)
    assert "shop" in selector.transform(X).columns


@every(ESTIMATORS)
def test_weights_are_routed_through_a_search_and_a_pipeline(estimator):
    X, y = table_for(estimator)
    weights = np.arange(len(y)) % 3
    expected = answers(clone(estimator).fit(X, y, sample_weight=weights), X)
    with config_context(enable_metadata_routing=True):
        estimator = clone(estimator)
        for each in estimator, *(member for _, member in getattr(estimator, "estimators", ())):
            each.set_fit_request(sample_weight=True)
        scorer = get_scorer("accuracy" if is_classifier(estimator) else "r2").set_score_request(sample_weight=True)
        search = GridSearchCV(make_pipeline(estimator), {}, cv=KFold(2), scoring=scorer, error_score="raise")
        np.testing.assert_array_equal(answers(search.fit(X, y, sample_weight=weights), X), expected)


@every([each for each in ESTIMATORS if not hasattr(each, "estimators")])  # Votes and stacks ask for groups.
def test_groups_that_are_meant_for_the_folds_need_no_request(estimator):
    X, y = table_for(estimator)
    groups = np.arange(len(y)) // 4
    with config_context(enable_metadata_routing=True):
        scores = cross_val_score(estimator, X, y, cv=GroupKFold(2), params={"groups": groups}, error_score="raise")
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("kind", [en.RandomForestRegressor, en.BaggingRegressor])
def test_groups_are_routed_to_the_folds_and_to_the_bags(kind):
    (X, y), groups = numbers(120), np.arange(120) // 4
    with config_context(enable_metadata_routing=True):
        model = kind(n_estimators=30, oob_score=True, random_state=0).set_fit_request(groups=True)
        found = cross_validate(
            model, X, y, cv=GroupKFold(2), params={"groups": groups}, return_estimator=True, return_indices=True
        )
    rows = found["indices"]["train"][0]
    assert found["estimator"][0].oob_score_ == clone(model).fit(X[rows], y[rows], groups=groups[rows]).oob_score_
