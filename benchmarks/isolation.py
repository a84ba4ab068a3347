"""The isolation forest beside coniferest's and the paper's, and the embedding beside scikit-learn's.

    python benchmarks/isolation.py FOLDER [FOLDER ...] [--jobs JOB ...]

Each FOLDER is as for forests.py. Tables whose task is "anomaly" have a target of 1 for anomalies.
"""

import argparse
import functools
import json
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np
import pandas as pd
import tables
from sklearn.metrics import roc_auc_score
from timing import THREADS, median_seconds, own_process, print_header, print_row

# Liu, Ting and Zhou (2008), table 3.
PAPER = {
    "forest_cover": 0.88,
    "shuttle_anomaly": 1.00,
    "mammography_anomaly": 0.86,
    "annthyroid_anomaly": 0.82,
    "satellite_anomaly": 0.71,
    "pima_anomaly": 0.67,
    "breastw_anomaly": 0.99,
    "ionosphere_anomaly": 0.85,
}
EMBEDDED = ["concrete", "phoneme", "mnist_5k", "letter", "california_housing", "adult", "diamonds", "synthetic_100k"]
SEEDS, FEWEST_ROWS = 10, 10_000


@functools.cache
def load(folder, name):
    """Every library gets the same array of numbers."""
    if folder is None:
        return tables.load(folder, name, numbers_only=True).X, None
    frame = pd.read_parquet(Path(folder) / f"{name}.parquet").sample(frac=1, random_state=0)
    target = frame.pop("target")
    return tables.as_numbers(frame), target.to_numpy()


def our_scores(X, seed=0):
    from ensemblage.forests.isolation import IsolationForest

    return IsolationForest(n_jobs=THREADS, random_state=seed).fit(X).score_samples(X)


def coniferest_scores(X, seed=0):
    from coniferest.isoforest import IsolationForest

    return IsolationForest(n_jobs=THREADS, random_seed=seed).fit(X).score_samples(X)


def our_embedding(X):
    from ensemblage.forests.embedding import RandomTreesEmbedding

    return RandomTreesEmbedding(n_jobs=THREADS, random_state=0).fit_transform(X)


def their_embedding(X):
    from sklearn.ensemble import RandomTreesEmbedding

    return RandomTreesEmbedding(n_jobs=THREADS, random_state=0).fit_transform(X)


def measure(job, folder, name):
    X = load(folder, name)[0]
    job(X[:999])
    return median_seconds(job, X)


def compare_times(title, jobs, folders):
    """`jobs` are ours and the peer's, which take turns."""
    ratios = {}
    print_header(title, "Rows", "Columns", "Ours (ms)", "Theirs", "Ratio")
    with own_process() as first, own_process() as second:
        for name, folder in folders.items():
            pairs = zip((first, second), jobs, strict=True)
            ours, theirs = (process.submit(measure, job, folder, name).result() for process, job in pairs)
            ratios[name] = theirs / ours
            shape = (f"{size:,}" for size in load(folder, name)[0].shape)
            print_row(name, *shape, f"{1000 * ours:.1f}", f"{1000 * theirs:.1f}", f"**{ratios[name]:.1f}**")
    print_row("Geometric mean", "", "", "", "", f"**{geometric_mean(ratios.values()):.1f}**")


def compare_quality(folders):
    from ensemblage.forests.isolation import IsolationForest

    print_header("Table", "AUC", "coniferest", "Paper", "Anomalies", "Flagged", "Of those, anomalies")
    for name, folder in folders.items():
        X, y = load(folder, name)
        aucs = (
            mean(roc_auc_score(y, -job(X, seed)) for seed in range(SEEDS)) for job in (our_scores, coniferest_scores)
        )
        flags = np.array([IsolationForest(random_state=seed).fit_predict(X) < 0 for seed in range(SEEDS)])
        shares = y.mean(), flags.mean(), (flags * y).sum() / max(flags.sum(), 1)
        paper = f"{PAPER[name]:.2f}" if name in PAPER else ""
        print_row(name, *(f"{auc:.3f}" for auc in aucs), paper, *(f"{share:.1%}" for share in shares))


def main():
    jobs = ["speed", "quality", "embedding"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", metavar="FOLDER")
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=jobs)
    arguments = parser.parse_args()
    index = [
        (table, folder) for folder in arguments.folders for table in json.loads(Path(folder, "index.json").read_text())
    ]

    def chosen(is_wanted):
        return {table["name"]: folder for table, folder in index if is_wanted(table)}

    synthetic = {"synthetic_100k": None}
    if "speed" in arguments.jobs:
        large = chosen(lambda table: table["rows"] >= FEWEST_ROWS) | synthetic
        compare_times("Fit and score, against coniferest", (our_scores, coniferest_scores), large)
    if "quality" in arguments.jobs:
        compare_quality(chosen(lambda table: table["task"] == "anomaly"))
    if "embedding" in arguments.jobs:
        embedded = chosen(lambda table: table["name"] in EMBEDDED) | synthetic
        compare_times("fit_transform, against scikit-learn", (our_embedding, their_embedding), embedded)


if __name__ == "__main__":
    main()
