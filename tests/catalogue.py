"""The estimators that must keep the promises. A new estimator joins by adding itself here."""

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

import ensemblage as en
from ensemblage.auto import member

TREES_AND_FORESTS = [
    en.DecisionTreeClassifier(random_state=0),
    en.DecisionTreeRegressor(random_state=0),
    en.RandomForestClassifier(10, random_state=0),
    en.RandomForestRegressor(10, random_state=0),
    en.ExtraTreesClassifier(10, random_state=0),
    en.ExtraTreesRegressor(10, random_state=0),
]


def members(task):
    forest, tree = getattr(en, f"RandomForest{task}"), getattr(en, f"DecisionTree{task}")
    return [("forest", forest(10, max_features=1.0, random_state=0)), ("tree", tree(random_state=0))]


PANELS = [
    en.VotingClassifier(members("Classifier"), voting="soft", weights=[2**0.5, 1]),  # Weights that leave no ties.
    en.VotingRegressor(members("Regressor")),
    en.StackingClassifier(members("Classifier")),
    en.StackingRegressor(members("Regressor")),
]
ESTIMATORS = [
    *TREES_AND_FORESTS,
    en.AdaBoostClassifier(en.DecisionTreeClassifier(max_depth=3), n_estimators=10, random_state=0),
    en.AdaBoostRegressor(n_estimators=10, random_state=0),
    en.GradientBoostingClassifier(random_state=0),
    en.GradientBoostingRegressor(random_state=0),
    en.HistGradientBoostingClassifier(random_state=0),
    en.HistGradientBoostingRegressor(random_state=0),
    en.BaggingClassifier(random_state=0),
    en.BaggingRegressor(random_state=0),
    en.OutputCodeClassifier(random_state=0),
    *PANELS,
]
WITHOUT_TARGET = [en.IsolationForest(10, random_state=0), en.RandomTreesEmbedding(10, random_state=0)]


def with_defaults(estimator):
    """Named members have no default."""
    return type(estimator)(clone(estimator).estimators) if hasattr(estimator, "estimators") else type(estimator)()


def automatic(task):
    """With given members it reads no clock. tests/auto has the search, and each kind of member."""
    kind, boosting = getattr(member, f"Member{task}"), {"rate": 0.5, "leaf_rows": 1, "rounds": 30, "rows": 300}
    members = {"boosting": kind("booster", (), boosting), "forest": kind("forest", ("ordering",), {"trees": 10})}
    return getattr(en, f"AutoEnsemble{task}")(members=members, random_state=0)


AUTOMATIC = [automatic("Classifier"), automatic("Regressor")]


def target(estimator, signal, n_classes=3):
    """The signal itself for a regressor; for a classifier, its quantile's name."""
    signal = np.asarray(signal, float)
    if not is_classifier(estimator):
        return signal
    return np.array(list("abcdefgh"))[np.searchsorted(np.quantile(signal, np.arange(1, n_classes) / n_classes), signal)]


def answers(model, X):
    """The most detailed prediction."""
    if isinstance(model, en.RandomTreesEmbedding):
        return model.transform(X).toarray()
    if isinstance(model, en.IsolationForest):
        return model.decision_function(X)
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def numbers(n_rows=300, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5))
    return X, X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n_rows) / 4


def mixed(n_rows=300, seed=0):
    """A table with text, booleans, dates and gaps, and a signal that depends on them all."""
    rng = np.random.default_rng(seed)
    shop, size, is_new = rng.integers(6, size=n_rows), rng.normal(size=n_rows), rng.random(n_rows) < 0.4
    day = rng.integers(365, size=n_rows)
    X = pd.DataFrame(
        {
            "shop": pd.Series([f"shop {index}" for index in shop]).mask(rng.random(n_rows) < 0.1),
            "size": np.where(rng.random(n_rows) < 0.1, np.nan, size),
            "is_new": is_new,
            "day": np.datetime64("2024-01-01", "us") + day * np.timedelta64(1, "D"),
            "count": rng.integers(20, size=n_rows),
        }
    )
    return X, 2 * (shop % 2) + size + is_new + day / 200
