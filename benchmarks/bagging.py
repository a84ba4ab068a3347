"""Fit and prediction times of bagging beside scikit-learn's, with test scores.

    python benchmarks/bagging.py FOLDER [--tables NAME ...] [--members trees subspaces linear neighbours]

FOLDER is as for forests.py. Both libraries fit their default of ten members. To keep the run to a few minutes, tables
are cut to --rows rows (a tenth of that for nearest neighbours), and only plain trees run on every table. A fit of over
a second is timed for one seed and any other for three; prediction is timed for the first. Each library runs with
n_jobs=1 and 2, after its workers have started, and the quicker counts.
"""

import argparse
import functools
import importlib
import warnings
from statistics import geometric_mean, mean, median

import tables
from joblib.externals.loky import get_reusable_executor
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from timing import THREADS, median_seconds, own_process, print_header, print_row, seconds

OURS = "ensemblage"
MODULES = {OURS: "ensemblage.meta", "scikit-learn": "sklearn.ensemble"}
# The member for classes, the member for numbers, and the share of the columns that each gets.
MEMBERS = {
    "trees": (None, None, 1.0),
    "subspaces": (None, None, 0.5),
    "linear": (RidgeClassifier(), Ridge(), 1.0),
    "neighbours": (KNeighborsClassifier(), KNeighborsRegressor(), 0.5),
}
FEWER_TABLES = ["adult", "phoneme", "letter", "california_housing", "concrete", "synthetic_100k"]

load = functools.cache(tables.load)


def measure(library, members, folder, name, rows, n_jobs, seed):
    """Seconds to fit, seconds to predict, and the test score. Only our trees get a table with text or gaps."""
    warnings.simplefilter("ignore")
    for_classes, for_numbers, share = MEMBERS[members]
    split = load(folder, name, numbers_only=library != OURS or for_classes is not None)
    rows //= 10 if members == "neighbours" else 1
    X, y, X_test, y_test = split.X[:rows], split.y[:rows], split.X_test[: rows // 4], split.y_test[: rows // 4]
    kind = getattr(
        importlib.import_module(MODULES[library]), "BaggingRegressor" if split.regression else "BaggingClassifier"
    )
    model = kind(for_numbers if split.regression else for_classes, max_features=share, n_jobs=n_jobs, random_state=seed)
    model.fit(X[:99], y[:99]).predict(X_test[:99])
    fit = seconds(model.fit, X, y)
    if fit < 0.1:  # So short a time is too noisy to take once.
        fit = median(seconds(model.fit, X, y) for _ in range(3))
    prediction = None if seed else median_seconds(model.predict, X_test)
    return fit, prediction, model.score(X_test, y_test) if n_jobs == THREADS else None


def take_turns(processes, *case):
    """By library: the quicker fit and prediction, and the mean score."""
    runs = {(library, n_jobs): [] for n_jobs in (1, THREADS) for library in MODULES}
    for seed in range(3):
        for (library, n_jobs), own in runs.items():
            if not seed or own[0][0] < 1:
                own.append(processes[library].submit(measure, library, *case, n_jobs, seed).result())
    for library in MODULES:
        by_jobs = [list(zip(*runs[library, n_jobs], strict=True)) for n_jobs in (1, THREADS)]
        fits, predictions, scores = zip(*by_jobs, strict=True)
        yield min(map(median, fits)), min(own[0] for own in predictions), mean(scores[-1])


def dismiss_workers():
    get_reusable_executor().shutdown()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--members", nargs="+", choices=MEMBERS, default=MEMBERS)
    parser.add_argument("--rows", type=int, default=50_000)
    arguments = parser.parse_args()
    every_table, ratios = [*tables.tasks(arguments.folder), "synthetic_100k"], {}
    print_header("Members", "Table", "Fit (ms)", "Theirs", "Ratio", "Predict (ms)", "Ratio", "Score", "Theirs")
    with own_process() as ours, own_process() as theirs:
        processes = dict(zip(MODULES, (ours, theirs), strict=True))
        for members in arguments.members:
            for name in arguments.tables or (every_table if members == "trees" else FEWER_TABLES):
                results = take_turns(processes, members, arguments.folder, name, arguments.rows)
                fits, predictions, scores = zip(*results, strict=True)
                fit = ratios.setdefault((members, "Fit"), {})[name] = fits[1] / fits[0]
                prediction = ratios.setdefault((members, "Prediction"), {})[name] = predictions[1] / predictions[0]
                times = *(f"{1000 * each:.1f}" for each in fits), f"**{fit:.1f}**", f"{1000 * predictions[0]:.1f}"
                print_row(members, name, *times, f"**{prediction:.1f}**", *(f"{each:.4f}" for each in scores))
        for process in processes.values():
            process.submit(dismiss_workers)
    print_header("Members", "Against scikit-learn", "Geometric mean", "Worst table")
    for case, own in ratios.items():
        print_row(*case, f"{geometric_mean(own.values()):.1f}", f"{min(own.values()):.1f} ({min(own, key=own.get)})")


if __name__ == "__main__":
    main()
