"""Exported models, run by onnxruntime, against our own predictions."""

import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from catalogue import ESTIMATORS, WITHOUT_TARGET, mixed, numbers, target
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression

import ensemblage as en
from ensemblage import export
from ensemblage.base.tree_model import TreeModel
from ensemblage.base.wrapper import Wrapper
from ensemblage.export import onnx_graph

TREE_MODELS = [each for each in ESTIMATORS + WITHOUT_TARGET if isinstance(each, TreeModel | Wrapper)]


def small(estimator):
    fewer = {name: 10 for name in ("n_estimators", "max_iter") if name in estimator.get_params(deep=False)}
    return clone(estimator).set_params(**fewer)


def every(estimators):
    return pytest.mark.parametrize("estimator", list(map(small, estimators)), ids=lambda each: type(each).__name__)


def session_of(exported, threads=1):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(exported.SerializeToString(), options)


def check(model, X, threads=1):
    exported = export.to_onnx(model)
    onnx.checker.check_model(exported, full_check=True)
    first, *others = session_of(exported, threads).run(None, export.onnx_inputs(exported, X))
    if isinstance(model, en.RandomTreesEmbedding):
        np.testing.assert_array_equal(first, model.transform(X).toarray(), strict=True)
    elif isinstance(model, en.IsolationForest):
        np.testing.assert_array_equal(first, model.predict(X), strict=True)
        np.testing.assert_allclose(others[0], model.anomaly_score(X), rtol=1e-13, strict=True)
    elif is_classifier(model):
        assert first.tolist() == model.predict(X).tolist()
        expected = model.predict_proba(X)
        for theirs, ours in zip(others, expected if isinstance(expected, list) else [expected], strict=True):
            np.testing.assert_allclose(theirs, ours, rtol=0, atol=1e-13, strict=True)
        if len(others) == 1:
            assert model.classes_[others[0].argmax(axis=1)].tolist() == first.tolist()
    else:
        expected = model.predict(X)
        np.testing.assert_allclose(first, expected, rtol=0, atol=1e-13 * abs(expected).max(), strict=True)


@every(TREE_MODELS)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_table_with_text_dates_gaps_and_unseen_levels(estimator, n_classes):
    X, signal = mixed()
    later, _ = mixed(seed=1)
    later.loc[::7, "shop"], later.loc[::9, "day"], later.loc[::5, "count"] = "a new shop", pd.NaT, np.nan
    check(estimator.fit(X, target(estimator, signal, n_classes)), pd.concat([X, later]))


@every(TREE_MODELS)
def test_one_row_with_nothing_to_split(estimator):
    X, needs_two = np.ones((8, 2)), isinstance(estimator, en.OutputCodeClassifier | en.GradientBoostingClassifier)
    y = np.array(["a", "b"] * 4 if needs_two else target(estimator, np.ones(8)))
    check(estimator.fit(X, y), X[:1])


@pytest.mark.parametrize(
    "estimator",
    [
        *(en.HistGradientBoostingRegressor(loss=loss) for loss in ("absolute_error", "poisson", "gamma")),
        en.HistGradientBoostingRegressor(loss="quantile", quantile=0.9),
        *(en.GradientBoostingRegressor(loss=loss) for loss in ("absolute_error", "huber", "quantile")),
        en.GradientBoostingRegressor(init="zero"),
        en.GradientBoostingClassifier(loss="exponential"),
        en.AdaBoostClassifier(),
        en.BaggingClassifier(max_features=3, bootstrap_features=True),
        en.OutputCodeClassifier(en.DecisionTreeClassifier(max_depth=2), decoding="hamming"),
    ],
    ids=repr,
)
def test_losses_and_options(estimator):
    X, signal = numbers()
    check(small(estimator).fit(X, target(estimator, np.exp(signal), 2)), numbers(seed=1)[0])


@every([en.RandomForestClassifier(min_samples_leaf=3), en.ExtraTreesRegressor(), en.BaggingRegressor()])
def test_several_outputs(estimator):
    X, signal = numbers()
    y = np.column_stack([target(estimator, signal), target(estimator, X[:, 3], 2)])
    check(estimator.fit(X, y), numbers(seed=1)[0])


def test_merged_forests_that_know_different_levels_and_classes():
    X, signal = mixed()
    y, is_first = target(en.RandomForestClassifier(), signal), (X["shop"] < "shop 3") & (signal < 3)
    parts = [en.RandomForestClassifier(5, random_state=0).fit(X[rows], y[rows]) for rows in (is_first, ~is_first)]
    check(en.merge(parts), X)


@pytest.mark.parametrize(("shift", "unit"), [(0, 1), (1.7e9, 1), (1, 1e-9), (0, 1e-300), (0, 1e300)])
def test_values_on_and_beside_thresholds_in_any_units(shift, unit):
    rng = np.random.default_rng(0)
    X = shift + unit * rng.integers(-20, 20, size=(200, 1))
    model = en.ExtraTreesRegressor(3, random_state=0).fit(X, rng.normal(size=200))
    cuts = np.concatenate([tree.tree_.threshold[tree.tree_.feature >= 0] for tree in model])
    check(model, np.concatenate([X[:, 0], cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)])[:, None])


