"""Explanations by the real shap, against our predictions and against Shapley values from their definition."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
import shap
from catalogue import mixed, numbers, target
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator

import ensemblage as en
from ensemblage import export

SUMS = [
    en.DecisionTreeClassifier(max_depth=6),
    en.DecisionTreeRegressor(max_depth=6),
    en.RandomForestClassifier(3, max_depth=5),
    en.ExtraTreesRegressor(3, max_depth=5),
    en.BaggingClassifier(en.DecisionTreeClassifier(max_depth=4), 3, max_features=3),
    en.AdaBoostClassifier(en.DecisionTreeClassifier(max_depth=2), n_estimators=5),
    en.GradientBoostingClassifier(n_estimators=5),
    en.GradientBoostingRegressor(n_estimators=5, loss="huber"),
    en.HistGradientBoostingClassifier(max_iter=5),
    en.HistGradientBoostingRegressor(max_iter=5, loss="poisson"),
    en.IsolationForest(3),
]


def fitted(estimator, X, signal, n_classes=3):
    return clone(estimator).set_params(random_state=0).fit(X, target(estimator, signal - signal.min(), n_classes))


def explained_output(model, X):
    if isinstance(model, en.IsolationForest):
        return np.mean([tree.predict(X) for tree in model], axis=0)
    if is_classifier(model):
        return model.decision_function(X) if hasattr(model, "decision_function") else model.predict_proba(X)
    return np.log(model.predict(X)) if getattr(model, "loss", "") == "poisson" else model.predict(X)


def by_dict(model, X, **options):
    return shap.TreeExplainer(export.to_shap(model), **options)(export.shap_inputs(model, X))


def assert_adds_up(explanation, expected, atol=1e-11):
    total = explanation.values.sum(axis=1) + explanation.base_values
    np.testing.assert_allclose(total, expected, rtol=0, atol=atol, strict=True)


def shapley(worth, n_columns):
    """From the definition. `worth` takes the columns that are known."""
    values = np.zeros(n_columns)
    for column in range(n_columns):
        for size in range(n_columns):
            for known in combinations(set(range(n_columns)) - {column}, size):
                gain = worth({*known, column}) - worth(set(known))
                values[column] += gain / n_columns / math.comb(n_columns - 1, size)
    return values


def expectation(tree, row, known, node=0):
    """At a split on a column that is not known, the mean of the children by their training weight."""
    column, children = tree.feature[node], [tree.children_left[node], tree.children_right[node]]
    if column < 0:
        return tree.value[node, 0, 0]
    if column not in known:
        below = [expectation(tree, row, known, child) for child in children]
        return np.average(below, weights=tree.weighted_n_node_samples[children])
    if pd.isna(cell := row[column]) or cell == "unseen":
        goes_left = tree.missing_go_to_left[node]
    else:
        goes_left = cell in tree.left_categories(node) if tree.is_categorical[node] else cell <= tree.threshold[node]
    return expectation(tree, row, known, children[not goes_left])


def towns(n_rows=200, n_towns=9, seed=0):
    """Two columns of text, each split many times along a path."""
    rng = np.random.default_rng(seed)
    town, trade, age = rng.integers(n_towns, size=n_rows), rng.integers(5, size=n_rows), rng.normal(size=n_rows)
    X = pd.DataFrame({"town": town.astype(str), "age": age, "trade": trade.astype(str)})
    return X.mask(rng.random(X.shape) < 0.1), rng.normal(size=(n_towns, 5))[town, trade] + np.sin(town) * age


@pytest.mark.parametrize("estimator", SUMS, ids=lambda each: type(each).__name__)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_contributions_add_up_on_a_table_with_text_dates_and_gaps(estimator, n_classes):
    model, later = fitted(estimator, *mixed(), n_classes), mixed(30, seed=1)[0]
    later.loc[::7, "shop"] = "unseen"
    short, long = export.explain(model, later), by_dict(model, later)
    assert_adds_up(short, explained_output(model, later))
    np.testing.assert_allclose(long.values, short.values, atol=1e-11)
    np.testing.assert_allclose(long.base_values, short.base_values, atol=1e-11)
    assert_adds_up(export.explain(model, later, later[:5]), explained_output(model, later), atol=1e-5)


@pytest.mark.parametrize("labels", [["a", "b"], ["b", "a"]])
@pytest.mark.parametrize("estimator", [each for each in SUMS if is_classifier(each)], ids=lambda it: type(it).__name__)
def test_a_plain_matrix_with_either_class_the_heavier(estimator, labels):
    X, signal = numbers(100)
    X[::4, 0] = np.nan
    model = clone(estimator).fit(X, np.where(signal > 0.5, *labels))
    assert_adds_up(shap.TreeExplainer(export.to_shap(model))(X), explained_output(model, X))


def test_several_outputs():
    X, signal = numbers(60)
    model = en.RandomForestRegressor(3).fit(X, X[:, :2])
    assert_adds_up(export.explain(model, X), model.predict(X))
    model = en.RandomForestClassifier(3).fit(X, np.column_stack([signal > 0, np.digitize(X[:, 3], [-1, 1])]))
    assert_adds_up(export.explain(model, X), np.hstack(model.predict_proba(X)))


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([3, 9, 90]), st.sampled_from(["best", "random"]))
def test_values_on_text_are_those_of_the_definition(seed, n_towns, splitter):
    X, y = towns(300, n_towns, seed)
    model = en.DecisionTreeRegressor(max_depth=5, splitter=splitter, random_state=seed).fit(X, y)
    rows, tree = X[:4].copy(), model.tree_
    rows.loc[0, "town"] = "unseen"
    expected = [shapley(lambda known, row=row: expectation(tree, row, known), 3) for row in rows.to_numpy()]
    np.testing.assert_allclose(export.explain(model, rows).values, expected, atol=1e-12)
    np.testing.assert_allclose(by_dict(model, rows).values, expected, atol=1e-12)


def test_values_against_a_background_are_those_of_the_definition():
    X, y = towns()
    model, background = en.RandomForestRegressor(3, max_depth=6, random_state=0).fit(X, y), X[:120]

    def worth(row, known):
        return model.predict(background.assign(**{X.columns[column]: row[column] for column in known})).mean()

    expected = [shapley(lambda known, row=row: worth(row, known), 3) for row in X[-3:].to_numpy()]
    np.testing.assert_allclose(export.explain(model, X[-3:], background).values, expected, atol=1e-6)


def test_values_that_float32_would_merge_stay_apart():
    X, y = 1.7e9 + np.arange(10.0)[:, None], 1e9 + np.arange(10.0)
    model = en.DecisionTreeRegressor().fit(X, y)
    for explanation in by_dict(model, X), export.explain(model, X), export.explain(model, X, X):
        np.testing.assert_allclose(explanation.values[:, 0], y - y.mean(), atol=1e-6)


def test_background_rows_change_neither_the_dict_nor_the_model():
    X, y = numbers()
    model = en.RandomForestRegressor(3, max_depth=4).fit(X, y)
    exported = export.to_shap(model)
    before = shap.TreeExplainer(exported).shap_values(X[:5])
    shap.TreeExplainer(exported, X[:10])
    for again in exported, export.to_shap(model):
        np.testing.assert_array_equal(shap.TreeExplainer(again).shap_values(X[:5]), before)


def test_shap_can_explain_a_boosters_probability():
    X, signal = numbers(60)
    model = en.HistGradientBoostingClassifier(max_iter=5).fit(X, signal > 0.5)
    assert_adds_up(by_dict(model, X, data=X, model_output="probability"), model.predict_proba(X)[:, 1], atol=1e-6)


def test_the_explanation_has_the_users_names_and_values():
    X, signal = mixed()
    model = fitted(en.RandomForestClassifier(3, max_depth=4), X, signal)
    rows = X.dropna()[:3]
    for table in rows.assign(extra=1), pl.from_pandas(rows[rows.columns[::-1]]):
        explanation = export.explain(model, table)
        assert explanation.feature_names == list(X.columns)
        assert explanation.output_names == ["a", "b", "c"]
        assert explanation.data.tolist() == rows.to_numpy().tolist()
        assert explanation[:, "shop", "b"].values.tolist() == explanation.values[:, 0, 1].tolist()


def test_averages_add_up_also_when_a_member_lacks_a_class_or_a_column():
    X, signal = mixed()
    y, forest = target(en.RandomForestClassifier(), signal), en.RandomForestClassifier(3, max_depth=4)
    frozen = FrozenEstimator(clone(forest).fit(X.loc[y != "a", ["day", "size"]], y[y != "a"]))
    inner = en.VotingRegressor([("booster", en.HistGradientBoostingRegressor(max_iter=5)), ("tree", SUMS[1])])
    for model in (
        en.VotingClassifier([("frozen", frozen), ("forest", forest)], voting="soft", weights=[1, 2]).fit(X, y),
        en.VotingRegressor([("inner", inner), ("forest", SUMS[3])], weights=[3, 1]).fit(X, signal),
    ):
        explanation = export.explain(model, X[:20])
        assert_adds_up(explanation, explained_output(model, X[:20]))
        np.testing.assert_allclose(by_dict(model, X[:20]).values, explanation.values, atol=1e-12)


def test_members_that_number_levels_otherwise_are_explained_apart():
    X, y = towns()
    members = [(str(first), FrozenEstimator(clone(SUMS[1]).fit(X[first::2], y[first::2]))) for first in (0, 1)]
    model = en.VotingRegressor(members).fit(X, y)
    assert_adds_up(export.explain(model, X[:20]), model.predict(X[:20]))
    with pytest.raises(ValueError, match="'1' in VotingRegressor reads column 'town' otherwise"):
        export.to_shap(model)


def test_an_average_of_a_boosters_probabilities_is_refused():
    X, signal = numbers(50)
    model = en.VotingClassifier([("booster", en.GradientBoostingClassifier(n_estimators=2))], voting="soft")
    with pytest.raises(TypeError, match="'booster' in VotingClassifier cannot be explained"):
        export.explain(model.fit(X, signal > 0), X)


def test_sets_too_many_for_thresholds_are_still_explained():
    X, y = towns(4000, 300)
    model = en.ExtraTreesRegressor(1, random_state=0).fit(X, y)
    with pytest.raises(ValueError, match=r"ExtraTreesRegressor on column 'town'.*export\.explain"):
        export.to_shap(model)
    assert_adds_up(export.explain(model, X[:10]), model.predict(X[:10]))


def test_a_tree_too_large_for_a_background_is_refused():
    X, y = numbers(17_000)
    model = en.DecisionTreeRegressor().fit(X, y)
    with pytest.raises(ValueError, match="33,999 nodes"):
        export.explain(model, X[:1], X[:2])
    with pytest.warns(UserWarning, match="Pass no background rows"):
        assert_adds_up(by_dict(model, X[:2]), y[:2])


@pytest.mark.parametrize("estimator", [en.AdaBoostRegressor(), en.OutputCodeClassifier(), en.RandomTreesEmbedding(2)])
def test_what_is_not_a_sum_of_trees_is_refused_by_name(estimator):
    with pytest.raises(TypeError, match=f"{type(estimator).__name__} cannot be explained"):
        export.to_shap(fitted(estimator, *numbers(50)))
