import contextlib
import copy
import errno
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import sklearn.tree
from catalogue import answers, mixed, numbers, target
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from pinning import FOLDER, ROWS, pinned
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from ensemblage import (
    AdaBoostClassifier,
    DecisionTreeClassifier,
    IsolationForest,
    ModelFileError,
    RandomForestClassifier,
    RandomForestRegressor,
    load,
    save,
)
from ensemblage.auto import features, learners
from ensemblage.storage import container, load_with_notes, records, wrappers


@pytest.fixture(scope="module")
def table():
    X, signal = mixed(600)
    return X.assign(town=[f"town {round(value * 25)}" for value in signal]), signal


@pytest.fixture(scope="module")
def forest(table):
    X, signal = table
    model = RandomForestClassifier(
        30,
        min_samples_leaf=4,
        class_weight={"a": 2},
        oob_score=balanced_accuracy_score,
        random_state=np.random.RandomState(0),
    )
    return model.fit(X, target(model, signal), np.arange(600) % 7, groups=np.arange(600) // 2)


@pytest.fixture
def path(forest, tmp_path):
    save(forest, tmp_path / "model.ens")
    return tmp_path / "model.ens"


def test_a_model_comes_back_whole(forest, table, path):
    loaded = load(path)
    assert len(loaded._predictor.table.words) > 0
    assert_equal(loaded._predictor.table, forest._predictor.table)
    assert vars(loaded).keys() == vars(forest).keys()
    for name in ("classes_", "feature_names_in_", "oob_decision_function_", "oob_score_", "estimators_samples_"):
        assert_equal(getattr(loaded, name), getattr(forest, name))
    assert (loaded.schema_, loaded.class_weight, loaded.oob_score) == (
        forest.schema_,
        {"a": 2},
        balanced_accuracy_score,
    )
    X, signal = table
    for model in (loaded, original := copy.deepcopy(forest)):
        model.set_params(warm_start=True, n_estimators=33, oob_score=False).fit(X, target(model, signal))
    assert_array_equal(loaded.predict_proba(X), original.predict_proba(X))


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [-1, 2**40],
        [1.0, 2.0],
        ["é", "=b"],
        np.array([b"a", b"b"]),
        pd.Series(["a", "b"]),
        np.array([0, 1], "M8[D]"),
    ],
)
def test_labels_keep_their_type(labels, tmp_path):
    model = DecisionTreeClassifier().fit([[0], [1]], labels)
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict([[0], [1]]), np.asarray(labels), strict=True)


def test_several_outputs_and_notes(tmp_path):
    X, y = numbers()
    model = RandomForestRegressor(3).fit(X, np.column_stack([y, 0 * y]))
    save(model, tmp_path / "model", notes={"target": "price"})
    loaded, notes = load_with_notes(tmp_path / "model")
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert notes == {"target": "price"}


def test_equal_models_are_equal_files(forest, path):
    save(load(path), path.with_name("again"))
    assert path.with_name("again").read_bytes() == path.read_bytes()


def test_a_file_of_format_1_opens():
    X, signal = mixed(60)
    model = load(FOLDER / "format-1.ens")
    assert_array_equal(model.predict(X), target(model, signal))
    assert model.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("kept", sorted(FOLDER.glob("format-1-*.ens")), ids=lambda kept: kept.stem)
def test_each_family_in_format_1_answers_as_it_did(kept):
    model, notes = load_with_notes(kept)
    assert_allclose(answers(model, ROWS), notes["answers"], rtol=1e-12)
    if "intervals" in notes:
        assert_array_equal(model.predict_interval(ROWS), notes["intervals"])


def test_every_kind_of_model_and_part_is_pinned():
    text = b"".join(safetensors.numpy.load_file(file)["description"].tobytes() for file in pinned()).decode()
    for kind in (*records.FAMILIES, *wrappers.KINDS.values()):
        assert f'["kind","{kind.__name__}"]' in text
    for kind in (*features.KINDS, *learners.KINDS):
        assert f'["part","{kind.__name__}"]' in text


