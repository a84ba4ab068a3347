"""Compile ahead of time."""

import numpy as np
from scipy import sparse

from ensemblage.boosting.adaboost import AdaBoostClassifier, AdaBoostRegressor
from ensemblage.boosting.classic import GradientBoostingClassifier, GradientBoostingRegressor


def warm_up() -> None:
    """Run every kernel of the boosters once, so that it is in the cache and no later process compiles."""
    X = np.arange(40.0).reshape(20, 2)
    y = X[:, 0] // 14
    for kind in (AdaBoostClassifier, AdaBoostRegressor):
        kind(n_estimators=2, random_state=0).fit(X, y, sample_weight=X[:, 1]).predict(X)
    GradientBoostingClassifier(n_estimators=2, subsample=0.5).fit(sparse.eye_array(20), y).apply(np.eye(20))
    GradientBoostingClassifier(n_estimators=2).fit(X, y).predict_proba(X)
    GradientBoostingRegressor(n_estimators=50, loss="huber").fit(X, y).predict(np.tile(X, (500, 1)))