def test_a_target_too_small_for_float32_keeps_its_baseline():
    X, y = numbers()
    check(en.HistGradientBoostingRegressor(max_iter=5).fit(X, (y + 10) * 1e-60), X)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    "estimator",
    [
        en.RandomForestClassifier(6),
        en.ExtraTreesClassifier(90),
        en.AdaBoostClassifier(n_estimators=90),
        en.IsolationForest(90, contamination=0.3),
        en.OutputCodeClassifier(),
        en.OutputCodeClassifier(code="sparse"),
    ],
    ids=repr,
)
def test_ties_fall_as_ours_do_on_several_threads(estimator, n_classes):
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(400, 4)), rng.integers(n_classes, size=400)
    check(clone(estimator).set_params(random_state=0).fit(X, y), X, threads=2)


@every([en.DecisionTreeClassifier(), en.ExtraTreesClassifier(), en.HistGradientBoostingClassifier(min_samples_leaf=2)])
@pytest.mark.parametrize("n_levels", [8, 30, 66, 200])
def test_sets_of_levels_small_and_large(estimator, n_levels):
    rng = np.random.default_rng(0)
    levels, classes = rng.integers(n_levels, size=1000), rng.integers(5, size=n_levels)
    X = pd.DataFrame({"town": [f"é{level}" for level in levels]})
    check(estimator.set_params(random_state=0).fit(X, classes[levels]), pd.DataFrame({"town": [*X["town"], "?", None]}))


CELLS = [
    st.floats(allow_infinity=False) | st.sampled_from([0.0, -0.0, 1.0, np.nan]),
    st.sampled_from(["", "?", "None", "nan", "a", "b", "c\0d", "c", "ü", None]),
    st.sampled_from([True, False, None]),
    st.sampled_from([None, None, None, None, 3]),
]


@given(st.data(), st.sampled_from(TREE_MODELS), st.lists(st.sampled_from(CELLS), min_size=1, max_size=3))
def test_any_table(data, estimator, columns):
    rows = data.draw(st.lists(st.tuples(*columns), min_size=12, max_size=40))
    X, half = pd.DataFrame(rows, dtype=object).add_prefix("c"), len(rows) // 2
    y = [0, 1, *data.draw(st.lists(st.integers(0, 2), min_size=half - 2, max_size=half - 2))]
    try:
        model = small(estimator).fit(X[:half], y)
    except ValueError as error:
        assert "no better than chance" in str(error)
    else:
        check(model, X)


def test_a_model_of_numbers_takes_one_plain_matrix():
    X, y = numbers()
    X[:, 0], X[:, 4] = np.digitize(X[:, 0], [-1, 0, 1]) * 7, np.nan
    model = en.HistGradientBoostingRegressor(max_iter=10, categorical_features=[0]).fit(X, y)
    X[:5, 0], X[:, 4] = [-0.0, 3, np.nan, -1, 7.5], 1
    (prediction,) = session_of(export.to_onnx(model)).run(["prediction"], {"X": X})
    np.testing.assert_allclose(prediction, model.predict(X), atol=1e-13)
    check(model, X)


def test_a_sparse_table_is_made_into_a_matrix():
    X, y = numbers()
    X = sparse.csr_array(X * (X > 0))
    check(en.DecisionTreeRegressor().fit(X, y), X)


def test_a_model_with_text_takes_raw_strings_and_seconds_by_name():
    X, y = mixed()
    model = en.RandomForestRegressor(5, random_state=0).fit(X, y)
    record = {"shop": "shop 1", "size": np.nan, "is_new": 1.0, "day": 1719792000.0, "count": 4.0}
    (prediction,) = session_of(export.to_onnx(model)).run(None, {name: [cell] for name, cell in record.items()})
    assert prediction == pytest.approx([model.predict_one(record | {"day": "2024-07-01"})], rel=1e-14)
    check(model, pl.from_pandas(X[X.columns[::-1]]))


def test_columns_keep_their_names_whatever_those_are():
    X, signal = mixed()
    X = X.set_axis(["label", "", 1, "1", "Concat_3"], axis=1)
    model = en.DecisionTreeClassifier().fit(X, signal > 2)
    session = session_of(export.to_onnx(model))
    assert [each.name for each in session.get_inputs()] == ["label", "x1", "1", "1_", "Concat_3"]
    assert [each.name for each in session.get_outputs()] == ["label_", "probabilities"]
    check(model, X)


def test_identifiers_too_long_for_a_float_stay_apart():
    X = pd.DataFrame({"account": pd.Categorical(2**60 + np.arange(4))})
    check(en.DecisionTreeRegressor().fit(X, [1, 2, 3, 4]), X)


