"""Gradient boosting, 100 rounds of 31 leaves, beside its peers: fit, test loss, memory and prediction. Needs Linux.

    python benchmarks/boosting.py FOLDER [--tables NAME ...]

FOLDER is as for forests.py. We read each table as it is. Peers get float32 arrays, made outside the clock.
"""

import argparse
import ctypes
import functools
import time
import warnings
from contextlib import ExitStack
from statistics import geometric_mean, median

import numpy as np
import tables
from sklearn.metrics import log_loss, root_mean_squared_error
from timing import THREADS, median_seconds, own_process, peak_bytes, print_header, print_row, seconds

OURS = "ensemblage"
FITTERS = [OURS, "LightGBM", "XGBoost", "scikit-learn"]
PREDICTORS = [OURS, "XGBoost", "CatBoost", "oneDAL"]
MOST_ROWS = 50_000  # To fit a model that is only to be timed predicting.
THREADED = ["synthetic_100k", "synthetic_1m"]


@functools.cache
def load(library, folder, name):
    """The split, and the columns that hold codes of categories."""
    split = tables.load(folder, name, numbers_only=library in ("CatBoost", "oneDAL"))
    return (split, []) if library == OURS else tables.with_codes(split)


def fitter(library, split, categories, threads=THREADS):
    """A function of X and y that returns a fitted model."""
    warnings.simplefilter("ignore")
    role = "Regressor" if split.regression else "Classifier"
    if library == OURS:
        import ensemblage

        return getattr(ensemblage, f"HistGradientBoosting{role}")(early_stopping=False, n_jobs=threads).fit
    if library == "scikit-learn":
        import sklearn.ensemble

        kind = getattr(sklearn.ensemble, f"HistGradientBoosting{role}")
        return kind(early_stopping=False, categorical_features=categories or None).fit
    if library == "XGBoost":
        import xgboost

        types = ["c" if column in categories else "q" for column in range(split.X.shape[1])]
        shape = {"max_leaves": 31, "max_depth": 0, "grow_policy": "lossguide", "learning_rate": 0.1}
        return getattr(xgboost, f"XGB{role}")(n_jobs=threads, enable_categorical=True, feature_types=types, **shape).fit
    if library == "CatBoost":
        import catboost

        quiet = {"verbose": 0, "allow_writing_files": False}
        return getattr(catboost, f"CatBoost{role}")(100, 0.1, depth=5, thread_count=threads, **quiet).fit
    import lightgbm

    model = getattr(lightgbm, f"LGBM{role}")(n_jobs=threads, verbose=-1)
    return functools.partial(model.fit, categorical_feature=categories)


@functools.cache
def warm_up(library):
    X = np.random.default_rng(0).normal(size=(999, 4))
    fitter(library, tables.Split(X, X, None, None, regression=False), [])(X, np.arange(999) % 3)


def measure_fit(library, folder, name, threads=THREADS):
    """Seconds, peak bytes and test loss."""
    split, categories = load(library, folder, name)
    fit, models = fitter(library, split, categories, threads), []
    warm_up(library)
    ctypes.CDLL(None).malloc_trim(0)  # Or memory that was freed earlier would hide part of the peak.
    times = []
    peak = peak_bytes(lambda: times.append(seconds(lambda: models.append(fit(split.X, split.y)))))
    if split.regression:
        return times[0], peak, root_mean_squared_error(split.y_test, models[0].predict(split.X_test))
    return times[0], peak, log_loss(split.y_test, models[0].predict_proba(split.X_test))


@functools.cache
def predictor(library, folder, name, on_array=False):
    """The library's quickest call that scores the test rows. oneDAL converts LightGBM's model."""
    split, categories = load("oneDAL" if on_array else library, folder, name)
    model = fitter(library, split, categories)(split.X[:MOST_ROWS], split.y[:MOST_ROWS])
    if library == "XGBoost":
        scores = model.get_booster().inplace_predict
        return functools.partial(scores, split.X_test, predict_type="margin", validate_features=False)
    if library == "CatBoost":
        return functools.partial(model.predict, np.asfortranarray(split.X_test), "RawFormulaVal", thread_count=THREADS)
    if library == "oneDAL":
        import daal4py

        model = daal4py.mb.convert_model(model)
    return functools.partial(model.predict, np.asfortranarray(split.X_test) if on_array else split.X_test)


