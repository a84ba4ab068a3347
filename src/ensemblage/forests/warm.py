"""Compile ahead of time."""

import numpy as np

from ensemblage.combine import plurality_vote
from ensemblage.engine.lexicon import lexicon_of, look_up
from ensemblage.engine.native.memory import frozen
from ensemblage.forests.isolation import IsolationForest
from ensemblage.forests.recipes import RandomForestClassifier, RandomForestRegressor
from ensemblage.forests.tree import DecisionTreeRegressor


def warm_up() -> None:
    """Run every kernel of the forests and of voting once, so that it is in the cache and no later process compiles."""
    X = np.arange(40.0).reshape(20, 2)
    y = X[:, 0] % 3
    forest = RandomForestClassifier(30, oob_score=True, random_state=0).fit(X, y)
    forest.decision_path(X)
    forest.oob_permutation_importance(X, y)
    forest.proximities(X)
    RandomForestRegressor(2, random_state=0).fit(X, y).keep_targets(X, y, 1 + y).predict_interval(X)
    tree = DecisionTreeRegressor(criterion="absolute_error", ccp_alpha=0.01).fit(X, y)
    tree.cost_complexity_pruning_path(X, y)
    IsolationForest(max_samples=8).fit(X)
    plurality_vote([y])
    forest.predict_proba_one(X[0])
    look_up(*lexicon_of({b"a": 0.0}), frozen(np.arange(2)), np.frombuffer(b"a", np.uint8), np.empty(1))
