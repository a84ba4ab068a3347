"""Fit and prediction times of AdaBoost with its defaults beside scikit-learn's, with test scores.

    python benchmarks/adaboost.py FOLDER [--tables NAME ...]

FOLDER is as for forests.py. The regressor may stop early, at a round that depends on the seed, so fit times are
scaled to 50 rounds.
"""

import argparse
import functools
import importlib
from statistics import geometric_mean, mean, median

import tables
from sklearn.metrics import log_loss
from timing import median_seconds, own_process, print_header, print_row, seconds

OURS = "ensemblage"
MODULES = {OURS: "ensemblage", "scikit-learn": "sklearn.ensemble"}
ROUNDS = 50

load = functools.cache(tables.load)


def measure(library, folder, name, seed):
    """Seconds to fit and to predict, the test score and log loss. scikit-learn gets its fastest input, untimed."""
    split = load(folder, name, numbers_only=library != OURS)
    kind = getattr(
        importlib.import_module(MODULES[library]), "AdaBoostRegressor" if split.regression else "AdaBoostClassifier"
    )
    kind(n_estimators=2).fit(split.X[:999], split.y[:999]).predict(split.X_test[:999])
    model = kind(n_estimators=ROUNDS, random_state=seed)
    fit = seconds(model.fit, split.X, split.y) * ROUNDS / min(len(model) + 1, ROUNDS)  # A discarded member took time.
    loss = 0 if split.regression else log_loss(split.y_test, model.predict_proba(split.X_test))
    return fit, median_seconds(model.predict, split.X_test), model.score(split.X_test, split.y_test), loss


def take_turns(folder, name, patience):
    """By library, a result for each of five seeds, or for one if `patience` runs out."""
    runs = {library: [] for library in MODULES}
    with own_process() as ours, own_process() as theirs:
        for seed in range(5):
            for library, process in zip(MODULES, (ours, theirs), strict=True):
                if not seed or runs[library][0][0] < patience:
                    runs[library].append(process.submit(measure, library, folder, name, seed).result())
    return runs.values()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--patience", type=float, default=10, help="a fit of more seconds than this is timed once")
    arguments = parser.parse_args()
    ratios = {"Fit": {}, "Prediction": {}}
    print_header(
        "Table", "Fit (s)", "Theirs", "Ratio", "Predict (ms)", "Ratio", "Score", "Theirs", "Log loss", "Theirs"
    )
    for name in arguments.tables or [*tables.tasks(arguments.folder), *tables.SYNTHETIC]:
        runs = take_turns(arguments.folder, name, arguments.patience)
        fits, predictions, scores, losses = ([[run[i] for run in own] for own in runs] for i in range(4))
        fits, predictions = list(map(median, fits)), list(map(median, predictions))
        fit = ratios["Fit"][name] = fits[1] / fits[0]
        prediction = ratios["Prediction"][name] = predictions[1] / predictions[0]
        print_row(
            name,
            *(f"{each:.3g}" for each in fits),
            f"**{fit:.1f}**",
            f"{1000 * predictions[0]:.1f}",
            f"**{prediction:.1f}**",
            *(f"{mean(own):.4f}" for own in scores),
            *(f"{mean(own):.3f}" if any(own) else "" for own in losses),
        )
    print_header("Against scikit-learn", "Geometric mean", "Worst table")
    for job, own in ratios.items():
        print_row(job, f"{geometric_mean(own.values()):.1f}", f"{min(own.values()):.1f} ({min(own, key=own.get)})")


if __name__ == "__main__":
    main()
