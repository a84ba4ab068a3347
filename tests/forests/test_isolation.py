import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from catalogue import mixed
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from ensemblage.forests.isolation import IsolationForest


def fit(X, **parameters):
    return IsolationForest(random_state=0, **parameters).fit(X)


def shops(n_rows, n_shops=3):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["a", "b"]).assign(
        shop=[f"shop {index}" for index in rng.integers(n_shops, size=n_rows)]
    )


class TestScores:
    def test_worked_values(self):
        X = [[0], [0], [0], [1]]
        model = fit(X)
        assert_allclose(model.anomaly_score(X), [0.4261, 0.4261, 0.4261, 0.7262], atol=5e-5)
        assert_array_equal(model.score_samples(X), -model.anomaly_score(X))
        assert_array_equal(model.decision_function(X), model.score_samples(X) - model.offset_)
        assert_array_equal(model.fit_predict(X), [1, 1, 1, -1])

    def test_they_are_scikit_learn_s_but_for_noise(self):
        X = np.random.default_rng(0).standard_t(3, size=(600, 4))
        theirs = sklearn.ensemble.IsolationForest(n_estimators=400, random_state=0).fit(X)
        assert abs(fit(X, n_estimators=2000).score_samples(X) - theirs.score_samples(X)).mean() < 0.008

    @pytest.mark.parametrize("X", [np.ones((1, 3)), np.ones((500, 3)), np.full((9, 3), np.nan)])
    def test_rows_that_cannot_be_told_apart_are_ordinary(self, X):
        model = fit(X)
        assert_allclose(model.anomaly_score(X + 1), 0.5)
        assert (model.predict(X) == 1).all() and not model.explain(X).any()

    def test_constant_columns_do_not_hide_an_outlier(self):
        X = np.zeros((200, 300))
        X[:, 37] = np.append(np.random.default_rng(0).normal(size=199), 8)
        assert_allclose(fit(X).anomaly_score(X), fit(X[:, [37]]).anomaly_score(X[:, [37]]), atol=0.06)

    def test_each_tree_keeps_to_its_rows_and_columns(self):
        X, weights = np.random.default_rng(0).normal(size=(100, 6)), np.arange(100) % 4
        model = IsolationForest(20, max_samples=0.4, max_features=2, random_state=0).fit(X, sample_weight=weights)
        assert model.max_samples_ == 30
        for member, rows, columns in zip(model, model.estimators_samples_, model.estimators_features_, strict=True):
            assert len(set(rows)) == 30 and weights[rows].all() and len(columns) == 2
            assert set(member.tree_.feature) <= {*columns, -2} and member.get_depth() <= member.max_depth == 5

    def test_too_many_rows_or_columns(self):
        with pytest.warns(UserWarning, match="max_samples"):
            assert fit(np.eye(5), max_samples=9).max_samples_ == 5
        with pytest.raises(ValueError, match="max_features"):
            fit(np.eye(5), max_features=6)

    def test_a_warm_start_keeps_its_trees_and_sets_the_threshold_anew(self):
        X = shops(500)
        model = fit(X, n_estimators=5, warm_start=True)
        first = model[0]
        model.set_params(n_estimators=10).fit(X)
        assert model[0] is first and len(model.estimators_samples_) == 10
        assert_array_equal(model.decision_function(X), fit(X, n_estimators=10).decision_function(X))
        with pytest.warns(UserWarning, match="does not fit new trees"):
            assert np.mean(model.set_params(contamination=0.2).fit_predict(X) < 0) == pytest.approx(0.2, abs=0.01)


class TestTheDefaultThreshold:
    @pytest.mark.parametrize("kind", ["uniform", "normal"])
    @pytest.mark.parametrize("n_columns", [1, 2, 5, 50])
    @pytest.mark.parametrize("n_rows", [25, 200, 5000])
    def test_clean_rows_are_left_alone_and_far_ones_flagged(self, kind, n_columns, n_rows):
        flagged = []
        for seed in range(5):
            X = getattr(np.random.default_rng(seed), kind)(size=(n_rows, n_columns))
            far = X.mean() + 8 * X.std() * np.array([[1], [-1]]) * np.ones(n_columns)
            model = IsolationForest(random_state=seed)
            flagged.append(np.mean(model.fit_predict(X) < 0))
            assert (model.fit_predict(np.vstack([far, X]))[:2] < 0).all()
        assert np.mean(flagged) <= max(0.05, 2 / n_rows)

    def test_new_rows_far_out_are_flagged(self):
        X = np.random.default_rng(0).normal(size=(200, 2))
        assert_array_equal(fit(X).predict([[8, 8], [-8, 8], [8, 0], [0, 0]]), [-1, -1, -1, 1])

    def test_many_are_flagged_if_they_stand_apart(self):
        rng = np.random.default_rng(0)
        directions = rng.normal(size=(30, 5))
        X = np.vstack([12 * directions / np.linalg.norm(directions, axis=1)[:, None], rng.normal(size=(270, 5))])
        assert_array_equal(fit(X).predict(X) < 0, np.arange(300) < 30)

    def test_a_common_minority_is_not_flagged(self):
        X = (np.arange(1000) < 300)[:, None]
        assert (fit(X).predict(X) == 1).all()


