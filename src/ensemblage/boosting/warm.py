"""Compile ahead of time."""

import numpy as np

from ensemblage.boosting.adaboost import AdaBoostClassifier, AdaBoostRegressor


def warm_up() -> None:
    """Run every kernel of the boosters once, so that it is in the cache and no later process compiles."""
    X = np.arange(40.0).reshape(20, 2)
    y = X[:, 0] // 14
    for kind in (AdaBoostClassifier, AdaBoostRegressor):
        kind(n_estimators=2, random_state=0).fit(X, y).predict(X)
