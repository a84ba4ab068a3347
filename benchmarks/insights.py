"""Times of what a forest can tell, beside scikit-learn's and quantile-forest's, and the coverage of its intervals.

    python benchmarks/insights.py FOLDER [--tables NAME ...]

FOLDER is as for forests.py. Every forest has 100 trees. scikit-learn's `permutation_importance` gets its own forest,
the rows of the fit and one repeat. quantile-forest is left out unless it is installed.
"""

import argparse
import functools
import importlib.util
import warnings
from statistics import geometric_mean

import numpy as np
import tables
from sklearn import ensemble
from sklearn.inspection import permutation_importance
from timing import THREADS, median_seconds, print_header, print_row, seconds

import ensemblage.forests

TABLES = ["concrete", "credit_scoring", "phoneme", "letter", "california_housing", "adult", "diamonds", "skin"]
OPTIONS = {"n_jobs": THREADS, "random_state": 0}
LEVELS = [0.05, 0.95]

load = functools.cache(tables.load)


def unfitted(library, split):
    return (library.RandomForestRegressor if split.regression else library.RandomForestClassifier)(**OPTIONS)


def milliseconds(call, *arguments):
    """The median of several calls, unless one takes a second."""
    first = seconds(call, *arguments)
    return 1000 * (first if first > 1 else median_seconds(call, *arguments))


def time_insights(folder, names):
    print_header("Table", "Fit (ms)", "Importance", "scikit-learn's", "Ratio", "Error curve", "Proximities", "Merge")
    ratios, their_importance = {}, functools.partial(permutation_importance, n_repeats=1, random_state=0)
    for name in names:
        split, plain = (load(folder, name, numbers_only=numbers_only) for numbers_only in (False, True))
        X, y, forest = split.X, split.y, unfitted(ensemblage, split)
        fit, ours = milliseconds(forest.fit, X, y), milliseconds(forest.oob_permutation_importance, X, y)
        theirs = milliseconds(their_importance, unfitted(ensemble, plain).fit(plain.X, y), plain.X, y)
        ratios[name] = theirs / ours
        other = unfitted(ensemblage, split).fit(split.X_test, split.y_test)
        others = (forest.oob_error_curve, X, y), (forest.proximities, X), (ensemblage.merge, forest, other)
        print_row(
            name,
            *(f"{each:,.0f}" for each in (fit, ours, theirs)),
            f"**{ratios[name]:.0f}**",
            *(f"{milliseconds(*job):,.0f}" for job in others),
        )
    worst = min(ratios, key=ratios.get)
    print(f"\nGeometric mean of the ratios {geometric_mean(ratios.values()):.1f}; worst {ratios[worst]:.1f} ({worst}).")


def interval_makers(split, plain):
    """For each way to get 90% intervals: its name, a function, and the test rows in the form that it takes."""
    for leaf_size in (1, 5):
        forest = unfitted(ensemblage, split).set_params(min_samples_leaf=leaf_size).fit(split.X, split.y)
        yield f"min_samples_leaf={leaf_size}", forest.predict_interval, split.X_test
        yield "and keep_targets", forest.keep_targets(split.X, split.y).predict_interval, split.X_test
    if importlib.util.find_spec("quantile_forest"):
        from quantile_forest import RandomForestQuantileRegressor

        peer = RandomForestQuantileRegressor(**OPTIONS).fit(plain.X, plain.y)
        yield "quantile-forest", functools.partial(peer.predict, quantiles=LEVELS), plain.X_test


def judge_intervals(folder, names):
    print_header("Table", "Forest", "Predict (ms)", "Coverage", "Mean width", "Pinball loss")
    for name in names:
        split, plain = (load(folder, name, numbers_only=numbers_only) for numbers_only in (False, True))
        for maker, predict, X_test in interval_makers(split, plain) if split.regression else ():
            misses = split.y_test[:, None] - predict(X_test)
            coverage, width = np.mean((misses[:, 0] >= 0) & (misses[:, 1] <= 0)), -np.diff(misses).mean()
            loss = np.mean(misses * (LEVELS - 1.0 * (misses < 0)))
            print_row(
                name, maker, f"{milliseconds(predict, X_test):,.1f}", f"{coverage:.1%}", f"{width:,.1f}", f"{loss:,.2f}"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--tables", nargs="+", default=TABLES)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*keep_targets")
    ensemblage.forests.warm_up()
    time_insights(arguments.folder, arguments.tables)
    judge_intervals(arguments.folder, arguments.tables)


if __name__ == "__main__":
    main()
