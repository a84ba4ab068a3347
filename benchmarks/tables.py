"""The tables that the benchmarks run on, and their split into training and test rows."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split

# Rows, columns and classes.
SYNTHETIC = {"synthetic_100k": (100_000, 28, 2), "synthetic_1m": (1_000_000, 28, 2)}
MORE_SYNTHETIC = {
    "synthetic_1k": (1000, 28, 2),
    "synthetic_5m": (5_000_000, 28, 2),
    "synthetic_wide": (10_000, 2000, 2),
    "synthetic_classes": (200_000, 40, 7),
}


class Split(NamedTuple):
    X: object
    X_test: object
    y: np.ndarray
    y_test: np.ndarray
    regression: bool


def tasks(folder):
    """The task of each supervised table, by name, from the folder's index.json."""
    index = json.loads((Path(folder) / "index.json").read_text())
    return {table["name"]: table["task"] for table in index if table["task"] != "anomaly"}


def as_numbers(frame):
    """What a peer needs: text as integer codes, gaps filled with the median, float32 by rows."""
    text = frame.select_dtypes(exclude="number").columns
    coded = frame.assign(**{name: pd.factorize(frame[name], sort=True)[0] for name in text})
    return np.ascontiguousarray(coded.fillna(coded.median()), dtype=np.float32)


def with_codes(split):
    """For peers that know gaps and categories: float32 by rows, with text as codes; and the columns that were text."""
    if isinstance(split.X, np.ndarray):
        return split, []
    frame = pd.concat([split.X, split.X_test])
    text = frame.select_dtypes(exclude="number").columns
    coded = frame.assign(**{name: frame[name].astype("category").cat.codes.replace(-1, np.nan) for name in text})
    X, X_test = np.split(np.ascontiguousarray(coded, dtype=np.float32), [len(split.X)])
    return split._replace(X=X, X_test=X_test), frame.columns.get_indexer(text).tolist()


def load(folder, name, *, numbers_only):
    """A table with a quarter held out. It stays a DataFrame if it has text or gaps, unless `numbers_only`."""
    if shape := (SYNTHETIC | MORE_SYNTHETIC).get(name):
        rows, columns, n_classes = shape
        mixture = {"n_informative": 14, "n_redundant": 4, "n_clusters_per_class": 8, "flip_y": 0.05}
        X, y = make_classification(rows + rows // 4, columns, n_classes=n_classes, random_state=0, **mixture)
        X = X.astype(np.float32)
        return Split(X[:rows], X[rows:], y[:rows], y[rows:], regression=False)
    X = pd.read_parquet(Path(folder) / f"{name}.parquet")
    target = X.pop("target")
    regression = tasks(folder)[name] == "regression"
    y = target.to_numpy(float) if regression else pd.factorize(target, sort=True)[0]
    plain = X.select_dtypes("number").shape == X.shape and not X.isna().any(axis=None)
    if numbers_only or plain:
        X = as_numbers(X)
    return Split(*train_test_split(X, y, random_state=0), regression=regression)