def measure_prediction(*arguments):
    predictor(*arguments)()
    return median_seconds(predictor(*arguments))


def take_turns(measure, turns, patience, most=5):
    """For each tuple of arguments, in a process of its own: three results or more, or one if `patience` runs out."""
    runs = [[] for _ in turns]
    with ExitStack() as stack:
        processes = [stack.enter_context(own_process()) for _ in turns]
        for turn in range(most):
            for results, process, arguments in zip(runs, processes, turns, strict=True):
                if not results or np.ravel(results[0])[0] < (patience if turn < 3 else 1):
                    time.sleep(0.1)  # For the last library's threads to stop spinning.
                    results.append(process.submit(measure, *arguments).result())
    return runs


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--only", choices=["fit", "threads", "prediction"])
    parser.add_argument("--patience", type=float, default=20, help="a fit of more seconds than this is timed once")
    arguments = parser.parse_args()
    folder, ratios = arguments.folder, {}
    names = arguments.tables or [*tables.tasks(folder), *tables.SYNTHETIC, *tables.MORE_SYNTHETIC]

    def bold(subject, name, ratio, digits=1):
        ratios.setdefault(subject, {})[name] = ratio
        return f"**{ratio:.{digits}f}**"

    if arguments.only in (None, "fit"):
        print_header("Table", "Fit (s)", *FITTERS[1:], "Ratio", "Loss", "Over LightGBM's", "Peak (MB)", "LightGBM")
        for name in names:
            runs = take_turns(measure_fit, [(library, folder, name) for library in FITTERS], arguments.patience)
            fits = [median(run[0] for run in own) for own in runs]
            (_, peak, loss), (_, their_peak, their_loss) = runs[0][0], runs[1][0]
            print_row(
                name,
                *(f"{each:.3g}" for each in fits),
                bold("Fit, times as fast", name, min(fits[1:]) / fits[0]),
                f"{loss:.5g}",
                bold("Loss over LightGBM's", name, loss / their_loss, 3),
                *(round(each / 1e6) for each in (peak, their_peak)),
            )

    if arguments.only in (None, "threads"):
        print_header("Table", "One thread (s)", "Two", "Ratio")
        for name in THREADED:
            runs = take_turns(measure_fit, [(OURS, folder, name, threads) for threads in (1, 2)], arguments.patience)
            one, two = (median(run[0] for run in own) for own in runs)
            print_row(name, f"{one:.3g}", f"{two:.3g}", f"**{one / two:.2f}**")

    if arguments.only in (None, "prediction"):
        print_header("Table", "Predict (ms)", "On CatBoost's array", *PREDICTORS[1:], "Ratio", "On the array")
        for name in names:
            turns = [
                (OURS, folder, name),
                (OURS, folder, name, True),
                *((peer, folder, name) for peer in PREDICTORS[1:]),
            ]
            times = list(map(median, take_turns(measure_prediction, turns, arguments.patience, most=3)))
            print_row(
                name,
                *(f"{1000 * each:.3g}" for each in times),
                bold("Prediction, times as fast", name, min(times[2:]) / times[0]),
                bold("Prediction on the array", name, min(times[2:]) / times[1]),
            )

    print_header("Against the best peer", "Geometric mean", "Least", "Greatest")
    for subject, own in ratios.items():
        extremes = (f"{own[name]:.3g} ({name})" for name in (min(own, key=own.get), max(own, key=own.get)))
        print_row(subject, f"{geometric_mean(own.values()):.3g}", *extremes)


if __name__ == "__main__":
    main()
