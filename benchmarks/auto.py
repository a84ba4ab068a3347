"""The automatic ensemble's test loss over AutoGluon's, with its time, file size and latency.

    python benchmarks/auto.py TABLES [--seconds 60 15 6] [--only adult ...] [--members]

TABLES is a folder of Parquet files with index.json, and autogluon.json with the split and AutoGluon's losses.
"""

import argparse
import json
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split
from tables import tasks

import ensemblage

CAP = 0.9  # A lower ratio counts as this, so that no table carries the mean.


def file_size(model):
    with tempfile.TemporaryDirectory() as folder:
        ensemblage.save(model, path := Path(folder) / "model")
        return path.stat().st_size


def run(folder, name, seconds, reference, show_members):
    X = pd.read_parquet(folder / f"{name}.parquet")
    X, X_test, y, y_test = train_test_split(X.drop(columns="target"), X["target"], test_size=0.25, random_state=0)
    regression = tasks(folder)[name] == "regression"
    model = (ensemblage.AutoEnsembleRegressor if regression else ensemblage.AutoEnsembleClassifier)(
        seconds, random_state=0
    )
    start = time.perf_counter()
    model.fit(X, y)
    taken = time.perf_counter() - start
    loss = (
        root_mean_squared_error(y_test, model.predict(X_test))
        if regression
        else log_loss(y_test, model.predict_proba(X_test))
    )
    records = X_test[:50].to_dict("records")
    latency = np.median(timeit.repeat(lambda: list(map(model.predict_one, records)), number=1, repeat=5)) / len(records)
    _, low, high = model.findings_.comparison.verdict.score
    cells = f"{loss / reference:.3f}", f"{loss:.4g}", f"{low:.4g} to {high:.4g}", f"{taken:.1f}"
    cells += f"{len(model.names_)} of {len(model.members_)}", f"{file_size(model) / 1e6:.1f}", f"{latency * 1e3:.2f}"
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
    if show_members:
        print(model.findings_.explanation)
    return loss / reference


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--seconds", type=float, nargs="+", default=[60, 15, 6])
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--members", action="store_true", help="print each ensemble's members")
    arguments = parser.parse_args()
    references = json.loads((arguments.tables / "autogluon.json").read_text())["loss"]
    rows = np.random.default_rng(0).normal(size=(500, 4))
    ensemblage.AutoEnsembleRegressor(2).fit(rows, rows[:, 0])  # Compiles.
    for seconds in arguments.seconds:
        print(f"\n{seconds:g} s\n\n| Table | Ratio | Test loss | Expected | Seconds | Members | MB | One dict, ms |")
        print("|---" * 8 + "|")
        names = arguments.only or references
        ratios = [run(arguments.tables, name, seconds, references[name], arguments.members) for name in names]
        print(f"\nGeometric mean {np.exp(np.log(np.maximum(ratios, CAP)).mean()):.3f}, worst {max(ratios):.3f}")


if __name__ == "__main__":
    main()
