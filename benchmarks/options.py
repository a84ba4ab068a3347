"""Fit times off the common path, and prediction times for small batches, beside scikit-learn's.

    python benchmarks/options.py

The tables are made here, and none was used to tune the common path.
"""

import numpy as np
import sklearn.ensemble
import sklearn.tree
from scipy import sparse
from timing import THREADS, median_seconds, print_header, print_row

import ensemblage

RNG = np.random.default_rng(0)
X = RNG.normal(size=(20_000, 20)).astype(np.float32)
Y = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + RNG.normal(size=len(X)) / 2
OUTPUTS = np.column_stack([Y, X[:, 4] + Y, X[:, 5] ** 2])
WEIGHTS = RNG.lognormal(size=len(X))


def classes(count, y=Y):
    return np.digitize(y, np.quantile(y, np.arange(1, count) / count))


def words(n_rows=10_000, n_words=30_000):
    """Counts of 60 words per row, drawn by Zipf's law."""
    chances = 1 / np.arange(10, n_words + 10)
    drawn = RNG.choice(n_words, (n_rows, 60), p=chances / chances.sum())
    counts = sparse.csr_matrix((np.ones(drawn.size), (np.arange(drawn.size) // 60, drawn.ravel())))
    return counts, classes(4, counts @ RNG.normal(size=counts.shape[1]))


WORDS = words()
CASES = [
    ("RandomForestClassifier", "entropy", {"criterion": "entropy"}, (X, classes(2))),
    ("RandomForestClassifier", "entropy, 10 classes", {"criterion": "entropy"}, (X, classes(10))),
    ("RandomForestClassifier", "100 classes", {}, (X, classes(100))),
    ("RandomForestClassifier", "three outputs", {}, (X, (OUTPUTS > 0.5) * 1)),
    ("RandomForestClassifier", "weights", {}, (X, classes(2), WEIGHTS)),
    ("RandomForestClassifier", "balanced_subsample", {"class_weight": "balanced_subsample"}, (X, Y > 2)),
    ("RandomForestClassifier", "oob_score, 50 trees", {"oob_score": True, "n_estimators": 50}, (X, classes(2))),
    ("RandomForestClassifier", "200 rows", {}, (X[:200], classes(2)[:200])),
    ("RandomForestClassifier", "sparse, 30,000 columns", {}, WORDS),
    ("ExtraTreesClassifier", "sparse, 30,000 columns", {}, WORDS),
    ("RandomForestRegressor", "absolute_error", {"criterion": "absolute_error"}, (X[:5000], Y[:5000])),
    ("RandomForestRegressor", "poisson", {"criterion": "poisson"}, (X, RNG.poisson(np.exp(Y / 2)))),
    ("RandomForestRegressor", "three outputs", {}, (X, OUTPUTS)),
    ("RandomForestRegressor", "min_samples_leaf=5", {"min_samples_leaf": 5}, (X, Y)),
    ("RandomForestRegressor", "max_leaf_nodes=100", {"max_leaf_nodes": 100}, (X, Y)),
    ("RandomForestRegressor", "ccp_alpha", {"ccp_alpha": 1e-3}, (X, Y)),
    ("RandomForestRegressor", "monotonic_cst", {"monotonic_cst": [1] + [0] * 19}, (X, Y)),
    ("DecisionTreeClassifier", "defaults", {}, (X, classes(2))),
    ("DecisionTreeClassifier", "200 rows", {}, (X[:200], classes(2)[:200])),
    ("DecisionTreeClassifier", "a stump", {"max_depth": 1}, (X, classes(2))),
    ("DecisionTreeClassifier", "100 classes", {}, (X, classes(100))),
    ("DecisionTreeClassifier", "entropy, 10 classes", {"criterion": "entropy"}, (X, classes(10))),
    ("DecisionTreeClassifier", "random splits", {"splitter": "random"}, (X, classes(2))),
    ("DecisionTreeClassifier", "sparse, 30,000 columns", {}, WORDS),
    ("DecisionTreeRegressor", "defaults", {}, (X, Y)),
    ("DecisionTreeRegressor", "absolute_error", {"criterion": "absolute_error"}, (X, Y)),
]


def pair(name, **parameters):
    if name.startswith("Decision"):
        return [getattr(module, name)(random_state=0, **parameters) for module in (ensemblage, sklearn.tree)]
    parameters = {"n_estimators": 20, "n_jobs": THREADS, "random_state": 0} | parameters
    return [getattr(module, name)(**parameters) for module in (ensemblage, sklearn.ensemble)]


def compare(label, calls, arguments):
    ours, theirs = (median_seconds(call, *arguments) for call in calls)
    print_row(label, f"{1000 * ours:.2f}", f"{1000 * theirs:.1f}", f"**{theirs / ours:.1f}**")


def main():
    print_header("Fit (20 trees in a forest)", "ensemblage (ms)", "scikit-learn", "Ratio")
    for name, label, parameters, arguments in CASES:
        compare(f"{name}, {label}", [model.fit for model in pair(name, **parameters)], arguments)

    print_header("Forest of 100 trees", "ensemblage (ms)", "scikit-learn", "Ratio")
    models = [model.fit(X, classes(2)) for model in pair("RandomForestClassifier", n_estimators=100)]
    for method in ("apply", "decision_path"):
        compare(f"{method}, 5,000 rows", [getattr(model, method) for model in models], [X[:5000]])
    compare("feature_importances_", [lambda model=model: model.feature_importances_ for model in models], [])
    for model in models:
        model.set_params(n_jobs=None)  # scikit-learn's threads only slow a small batch.
    for n_rows in (1, 100):
        compare(f"predict, {n_rows} x 20", [model.predict for model in models], [X[:n_rows]])
    models = [model.fit(*WORDS) for model in pair("RandomForestClassifier", n_estimators=100)]
    compare("predict, sparse, 10,000 x 30,000", [model.predict for model in models], WORDS[:1])


if __name__ == "__main__":
    main()
