"""Bagging lowers variance, and boosting lowers bias.

    python examples/bias_and_variance.py

Each model is fitted on 30 bootstrap samples of Friedman's first problem, and judged by its squared loss on new rows.
"""

from sklearn.datasets import make_friedman1

from ensemblage import BaggingRegressor, DecisionTreeRegressor, GradientBoostingRegressor, diversity

MODELS = {
    "deep tree": DecisionTreeRegressor(),
    "bagged deep trees": BaggingRegressor(DecisionTreeRegressor(), n_estimators=50),
    "stump": DecisionTreeRegressor(max_depth=1),
    "bagged stumps": BaggingRegressor(DecisionTreeRegressor(max_depth=1), n_estimators=50),
    "boosted stumps": GradientBoostingRegressor(max_depth=1, n_estimators=200, learning_rate=0.3),
}

X, y = make_friedman1(1000, noise=1, random_state=0)
X_test, y_test = make_friedman1(1000, noise=0, random_state=1)  # Noise here would count as bias.

splits = {
    name: diversity.bias_variance(model, X, y, X_test, y_test, n_rounds=30, random_state=0)
    for name, model in MODELS.items()
}

print(f"{'':18}{'loss':>9}{'bias':>9}{'variance':>9}")
for name, split in splits.items():
    print(f"{name:18}{split.loss:9.2f}{split.bias:9.2f}{split.variance:9.2f}")

print()
for action, before, after in [("Bagging", "deep tree", "bagged deep trees"), ("Boosting", "stump", "boosted stumps")]:
    bias, variance = splits[after].bias / splits[before].bias, splits[after].variance / splits[before].variance
    print(f"{action} a {before} changes its bias by {bias - 1:+.0%} and its variance by {variance - 1:+.0%}.")
