"""The figures of a report are right, and come from rows that the model never saw."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn import ensemble as theirs
from sklearn import metrics
from sklearn.datasets import load_diabetes, load_wine
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

import ensemblage as ours
from ensemblage import Pool
from ensemblage.pool import of_model
from ensemblage.pool.assessing import assess

WINE = train_test_split(*load_wine(return_X_y=True), test_size=0.5, random_state=0)
PAIR = [("bayes", GaussianNB()), ("gone", "drop"), ("near", KNeighborsClassifier())]


def line(n_rows=300, n_columns=3):
    """The target follows the second column."""
    X = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    return X, 2 * X[:, 1] + np.random.default_rng(1).normal(size=n_rows)


@pytest.mark.parametrize(
    ("model", "n_members"),
    [
        (ours.RandomForestClassifier(4), 4),
        (ours.BaggingClassifier(GaussianNB(), 3), 3),
        (ours.AdaBoostClassifier(n_estimators=3), 3),
        (ours.HistGradientBoostingClassifier(max_iter=3), 1),
        (ours.VotingClassifier(PAIR, voting="soft"), 2),
        (ours.VotingClassifier(PAIR), 2),
        (ours.StackingClassifier(PAIR), 2),
        (theirs.VotingClassifier(PAIR, voting="soft", weights=[1, 5, 3]), 2),
        (theirs.StackingClassifier(PAIR, GaussianNB()), 2),
        (make_pipeline(StandardScaler(), theirs.RandomForestClassifier(3)), 3),
        (GridSearchCV(ours.ExtraTreesClassifier(3), {"max_depth": [3]}, cv=2), 3),
        (LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1), 1),
        (XGBClassifier(n_estimators=3, n_jobs=1), 1),
        (CatBoostClassifier(iterations=3, verbose=0, allow_writing_files=False, thread_count=1), 1),
    ],
    ids=lambda value: type(value).__name__,
)
def test_any_classifier_is_scored_as_it_predicts(model, n_members):
    X, X_test, y, y_test = WINE
    assert len(assess(model, X, y).explain()) == n_members
    found = assess(model.fit(X, y), X_test, y_test).findings()
    np.testing.assert_array_equal(found.confusion, metrics.confusion_matrix(y_test, model.predict(X_test)))
    assert len(found.explanation) == n_members
    assert len(found.importances) == X.shape[1]


def test_a_vote_is_explained_by_its_own_weights():
    X, y = load_diabetes(return_X_y=True)
    members = [("weak", Ridge(9)), ("plain", LinearRegression())]
    vote = ours.VotingRegressor(members, weights=[3, 1]).fit(X[:200], y[:200])
    split = assess(vote, X[200:], y[200:]).explain()
    assert [(row.name, row.weight) for row in split] == [("weak", 0.75), ("plain", 0.25)]
    assert split["weak"].score_without == pytest.approx(split["plain"].score)
    assert split.error == pytest.approx(metrics.mean_squared_error(y[200:], vote.predict(X[200:])))
    assert split.error == pytest.approx(split.member_error - split.ambiguity)


def test_classes_may_be_missing_on_either_side():
    X, y = np.arange(90.0)[:, None], np.repeat(["a", "b", "c"], 30)
    found = assess(ours.RandomForestClassifier(3, random_state=0).fit(X[:60], y[:60]), X[40:], y[40:]).findings()
    assert (found.labels.tolist(), found.confusion.tolist()) == (["a", "b", "c"], [[0, 0, 0], [0, 20, 0], [0, 30, 0]])


@pytest.mark.parametrize("in_pool", [False, True])
def test_noise_with_many_values_is_not_important(in_pool):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"noise": random.normal(size=1_500), "weak": random.integers(2, size=1_500)})
    y, forest = random.random(1_500) < 0.15 + 0.7 * X["weak"], ours.RandomForestClassifier(15, random_state=0)
    assert forest.fit(X, y).feature_importances_[0] > 0.4
    unfitted = ours.RandomForestClassifier(15, random_state=0)
    weak, noise = (
        assess(Pool([unfitted], metric="brier").fit(X, y)) if in_pool else assess(unfitted, X, y)
    ).importances()
    assert (weak.column, weak.low > 0) == ("weak", True)
    assert noise.low < 0 < noise.high


def test_groups_stay_whole():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(80), 5)
    X, y = random.normal(size=(80, 2))[groups], random.integers(2, size=80)[groups]
    assert assess(KNeighborsClassifier(1), X, y, metric="accuracy").compare().verdict.score[0] > 0.95
    found = assess(KNeighborsClassifier(1), X, y, groups, metric="accuracy").findings()
    assert not found.comparison.verdict.beats_baseline
    assert not found.giveaways
    assert "group" in found.validation


@pytest.mark.parametrize(
    "contain",
    [
        np.asarray,
        sparse.csr_matrix,
        sparse.csc_array,
        lambda X: pd.DataFrame(X, np.arange(len(X))[::-1] // 2, ["a", "b", "c"]),
        lambda X: pl.DataFrame(X, ["a", "b", "c"]),
        lambda X: pa.table(dict(zip("abc", X.T, strict=True))),
    ],
)
def test_importance_is_the_same_in_any_container(contain):
    X, y = line()
    forest = theirs.RandomForestRegressor(2, max_depth=2, random_state=0)
    table = contain(X)
    plain, found = (assess(forest, own, y).importances() for own in (X, table))
    assert found[0].column in ("b", "column 1")
    assert found[0].loss == pytest.approx(plain[0].loss)
    assert np.array_equal(table.toarray() if sparse.issparse(table) else np.asarray(table), line()[0])


def test_a_wide_table_costs_no_more_predictions():
    class Counting(Ridge):
        calls = 0

        def predict(self, X):
            self.calls += 1
            return super().predict(X)

    X, y = line(400, 2_000)
    X[:, 1_500] = 10 * y
    model = Counting().fit(X[:200], y[:200])
    found = assess(model, X[200:], y[200:]).findings()
    assert [own.column for own in found.giveaways] == [found.importances[0].column] == ["column 1500"]
    assert model.calls < 40


def test_the_copy_of_a_long_tailed_target_is_a_giveaway():
    X, y = line()
    y = np.exp(2 * y)
    assert [own.column for own in assess(Ridge(), np.column_stack([X, y]), y).giveaways()] == ["column 3"]


def test_a_large_forest_is_scored_whole_and_studied_in_part(monkeypatch):
    monkeypatch.setattr(of_model, "_MOST_ANSWERS", 2_000)
    X, y = line()
    forest = ours.RandomForestRegressor(30).fit(X[:200], y[:200])
    found = assess(forest, X[200:], y[200:]).findings()
    assert (len(found.explanation), found.n_members) == (20, 30)
    assert found.explanation.rows[0].weight == pytest.approx(1 / 30)
    expected = metrics.root_mean_squared_error(y[200:], forest.predict(X[200:]))
    assert found.comparison.verdict.score[0] == pytest.approx(expected)


@pytest.mark.parametrize("options", [{}, {"refit": True}, {"cv": TimeSeriesSplit(3)}])
def test_a_pool_probes_columns_with_fits_that_never_saw_the_rows(options):
    X, y = line()
    weights = np.arange(len(y)) % 7 > 0
    members = {"tree": ours.DecisionTreeRegressor(), "fixed": FrozenEstimator(Ridge(1e3).fit(X, y))}
    leading, *others = assess(Pool(members, **options).fit(X, y, sample_weight=weights)).importances()
    assert leading.column == "column 1"
    assert all(own.low < 0.02 for own in others)


def test_the_metric_suits_the_models_probabilities():
    X, _, y, _ = WINE
    for model, table, metric in [
        (make_pipeline(StandardScaler(), LogisticRegression()), X, "log_loss"),
        (ours.DecisionTreeClassifier(), X, "brier"),
        (SVC(), X, "accuracy"),
        (SVC(kernel="precomputed"), X @ X.T / 1e6, "accuracy"),
    ]:
        assert assess(model, table, y).findings().comparison.metric.name == metric


def test_texts_have_no_columns_to_probe():
    texts, y = ["good fine", "bad poor"] * 20, [1, 0] * 20
    found = assess(make_pipeline(CountVectorizer(), LogisticRegression()), texts, y).findings()
    assert (found.confusion.trace(), found.importances, found.giveaways) == (40, [], [])


@pytest.mark.parametrize("kind", [ours.RandomForestRegressor, ours.ExtraTreesRegressor])
def test_a_forest_refuses_the_rows_of_its_fit(kind):
    X, y = line()
    with pytest.raises(ValueError, match="fitted on"):
        assess(kind(3).fit(X, y), X, y)
