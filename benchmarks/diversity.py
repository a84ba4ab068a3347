"""Times of the pairwise measures and of `member_predictions`, each beside the loop that a user would write.

    python benchmarks/diversity.py

Each member is right on 70% of the rows and otherwise guesses. The loop over pairs is timed on a sample of them.
"""

import math
import statistics

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score
from timing import THREADS, median_seconds, peak_bytes, print_header, print_row, seconds

from ensemblage import RandomForestClassifier, diversity

N_MEMBERS, N_ROWS, N_SAMPLED = 500, 100_000, 20


def make_labels(n_classes, as_text):
    rng = np.random.default_rng(0)
    names = np.array([f"c{index}" for index in range(n_classes)]) if as_text else np.arange(n_classes)
    y = rng.integers(n_classes, size=N_ROWS)
    labels = np.empty((N_MEMBERS, N_ROWS), names.dtype)
    for own in labels:
        own[:] = names[np.where(rng.random(N_ROWS) < 0.7, y, rng.integers(n_classes, size=N_ROWS))]
    return labels, names[y]


def time_pairs(n_classes, as_text):
    labels, y = make_labels(n_classes, as_text)
    each_pair = statistics.median(seconds(cohen_kappa_score, *labels[first : first + 2]) for first in range(N_SAMPLED))
    loop = each_pair * math.comb(N_MEMBERS, 2)
    times = [median_seconds(diversity.all_pairwise, labels, truth) for truth in (y, None)]
    ours = (f"{time:.2f} s ({loop / time:,.0f}x)" for time in times)
    memory = peak_bytes(diversity.all_pairwise, labels, y)
    print_row(
        f"{n_classes} classes, {'text' if as_text else 'integers'}", f"{loop:,.0f} s", *ours, f"{memory / 1e6:.0f} MB"
    )


def time_members():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(N_ROWS // 5, 20))).add_prefix("x")
    X["shop"] = rng.choice(list("abcdefgh"), len(X))
    y = X["x0"] * X["x1"] + (X["shop"] < "d") + rng.normal(size=len(X)) > 0
    forest = RandomForestClassifier(n_jobs=THREADS, random_state=0).fit(X, y)
    loop = median_seconds(lambda: [tree.predict(X) for tree in forest])
    times = loop, median_seconds(diversity.member_predictions, forest, X), median_seconds(forest.predict, X)
    print_row(*(f"{1000 * time:.0f} ms" for time in times))


if __name__ == "__main__":
    print_header("Labels", "Loop of kappas", "`all_pairwise` with `y`", "Without `y`", "Peak memory with `y`")
    for as_text in (False, True):
        for n_classes in (2, 100):
            time_pairs(n_classes, as_text)
    print_header("Loop over `estimators_`", "`member_predictions`", "The forest's `predict`")
    time_members()
