"""Gradient boosting off the common path beside LightGBM, its loss on categories beside CatBoost's, and its first call.

python benchmarks/boosting_options.py FOLDER
"""

import sys
import tempfile
import time
import warnings
from statistics import mean

import catboost
import lightgbm
import numpy as np
import pandas as pd
import tables
from footprint import start_up
from options import WEIGHTS, WORDS, X, Y, classes
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split
from timing import THREADS, median_seconds, print_header, print_row

import ensemblage

RNG = np.random.default_rng(1)
LEVELS = pd.DataFrame(X[:, :5]).add_prefix("x").assign(level=pd.Categorical(RNG.integers(10_000, size=len(X))))
RISING = [1] + [0] * 19

# What is fitted, our parameters, and LightGBM's.
CASES = {
    "early stopping": ((X, classes(2)), {"early_stopping": True, "n_iter_no_change": 100}, {}),
    "weights": ((X, classes(2), WEIGHTS), {}, {}),
    "200 rows": ((X[:200], classes(2)[:200]), {}, {}),
    "100 classes, 10 rounds": ((X, classes(100)), {"max_iter": 10}, {"n_estimators": 10}),
    "absolute_error": ((X, Y), {"loss": "absolute_error"}, {"objective": "l1"}),
    "huber": ((X, Y), {"loss": "huber"}, {"objective": "huber"}),
    "poisson": ((X, np.exp(Y / 2)), {"loss": "poisson"}, {"objective": "poisson"}),
    "subsample=0.5": ((X, Y), {"subsample": 0.5}, {"subsample": 0.5, "subsample_freq": 1}),
    "max_features=0.3": ((X, Y), {"max_features": 0.3}, {"feature_fraction_bynode": 0.3}),
    "monotonic_cst": ((X, Y), {"monotonic_cst": RISING}, {"monotone_constraints": RISING}),
    "255 leaves": ((X, Y), {"max_leaf_nodes": 255}, {"num_leaves": 255}),
    "depth 3": ((X, Y), {"max_depth": 3}, {"max_depth": 3}),
    "sparse, 30,000 columns": (WORDS, {}, {}),
    "10,000 levels": ((LEVELS, Y), {}, {}),
}


def pair(regression, ours, theirs):
    role = "Regressor" if regression else "Classifier"
    return (
        getattr(ensemblage, f"HistGradientBoosting{role}")(**{"early_stopping": False, "n_jobs": THREADS} | ours),
        getattr(lightgbm, f"LGBM{role}")(n_jobs=THREADS, verbose=-1, **theirs),
    )


def with_levels(n_levels, effect):
    """A column of levels, each of which moves the target by about `effect`."""
    levels = RNG.integers(n_levels, size=len(X))
    frame = pd.DataFrame(X[:, :5]).add_prefix("x").assign(level=levels.astype(str))
    return frame, Y + effect * RNG.normal(size=n_levels)[levels], True


def real_table(folder, name):
    split = tables.load(folder, name, numbers_only=False)
    return split.X[:50_000], split.y[:50_000], split.regression


def test_losses(frame, y, regression, seed):
    """Ours, LightGBM's and CatBoost's."""
    text = list(frame.select_dtypes(exclude="number"))
    frame = frame.assign(**{name: frame[name].fillna("?").astype("category") for name in text})
    X, X_test, y, y_test = train_test_split(frame, y, random_state=seed)
    shape = {"grow_policy": "Lossguide", "max_leaves": 31, "depth": 16, "min_data_in_leaf": 20}
    kind = catboost.CatBoostRegressor if regression else catboost.CatBoostClassifier
    third = kind(100, 0.1, cat_features=text, thread_count=THREADS, verbose=0, allow_writing_files=False, **shape)
    for model in (*pair(regression, {}, {}), third):
        model.fit(X, y)
        if regression:
            yield root_mean_squared_error(y_test, model.predict(X_test))
        else:
            yield log_loss(y_test, model.predict_proba(X_test))


def main(folder):
    warnings.simplefilter("ignore")
    print_header("Fit", "ensemblage (ms)", "LightGBM", "Ratio")
    for label, (arguments, *parameters) in CASES.items():
        time.sleep(0.1)  # For LightGBM's threads to stop spinning.
        models = pair(arguments[1].dtype == float, *parameters)
        ours, theirs = (median_seconds(model.fit, *arguments) for model in models)
        print_row(label, f"{1000 * ours:.0f}", f"{1000 * theirs:.0f}", f"**{theirs / ours:.1f}**")

    print_header("Test loss with categories", "ensemblage", "Over LightGBM's", "Over CatBoost's")
    names = ("adult", "credit_scoring", "hpc_jobs", "nyc_flights", "california_housing", "diamonds")
    problems = {name: real_table(folder, name) for name in names}
    for n_levels in (200, 3000):
        problems[f"{n_levels:,} levels that matter"] = with_levels(n_levels, 1)
        problems[f"{n_levels:,} levels of noise"] = with_levels(n_levels, 0)
    for name, problem in problems.items():
        ours, *theirs = map(mean, zip(*(test_losses(*problem, seed) for seed in range(3)), strict=True))
        print_row(name, f"{ours:.5g}", *(f"{ours / each:.3f}" for each in theirs))

    print_header("A process that imports, fits and predicts, with an empty cache", "Seconds")
    for name, n_rows in (("HistGradientBoostingClassifier", 20_000), ("AdaBoostClassifier", 200)):
        with tempfile.TemporaryDirectory() as cache:
            print_row(f"{name}, {n_rows:,} rows", f"{start_up('ensemblage', cache, name, n_rows):.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