@pytest.mark.parametrize("labels", [[True, False], [2.0, -1.0], np.array([5, 3], object), np.uint8([1, 0]), ["é", "a"]])
def test_labels_keep_their_type(labels):
    X = [[0], [1]]
    check(en.DecisionTreeClassifier().fit(X, labels), X)


def test_both_kinds_of_file_give_the_same_model(tmp_path):
    X, y = mixed()
    model = en.HistGradientBoostingRegressor(max_iter=5).fit(X, y)
    en.save(model, tmp_path / "model.ens")
    onnx.save(export.to_onnx(model), tmp_path / "model.onnx")
    assert onnx.load(tmp_path / "model.onnx") == export.to_onnx(en.load(tmp_path / "model.ens"))


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (en.BaggingRegressor(LinearRegression()), "BaggingRegressor .*LinearRegression"),
        (en.AdaBoostClassifier(LogisticRegression()), "AdaBoostClassifier .*LogisticRegression"),
        (en.GradientBoostingRegressor(init=LinearRegression()), r"init=LinearRegression\(\)"),
        (ensemble.RandomForestRegressor(), r"sklearn\..*RandomForestRegressor"),
    ],
)
def test_what_is_not_our_trees_is_refused_by_name(estimator, words):
    X, signal = numbers(50)
    with pytest.raises(TypeError, match=words):
        export.to_onnx(small(estimator).fit(X, target(estimator, signal)))


@every(TREE_MODELS)
def test_an_unfitted_model_is_refused(estimator):
    with pytest.raises(NotFittedError):
        export.to_onnx(clone(estimator))


def vote(*members, **options):
    named = [(f"m{index}", member) for index, member in enumerate(members)]
    if is_classifier(members[0]):
        return en.VotingClassifier(named, **{"voting": "soft"} | options)
    return en.VotingRegressor(named, **options)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("classify", [True, False])
def test_nested_averages_of_every_kind(classify, n_classes):
    X, signal = mixed()
    first, *others = [small(each) for each in TREE_MODELS if is_classifier(each) == classify and each in ESTIMATORS]
    foreign = DummyClassifier() if classify else DummyRegressor()
    model = vote(first, vote(*others, weights=range(len(others))), "drop", foreign, weights=[1, 3, 5, 0])
    check(model.fit(X, target(model, signal, n_classes)), mixed(seed=1)[0])


def test_an_average_of_members_that_know_other_columns_levels_and_classes():
    X, signal = mixed()
    y, forest = target(en.RandomForestClassifier(), signal), en.RandomForestClassifier(5, random_state=0)
    rows = (y != "a") & (X["shop"] > "shop 1")
    frozen = FrozenEstimator(clone(forest).fit(X.loc[rows, ["size", "shop"]], y[rows]))
    booster = en.HistGradientBoostingClassifier(max_iter=5, categorical_features=["count"])
    check(vote(frozen, forest, booster).fit(X, y), X)
    check(vote(forest, booster).fit(X[["size", "count"]], y), X)
    check(vote(frozen).fit(X, y), X)


def test_a_tie_in_an_average_goes_to_the_heavier_class():
    X = np.zeros((3, 1))
    members = [FrozenEstimator(en.DecisionTreeClassifier().fit(X, [label] * 3)) for label in "ab"]
    labels, probabilities = session_of(export.to_onnx(vote(*members).fit(X, list("abb")))).run(None, {"X": X})
    assert labels.tolist() == ["b"] * 3
    assert probabilities.tolist() == [[0.5, np.nextafter(0.5, 1)]] * 3


def test_what_is_not_an_average_of_our_trees_is_refused_by_name():
    (X, y), tree = numbers(50), en.DecisionTreeRegressor()
    with pytest.raises(TypeError, match=r"'m0' in 'm1' in VotingRegressor .*LinearRegression"):
        export.to_onnx(vote(tree, vote(LinearRegression())).fit(X, y))
    with pytest.raises(TypeError, match="voting='hard'"):
        export.to_onnx(vote(en.DecisionTreeClassifier(), voting="hard").fit(X, y > 0))
    with pytest.raises(TypeError, match="StackingRegressor cannot be exported"):
        export.to_onnx(en.StackingRegressor([("tree", tree)]).fit(X, y))
    with pytest.raises(ValueError, match="column 0 as a category, and some as a number"):
        export.to_onnx(vote(tree, FrozenEstimator(clone(tree).fit(X.astype(str), y))).fit(X, y))


def test_a_model_too_large_for_the_format_is_refused(monkeypatch):
    monkeypatch.setattr(onnx_graph, "_MOST_BYTES", 1000)
    with pytest.raises(ValueError, match="DecisionTreeRegressor is too large"):
        export.to_onnx(en.DecisionTreeRegressor().fit(*numbers()))


def test_inputs_are_made_only_for_an_exported_model():
    X, y = numbers()
    with pytest.raises(TypeError, match="takes a model from to_onnx"):
        export.onnx_inputs(en.DecisionTreeRegressor().fit(X, y), X)


def test_without_onnx_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[onnx\]"'):
        export.to_onnx(en.DecisionTreeRegressor().fit(*numbers()))
