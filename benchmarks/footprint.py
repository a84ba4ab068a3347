"""Working memory, file size and start-up time of a forest, beside scikit-learn's. Needs Linux.

python benchmarks/footprint.py FOLDER
"""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import sklearn.ensemble
import tables
from timing import THREADS, own_process, peak_bytes, print_header, print_row, seconds

import ensemblage

FIRST_STEPS = """
from {0} import {1}
import numpy
X = numpy.random.default_rng(0).normal(size=({2}, 5))
{1}().fit(X, X[:, 0] > 0).predict(X)
"""


def working_memory(name):
    """The peak of resident memory during a fit, less what was there before and less the model; and the model."""
    split, kind = tables.load(None, "synthetic_1m", numbers_only=True), getattr(ensemblage, name)
    kind(2).fit(split.X[:999], split.y[:999])
    model = kind(100, n_jobs=THREADS, random_state=0)
    peak = peak_bytes(model.fit, split.X, split.y)
    size = sum(getattr(part, "nbytes", 0) for part in model._predictor.table)
    return peak - size, size, split.X.size * 8


def file_sizes(folder, name, path):
    sizes = []
    for module in (ensemblage, sklearn.ensemble):
        split = tables.load(folder, name, numbers_only=module is not ensemblage)
        kind = module.RandomForestRegressor if split.regression else module.RandomForestClassifier
        model = kind(100, n_jobs=THREADS, random_state=0).fit(split.X, split.y)
        ensemblage.save(model, path) if module is ensemblage else path.write_bytes(pickle.dumps(model))
        sizes.append(path.stat().st_size)
    return sizes


def start_up(module, cache, name="RandomForestClassifier", n_rows=200):
    command = [sys.executable, "-c", FIRST_STEPS.format(module, name, n_rows)]
    return seconds(lambda: subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True))


def main(folder):
    print_header("1,000,000 x 28", "Working memory (MB)", "Model", "Input as float64")
    for name in ("RandomForestClassifier", "ExtraTreesClassifier"):
        with own_process() as process:
            print_row(name, *(round(size / 1e6) for size in process.submit(working_memory, name).result()))

    with tempfile.TemporaryDirectory() as scratch:
        print_header("Random forest", "Model file (MB)", "scikit-learn's pickle", "Ratio")
        for name in ("adult", "phoneme", "letter", "california_housing", "concrete"):
            ours, theirs = file_sizes(folder, name, Path(scratch, "model"))
            print_row(name, f"{ours / 1e6:.1f}", f"{theirs / 1e6:.1f}", f"**{theirs / ours:.1f}**")

        print_header("A process that imports, fits and predicts", "Seconds")
        print_row("ensemblage, with an empty cache", f"{start_up('ensemblage', scratch):.1f}")
        turns = [[start_up(module, scratch) for module in ("ensemblage", "sklearn.ensemble")] for _ in range(7)]
        for label, times in zip(("ensemblage, afterwards", "scikit-learn"), zip(*turns, strict=True), strict=True):
            print_row(label, f"{median(times):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
