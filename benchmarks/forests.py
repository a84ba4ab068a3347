"""Fit and prediction times of 100-tree forests beside oneDAL's and scikit-learn's, with test scores.

    python benchmarks/forests.py FOLDER [--tables NAME ...]

FOLDER has one Parquet file per table, with the label in `target`, and an index.json of names and tasks.
"""

import argparse
import functools
import importlib
import time
from contextlib import ExitStack
from statistics import geometric_mean, mean, median

import tables
from timing import THREADS, median_seconds, own_process, print_header, print_row, seconds

OURS = "ensemblage"
MODULES = {OURS: "ensemblage", "oneDAL": "sklearnex.ensemble", "scikit-learn": "sklearn.ensemble"}
FORESTS = ["RandomForest", "ExtraTrees"]

load = functools.cache(tables.load)


def measure(library, forest, folder, name, seed):
    """Seconds to fit, seconds to predict, and the test score. Peers get their fastest input, untimed."""
    split = load(folder, name, numbers_only=library != OURS)
    kind = getattr(
        importlib.import_module(MODULES[library]), forest + ("Regressor" if split.regression else "Classifier")
    )
    kind(2, n_jobs=THREADS).fit(split.X[:999], split.y[:999]).predict(split.X_test[:999])
    model = kind(100, n_jobs=THREADS, random_state=seed)
    fit = seconds(model.fit, split.X, split.y)
    return fit, median_seconds(model.predict, split.X_test), model.score(split.X_test, split.y_test)


def take_turns(processes, forest, folder, name, patience):
    """By library, a result for each seed: five if fits are quick, otherwise three, and one if `patience` runs out."""
    runs = {library: [] for library in MODULES}
    for seed in range(5):
        for library, process in processes.items():
            if seed and runs[library][0][0] > patience:
                continue
            time.sleep(0.1)  # For the last library's threads to stop spinning.
            runs[library].append(process.submit(measure, library, forest, folder, name, seed).result())
        if seed == 2 and max(results[0][0] for results in runs.values()) > 5:
            break
    return runs


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--patience", type=float, default=60, help="a fit of more seconds than this is timed once")
    arguments = parser.parse_args()
    ratios = {"Fit": {}, "Prediction": {}}
    print_header(
        "Table",
        "Forest",
        "Fit (s)",
        "oneDAL",
        "scikit-learn",
        "Ratio",
        "Predict (ms)",
        "Ratio",
        "Score",
        "oneDAL",
        "scikit-learn",
    )
    for name in arguments.tables or [*tables.tasks(arguments.folder), *tables.SYNTHETIC]:
        with ExitStack() as stack:
            processes = {library: stack.enter_context(own_process()) for library in MODULES}
            for forest in FORESTS:
                runs = take_turns(processes, forest, arguments.folder, name, arguments.patience).values()
                fits, predictions, scores = ([[run[i] for run in own] for own in runs] for i in range(3))
                fits, predictions = list(map(median, fits)), list(map(median, predictions))
                fit = ratios["Fit"][name, forest] = min(fits[1:]) / fits[0]
                prediction = ratios["Prediction"][name, forest] = min(predictions[1:]) / predictions[0]
                print_row(
                    name,
                    forest,
                    *(f"{each:.3g}" for each in fits),
                    f"**{fit:.1f}**",
                    f"{1000 * predictions[0]:.1f}",
                    f"**{prediction:.1f}**",
                    *(f"{mean(own):.4f}" for own in scores[:2]),
                    f"{mean(scores[2]):.4f}"
                    + (f" ± {(max(scores[2]) - min(scores[2])) / 2:.4f}" if len(scores[2]) > 1 else ""),
                )
    print_header("Against the faster peer", "Forest", "Geometric mean", "Worst table")
    for job, by_table in ratios.items():
        for forest in FORESTS:
            own = {name: ratio for (name, kind), ratio in by_table.items() if kind == forest}
            print_row(
                job, forest, f"{geometric_mean(own.values()):.1f}", f"{min(own.values()):.1f} ({min(own, key=own.get)})"
            )


if __name__ == "__main__":
    main()
