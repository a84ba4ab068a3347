import numpy as np
import pandas as pd
import pytest
from catalogue import answers, mixed, numbers, target
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble

import ensemblage as en
from ensemblage import merge


def shard(rng, n_rows, shops, labels):
    """Its columns come in any order, and one may be empty."""
    shop, size = rng.choice(shops, n_rows), rng.normal(size=n_rows)
    X = pd.DataFrame({"shop": shop.astype(str), "size": size, "tag": rng.choice(list("uvw"), n_rows)})
    X = X.mask(rng.random(X.shape) < 0.1).assign(**dict.fromkeys(rng.choice(X.columns, rng.integers(2)), None))
    return X[rng.permutation(X.columns)], labels[(shop + (size > 1)) % len(labels)]


def by_label(forest, X, labels):
    return pd.DataFrame(forest.predict_proba(X), columns=forest.classes_).reindex(columns=labels, fill_value=0)


def mean_of(parts, answer):
    return np.average([answer(part) for part in parts], axis=0, weights=list(map(len, parts)))


@settings(max_examples=30)
@given(st.integers(0, 9999), st.sampled_from([3, 50, 64, 300]), st.sampled_from([2, 5]), st.sampled_from([1, 5]))
def test_it_predicts_the_mean_of_its_parts(tmp_path_factory, seed, n_shops, n_classes, leaf_size):
    rng, classifiers, regressors = np.random.default_rng(seed), [], []
    for n_trees in (1, 3, 2):
        labels = rng.permutation(n_classes)[: rng.integers(1, n_classes + 1)]
        X, y = shard(rng, 600, rng.permutation(n_shops + 30)[:n_shops], labels)
        options = {"min_samples_leaf": leaf_size, "random_state": seed}
        classifiers.append(en.RandomForestClassifier(n_trees, **options).fit(X, y))
        regressors.append(en.ExtraTreesRegressor(n_trees, **options).fit(X, y))
    new, path = shard(rng, 1500, np.arange(n_shops + 40), labels)[0], tmp_path_factory.getbasetemp() / "merged"
    en.save(merged := merge(classifiers), path)
    assert_array_equal(merged.classes_, np.unique(np.concatenate([part.classes_ for part in classifiers])))
    assert_array_equal(merged.apply(new), np.hstack([part.apply(new) for part in classifiers]))
    expected = mean_of(classifiers, lambda part: by_label(part, new, merged.classes_))
    assert_allclose(merged.predict_proba(new), expected, atol=1e-14)
    assert_array_equal(en.load(path).predict_proba(new), merged.predict_proba(new))
    assert_allclose(merge(*regressors).predict(new), mean_of(regressors, lambda part: part.predict(new)), atol=1e-14)


def test_a_set_of_all_the_first_64_levels():
    common = [f"s{level}" for level in range(64)]
    first = en.ExtraTreesRegressor(1).fit(pd.DataFrame({"shop": common}), np.arange(64))
    X = pd.DataFrame({"shop": ["other"] * 200 + common[::-1]})
    for sign in (1, -1):
        second = en.RandomForestRegressor(1, bootstrap=False, max_depth=1).fit(X, sign * (X["shop"] == "other"))
        assert_array_equal(merge(first, second)[1].predict(X), second.predict(X))


def test_several_outputs():
    X, signal = numbers()
    y = np.column_stack([np.digitize(signal, [-1, 0, 1]), np.digitize(X[:, 3], [0, 1])])
    halves = [y[:, 0] < 2, y[:, 1] > 0]
    parts = [en.RandomForestClassifier(3, min_samples_leaf=4, random_state=0).fit(X[rows], y[rows]) for rows in halves]
    for output, found in enumerate(merge(parts).predict_proba(X)):
        expected = np.zeros_like(found)
        for part in parts:
            expected[:, part.classes_[output]] += part.predict_proba(X)[output] / 2
        assert_allclose(found, expected, atol=1e-15)
    parts = [en.RandomForestRegressor(3, random_state=0).fit(X[rows], y[rows]) for rows in halves]
    assert_allclose(merge(parts).predict(sparse.csr_array(X)), mean_of(parts, lambda part: part.predict(X)))


@pytest.mark.parametrize("kind", [en.RandomForestClassifier, en.RandomForestRegressor])
def test_it_is_an_ordinary_forest_and_leaves_its_parts_alone(kind):
    X, signal = mixed(600)
    y = target(kind(), signal)
    parts = [kind(30, oob_score=True, random_state=seed).fit(X[seed::2], y[seed::2]) for seed in (0, 1)]
    before, merged = [answers(part, X) for part in parts], merge(iter(parts))
    assert type(merged) is kind and merged.n_estimators == len(merged.estimators_) == 60
    assert merged.predict_one(X.iloc[3]) == merged.predict(X)[3]
    assert_allclose(merged.feature_importances_, mean_of(parts, lambda part: part.feature_importances_))
    assert not hasattr(merged, "oob_score_")
    with pytest.raises(ValueError, match="after merging"):
        merged.oob_error_curve(X, y)
    assert len(merged.set_params(oob_score=False, warm_start=True, n_estimators=62).fit(X, y)) == 62
    assert_array_equal([answers(part, X) for part in parts], before)
    assert_array_equal(answers(merge(parts[0]), X), before[0])


def test_a_category_may_be_a_number_in_one_part_and_text_in_another():
    shops = [pd.Categorical([7, 8] * 5), ["8", "x"] * 5, ["7", "007"] * 5]
    parts = [en.ExtraTreesRegressor(2).fit(pd.DataFrame({"shop": own}), [0, 1] * 5) for own in shops]
    new = pd.DataFrame({"shop": ["7", "8", "x", 8, None]})
    assert_allclose(merge(parts[:2]).predict(new), mean_of(parts[:2], lambda part: part.predict(new)))
    with pytest.raises(ValueError, match="column 'shop'"):
        merge(parts)


def test_what_cannot_be_merged_is_named():
    X, y = pd.DataFrame({"age": [1, 2], "shop": ["a", "b"]}), [0, 1]
    classifier, regressor = en.RandomForestClassifier, en.RandomForestRegressor
    for other, cause in [
        (regressor(1).fit(X, y), "Forest 1 is a RandomForestRegressor"),
        (classifier(1).fit(X, ["no", "yes"]), "classes such as 'no'"),
        (classifier(1).fit(X, [[0, 1], [1, 0]]), "n_outputs_=2"),
        (classifier(1).fit(X[["age"]], y), "lacks column 'shop'"),
        (classifier(1).fit(X.assign(day=1), y), "has column 'day'"),
        (classifier(1).fit(X.assign(shop=1), y), "column 'shop' as a number, but forest 0 as a category"),
        (classifier(1).fit(X.to_numpy(), y), "forest 1 has none"),
        (classifier(1), "not fitted"),
    ]:
        with pytest.raises(ValueError, match=cause):
            merge(classifier(1).fit(X, y), other)
    with pytest.raises(ValueError, match="has 2 columns"):
        merge(regressor(1).fit([[0]], [0]), regressor(1).fit([[0, 1]], [0]))
    with pytest.raises(ValueError, match="criterion='poisson'"):
        merge(regressor(1).fit(X, y), regressor(1, criterion="poisson").fit(X, [1, 2]))
    with pytest.raises(TypeError, match="item 0 is a sklearn"):
        merge(ensemble.RandomForestRegressor(1).fit([[0]], [0]))
    with pytest.raises(ValueError, match="at least one"):
        merge([])