class TestGapsAndCategories:
    @pytest.mark.parametrize("n_rows", [200, 10_000])
    def test_a_rare_gap_is_unusual(self, n_rows):
        X = shops(n_rows)
        X.loc[0, ["a", "b"]] = np.nan, 0.0
        model = fit(X)
        assert model.predict(X[:1]) == -1 and model.explain(X[:1]).argmax() == 0

    def test_a_common_gap_is_not(self):
        X = shops(2000)
        X.loc[:600, "a"] = X.loc[400:1000, "shop"] = np.nan
        assert np.mean(fit(X).predict(X[:1000]) < 0) < 0.04

    def test_a_gap_that_a_node_never_saw_takes_its_lighter_side(self):
        for lone in (-1, 1):
            model = fit([[0]] * 9 + [[lone]])
            assert model.anomaly_score_one([None]) == model.anomaly_score_one([lone])

    @pytest.mark.parametrize("n_shops", [1, 2, 5])
    @pytest.mark.parametrize("n_rows", [200, 10_000])
    def test_rare_and_unseen_levels_are_flagged(self, n_rows, n_shops):
        X = shops(n_rows, n_shops)
        X.loc[0] = 0.0, 0.0, "rare"
        model, new = fit(X), pd.DataFrame({"a": 0, "b": 0, "shop": ["rare", "unseen", "shop 0"]})
        assert_array_equal(model.predict(new), [-1, -1, 1])
        assert_array_equal(model.explain(new[:2]).argmax(axis=1), 2)

    @pytest.mark.parametrize("n_rare", [1, 200])
    def test_rare_levels_do_not_hide_among_common_gaps(self, n_rare):
        X = shops(50_000)
        X.loc[:15_000, "shop"] = None
        X.loc[: n_rare - 1, "shop"] = [f"rare {index}" for index in range(n_rare)]
        scores = fit(X).anomaly_score(pd.DataFrame({"a": 0, "b": 0, "shop": [f"rare {n_rare - 1}", None]}))
        assert scores[0] > 0.6 and scores[1] < 0.5

    def test_a_column_of_identifiers_flags_nothing_and_hides_nothing(self):
        X = shops(2000).assign(shop=[f"order {index}" for index in range(2000)])
        X.loc[0, ["a", "b"]] = 8.0
        model = fit(X)
        assert model.anomaly_score(X).argmax() == 0 and model.predict(X)[0] == -1
        assert np.mean(model.predict(X) < 0) < 0.05


class TestExplanations:
    def test_the_parts_add_up_to_the_score(self):
        model, new = fit(mixed(1000)[0]), mixed(6000, seed=1)[0]
        new.loc[:50, "shop"] = "unseen"
        assert_allclose(2 ** (model.explain(new).sum(axis=1) - 1), model.anomaly_score(new))

    def test_worked_values(self):
        X = [[5, 0], [5, 0], [5, 0], [5, 1]]
        assert_allclose(fit(X).explain(X[2:]), [[0, -3 / 13], [0, 7 / 13]])

    def test_the_odd_column_leads(self):
        X = np.random.default_rng(0).normal(size=(200, 8))
        X[range(8), range(8)] = 10
        assert_array_equal(fit(X).explain(X[:8]).argmax(axis=1), range(8))

    def test_sparse_rows_get_sparse_parts(self):
        X = sparse.random_array((80, 30), density=0.1, rng=0)
        assert_array_equal(fit(X).explain(X).toarray(), fit(X).explain(X.toarray()))


def test_a_row_s_answers_depend_on_that_row_alone():
    X = mixed(2000)[0]
    model, order = fit(X, contamination=0.3), np.random.default_rng(0).permutation(len(X))
    scores, flags, records = model.anomaly_score(X), model.predict(X), X[:40].to_dict("records")
    assert_array_equal(model.anomaly_score(X.iloc[order]), scores[order])
    assert_array_equal([model.anomaly_score_one(record) for record in records], scores[:40])
    assert_array_equal([model.predict_one(record) for record in records], flags[:40])
    assert_array_equal(model.explain(X[7:8]), model.explain(X)[7:8])


def test_a_huge_sparse_table_stays_sparse():
    X = sparse.random_array((20_000, 200_000), density=2e-6, rng=0, format="csr")  # 32 GB if dense.
    assert fit(X, n_estimators=10).explain(X[:500]).shape == (500, 200_000)
