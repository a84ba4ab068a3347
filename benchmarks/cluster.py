"""Fit on a table three times a worker's memory limit, sorted by label, and report each worker's peak memory.

python benchmarks/cluster.py forest|boosting [LIMIT_MB [SAMPLE_ROWS]]

The table is written to a temporary folder as Parquet, and deleted at the end. Needs Linux.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from timing import THREADS, _resident_bytes, print_header, print_row

import ensemblage as en

N_COLUMNS, ROWS_PER_FILE = 28, 50_000
ESTIMATORS = {
    "forest": en.RandomForestClassifier(100, min_samples_leaf=5, random_state=0),
    "boosting": en.HistGradientBoostingClassifier(random_state=0),
}


def draw(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, N_COLUMNS))).add_prefix("x")
    signal = X.x0 + X.x1 * X.x2 + np.sin(2 * X.x3) + X.x4.abs() - 0.8 + rng.normal(size=n_rows) / 2
    return X.assign(y=(signal > 0).astype(int))


def write_table(folder, n_bytes):
    """Each file has one class, and all of the first come before the second. Returns the bytes in memory."""
    written, seed = 0, 0
    while written < n_bytes:
        table = draw(2 * ROWS_PER_FILE, seed := seed + 1)
        for label, rows in table.groupby("y"):
            rows.to_parquet(Path(folder, f"{label}-{seed:05}.parquet"), index=False, use_dictionary=False)
        written += table.memory_usage(index=False).sum()
    return written


def measure(estimator, folder, limit, sample_rows, test):
    options = {"threads_per_worker": 1, "memory_limit": limit, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=THREADS, **options) as cluster, Client(cluster) as client:
        small = dd.from_pandas(test[:4000], npartitions=4)  # Loads the libraries and the compiled kernels.
        en.dask.fit(estimator, small.drop(columns="y"), small["y"], sample_rows=1000)
        processes, idle = client.run(os.getpid), client.run(_resident_bytes, "VmRSS")
        table, start = dd.read_parquet(folder), time.perf_counter()
        model = en.dask.fit(estimator, table.drop(columns="y"), table["y"], sample_rows=sample_rows)
        seconds, peaks = time.perf_counter() - start, client.run(_resident_bytes, "VmHWM")
        restarts = len(set(processes.values()) - set(client.run(os.getpid).values()))
    memory = (" and ".join(f"{size / 1e6:.0f}" for size in sizes.values()) for sizes in (idle, peaks))
    print_row(type(estimator).__name__, f"{seconds:.1f}", *memory, restarts, f"{score(model, test):.4f}")


def score(model, table):
    return model.score(table.drop(columns="y"), table["y"])


def main(name, limit_mb=600, sample_rows=100_000):
    test = draw(100_000, 0)
    with tempfile.TemporaryDirectory(prefix="ensemblage-") as folder:
        n_bytes = write_table(folder, 3 * limit_mb * 10**6)
        print(f"{n_bytes // (8 * N_COLUMNS + 8):,} rows, {n_bytes / 1e6:,.0f} MB; {THREADS} workers of {limit_mb} MB")
        print_header("Estimator", "Fit, s", "Before, MB", "Peak, MB", "Restarts", "Accuracy")
        measure(ESTIMATORS[name], folder, limit_mb * 10**6, sample_rows, test)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
