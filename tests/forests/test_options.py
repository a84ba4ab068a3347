import numpy as np
import pandas as pd
import pytest
from catalogue import TREES_AND_FORESTS, answers, mixed, numbers
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.metrics import mean_absolute_error

from ensemblage import DecisionTreeClassifier, ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor


@pytest.mark.parametrize("model", TREES_AND_FORESTS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("limit", [None, 12])
@pytest.mark.parametrize("commoner", [0, 1])
def test_monotonic_constraints_hold_everywhere(model, limit, commoner):
    X, signal = numbers(400)
    signal += np.sin(4 * X[:, 0]) - X[:, 3]
    X[::9, 0] = np.nan
    y = signal > 0.5 - commoner if is_classifier(model) else np.exp(signal / 4)
    for criterion in ["gini", "entropy"] if is_classifier(model) else ["squared_error", "poisson", "absolute_error"]:
        fitted = (
            clone(model).set_params(criterion=criterion, max_leaf_nodes=limit, monotonic_cst={0: 1, 3: -1}).fit(X, y)
        )
        for column, direction in ((0, 1), (3, -1)):
            grid = np.repeat(X[1:9], 50, axis=0)
            grid[:, column] = np.tile(np.linspace(-3, 3, 50), 8)
            steps = direction * np.diff(answers(fitted, grid).reshape(8, 50, -1)[..., -1])
            assert steps.min() >= -1e-15
            assert limit or steps.sum() > 0


def test_categories_cannot_be_constrained():
    with pytest.raises(ValueError, match="'shop', whose categories have no order"):
        RandomForestRegressor(monotonic_cst={"shop": 1}).fit(*mixed())


@pytest.mark.parametrize(
    ("class_weight", "share"), [(None, 0.1), ("balanced", 0.5), ({"rare": 3}, 0.25), ({"rare": 0}, 0)]
)
def test_class_weights_shift_a_leaf(class_weight, share):
    X, y = np.zeros((100, 1)), ["common"] * 90 + ["rare"] * 10
    assert_allclose(
        DecisionTreeClassifier(class_weight=class_weight).fit(X, y).predict_proba(X[:1]), [[1 - share, share]]
    )
    forest = RandomForestClassifier(300, class_weight=class_weight, random_state=0).fit(X, y)
    assert_allclose(forest.predict_proba(X[:1]), [[1 - share, share]], atol=0.01)


def test_each_sample_is_balanced():
    X, y = np.zeros((100, 1)), [0] * 70 + [1] * 30
    for tree in RandomForestClassifier(5, class_weight="balanced_subsample", random_state=0).fit(X, y):
        assert_allclose(tree.predict_proba(X[:1]), 0.5)


def test_a_misspelt_class_weight_is_refused():
    with pytest.raises(ValueError, match="'rear', which is not in y, and lacks 'rare'"):
        DecisionTreeClassifier(class_weight={"common": 1, "rear": 9}).fit([[0], [1]], ["common", "rare"])


def test_several_outputs_with_their_own_classes():
    X, signal = numbers()
    y = np.column_stack([np.where(signal > 0, "up", "down"), np.array(list("xyz"))[np.digitize(X[:, 3], [-1, 1])]])
    forest = RandomForestClassifier(40, oob_score=True, random_state=0).fit(X, y)
    assert_array_equal(forest.predict(X), y)
    assert [each.shape for each in forest.predict_proba(X)] == [(300, 2), (300, 3)]
    assert_allclose(forest.oob_decision_function_.sum(axis=1), np.ones((300, 2)))
    assert 0.6 < forest.oob_score_ < 1


def test_out_of_bag_with_a_metric_and_absent_rows():
    X, y = numbers()
    present = np.arange(300) % 5 > 0
    forest = RandomForestRegressor(40, oob_score=mean_absolute_error, random_state=0).fit(X, y, present)
    assert_array_equal(np.isnan(forest.oob_prediction_), ~present)
    assert forest.oob_score_ == pytest.approx(abs(forest.oob_prediction_ - y)[present].mean())
    assert present[np.concatenate(forest.estimators_samples_)].all()
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_a_warm_start_learns_new_categories_and_keeps_its_old_trees():
    first = pd.DataFrame({"shop": list("abc") * 9})
    later = pd.DataFrame({"shop": [f"s{index}" for index in range(100)] * 2})
    forest = ExtraTreesClassifier(1, warm_start=True, random_state=0).fit(first, first["shop"] == "b")
    before = forest[0].predict(pd.concat([first, later]))
    forest.set_params(n_estimators=9).fit(later, y := np.arange(200) % 2 == 0)
    assert_array_equal(forest.predict(later), y)
    assert_array_equal(forest[0].predict(pd.concat([first, later])), before)
    with pytest.raises(ValueError, match="class 2, which the trees were not first fitted on"):
        forest.set_params(n_estimators=10).fit(later, y * 2)


def test_changing_the_list_of_trees_changes_the_forest():
    X, y = numbers()
    forest, other = (RandomForestRegressor(4, random_state=seed).fit(X, y) for seed in (0, 1))
    both = (forest.predict(X) + other.predict(X)) / 2
    forest.estimators_ += other.estimators_
    assert_allclose(forest.predict(X), both)
    del forest.estimators_[:4]
    assert_array_equal(forest.predict(X), other.predict(X))
    with pytest.raises(ValueError, match="this forest's columns"):
        forest.estimators_ = RandomForestRegressor(2).fit(X[:, :2], y).estimators_


def test_a_tree_can_be_grown_again_from_its_sample():
    X, y = numbers(200)
    forest = RandomForestRegressor(2, max_features=2, random_state=0).fit(X, y)
    tree, rows = forest[1], forest.estimators_samples_[1]
    assert_allclose(clone(tree).fit(X[rows], y[rows]).predict(X), tree.predict(X))


def test_importance_finds_the_columns_that_matter():
    X, _ = numbers(1000)
    importances = RandomForestRegressor(10, random_state=0).fit(X, 2 * X[:, 1] + X[:, 3]).feature_importances_
    assert_allclose(importances, [0, 0.8, 0, 0.2, 0], atol=0.03)


def test_verbose_shows_a_bar(capsys):
    RandomForestRegressor(7).fit(*numbers())
    assert "Growing" not in capsys.readouterr().err
    RandomForestRegressor(7, verbose=1).fit(*numbers())
    assert "7/7" in capsys.readouterr().err