def test_any_truncation_is_reported(path):
    whole = path.read_bytes()
    for size in (0, 5, 100, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(ModelFileError, match="truncated"):
            load(path)


def test_any_changed_byte_is_reported(path):
    whole = path.read_bytes()
    for place in [*range(0, 1500, 11), *range(1500, len(whole), 997)]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(ModelFileError):
            load(path)


def test_a_newer_format_asks_for_an_upgrade(forest, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(container, "FORMAT_VERSION", container.FORMAT_VERSION + 1)
        save(forest, path)
    with pytest.raises(ModelFileError, match=r"newer release.*Upgrade"):
        load(path)


@pytest.mark.parametrize("content", [pickle.dumps(print), safetensors.numpy.save({"weights": np.ones(3)})])
def test_other_files_are_not_models(path, content):
    path.write_bytes(content)
    with pytest.raises(ModelFileError, match="not an ensemblage model"):
        load(path)


def test_bad_content_under_a_good_checksum_is_refused_or_sound(forest, table, path):
    rng, record, refused = np.random.default_rng(0), records.describe(forest), 0
    for _ in range(300):
        name = rng.choice(list(record["trees"]))
        array = record["trees"][name].astype(rng.choice([record["trees"][name].dtype.str, "<i8"]))
        array.view(np.uint8)[rng.integers(array.nbytes)] = rng.integers(256)
        container.write(path, {"model": {**record, "trees": {**record["trees"], name: array}}, "notes": {}})
        try:
            model = load(path)
        except ModelFileError:
            refused += 1
        else:
            assert np.isfinite(answers(model, table[0])).all()
    assert 0 < refused < 300


@pytest.mark.parametrize(
    "change", [{"kind": "os.system"}, {"width": 2**40}, {"classes": None}, {"parameters": {"x": 1}}]
)
def test_a_wrong_description_is_refused(forest, path, change):
    container.write(path, {"model": records.describe(forest) | change, "notes": {}})
    with pytest.raises(ModelFileError, match="damaged"):
        load(path)


def with_leaves(record, value):
    return {"trees": record["trees"] | {"leaf_values": np.full(record["trees"]["leaf_values"].shape, value)}}


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("extra-trees-numbers", lambda it: with_leaves(it, 1e308), "too large to add up"),
        ("histogram-boosting-numbers", lambda it: {"link": "log", "baseline": np.array([710.0])}, "step"),
        ("isolation", lambda it: with_leaves(it, -1.0), "path"),
        ("output-codes", lambda it: with_leaves(it, 2.0), "share of a class"),
        ("extra-trees-numbers", lambda it: {"parameters": {"n_jobs": "many"}}, "n_jobs"),
        ("voting-numbers", lambda it: {"members": {"a": RandomForestRegressor(), "b": "drop"}}, "not fitted"),
        ("voting-numbers", lambda it: {"members": {"a": load(FOLDER / "format-1.ens"), "b": "drop"}}, "labels"),
        ("passthrough", lambda it: {"widths": [2**40]}, "too many columns"),
        ("tree-classes", lambda it: {"classes": it["classes"] | {"labels": [np.array([*"bab"])]}}, "out of order"),
        ("tree-classes", lambda it: {"classes": it["classes"] | {"labels": [np.ones(3) * np.nan]}}, "out of order"),
    ],
)
def test_content_that_would_fail_later_is_refused_at_once(name, change, cause, path):
    record = records.describe(load(FOLDER / f"format-1-{name}.ens"))
    container.write(path, {"model": record | change(record), "notes": {}})
    with pytest.raises(ModelFileError, match=cause):
        load(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [([{"array": ["0", "<f8"]}] * 2, "damaged: '0'"), ({"items": ["U", ["a" * 20_000, *"b" * 20_000]]}, "too large")],
)
def test_a_small_file_cannot_stand_for_huge_arrays(content, cause, path):
    path.write_bytes(container.signed(json.dumps(content).encode(), {"0": np.ones(9)}))
    with pytest.raises(ModelFileError, match=cause):
        load(path)


def test_an_isolation_forest_comes_back_whole_or_is_refused(table, path):
    X = table[0]
    model = IsolationForest(5, max_features=0.5, random_state=0).fit(X, sample_weight=np.arange(600) % 7)
    save(model, path)
    for name in ("offset_", "max_samples_", "estimators_samples_", "estimators_features_"):
        assert_equal(getattr(load(path), name), getattr(model, name))
    assert_array_equal(load(path).explain(X), model.explain(X))
    record = records.describe(model)
    (planting,), trees = record["plantings"], record["trees"]
    samples = [{"rows_each": 10**6}, {"n_rows": 0}, {"columns_each": 99}, {"weights": np.ones(3)}, {"replace": 2}]
    for change in (
        *({"plantings": [planting | {"samples": planting["samples"] | each}]} for each in samples),
        {"plantings": [planting, planting]},
        {"calibration": {"offset_": np.nan}},
        {"trees": trees | {"impurity": -trees["impurity"]}},
    ):
        container.write(path, {"model": record | change, "notes": {}})
        with pytest.raises(ModelFileError, match="damaged"):
            load(path)


def test_a_failed_save_leaves_the_earlier_file_and_nothing_else(forest, path, monkeypatch):
    def fill_the_disk(self, content):
        self.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with contextlib.suppress(OSError):
        save(forest, path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def boosted(member, X=None):
    X, signal = numbers(80) if X is None else (X, mixed(len(X))[1])
    return AdaBoostClassifier(member, n_estimators=3, random_state=0).fit(X, signal > np.median(signal))


def test_our_estimators_inside_others_need_neither_trust_nor_skops(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "skops.io", None)
    X = mixed()[0]
    for member in (DecisionTreeClassifier(max_depth=2), make_pipeline(RandomForestClassifier(2, max_depth=2))):
        save(model := boosted(member, X), path)
        assert_array_equal(load(path).predict_proba(X[X.columns[::-1]]), model.predict_proba(X))
        assert repr(load(path).estimators_) == repr(model.estimators_)


def test_foreign_members_come_back(path):
    save(model := boosted(make_pipeline(StandardScaler(), LogisticRegression())), path)
    assert_array_equal(load(path).predict_proba(numbers()[0]), model.predict_proba(numbers()[0]))
    assert load(path).estimator.get_params()["logisticregression__C"] == 1


def test_types_that_skops_distrusts_must_be_named(path):
    save(model := boosted(sklearn.tree.DecisionTreeClassifier(max_depth=1)), path)
    for trusted in ([], [dict]):
        with pytest.raises(ModelFileError, match=r"trusted=\[.*'sklearn.tree._tree.Tree'\]"):
            load(path, trusted)
    with pytest.raises(TypeError, match="trusted must be a list"):
        load(path, True)
    for trusted in (["sklearn.tree._tree.Tree"], [type(model[0].tree_)]):
        assert_array_equal(load(path, trusted).predict(numbers()[0]), model.predict(numbers()[0]))


def test_members_that_could_not_come_back_are_refused_at_once(path):
    with pytest.raises(TypeError, match=r"holds no code.*lambda"):
        save(boosted(make_pipeline(FunctionTransformer(lambda X: X), LogisticRegression())), path)
    with pytest.raises(TypeError, match="inside OneVsRestClassifier"):
        save(boosted(OneVsRestClassifier(DecisionTreeClassifier(max_depth=1))), path)


@pytest.mark.parametrize(
    "change",
    [
        {"weights": np.ones(2)},
        {"weights": np.array([1, np.nan, 1])},
        {"errors": np.ones(1)},
        {"stop_reason": "tired"},
        {"estimator": LogisticRegression()},
        {"width": 2},
    ],
)
def test_a_wrong_description_of_adaboost_is_refused(path, change):
    container.write(path, {"model": records.describe(boosted(None)) | change, "notes": {}})
    with pytest.raises(ModelFileError, match="damaged"):
        load(path)


def test_what_cannot_be_saved_is_named(tmp_path):
    with pytest.raises(ValueError, match="not fitted"):
        save(RandomForestClassifier(), tmp_path / "model")
    with pytest.raises(TypeError, match="holds no code"):
        save(RandomForestRegressor(40, oob_score=lambda *_: 0).fit(*numbers()), tmp_path / "model")
    with pytest.raises(ValueError, match="n_jobs"):
        save(RandomForestRegressor(2).fit(*numbers()).set_params(n_jobs=0), tmp_path / "model")
    assert not list(tmp_path.iterdir())
