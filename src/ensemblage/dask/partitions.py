"""Dask's collections as a list of lazy partitions, each with its rows of X, y, weights and groups."""

from collections.abc import Sequence
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pyarrow as pa
from dask.dataframe.dispatch import concat
from scipy import sparse

from ensemblage.base.foreign import take_rows
from ensemblage.base.weights import read_numbers
from ensemblage.columns import read_labels

Rows = dict[str, Any]  # The arguments of `fit` by name, for some of the table's rows.


def with_whole_rows(X: Any) -> Any:
    """X with all of a row's cells in one partition."""
    if isinstance(X, dd.DataFrame):
        return X
    if isinstance(X, da.Array) and X.ndim == 2:
        return X.rechunk({1: -1})
    found = f"{X.ndim}-D array" if isinstance(X, da.Array) else type(X).__name__
    raise TypeError(f"X must be a Dask DataFrame or a 2-D Dask array. Got a {found}.")


def _cut_like(X: Any, values: Any, name: str) -> Any:
    if not isinstance(values, da.Array | dd.Series | dd.DataFrame):
        raise TypeError(f"X is a Dask collection, so {name} must be one too. Got a {type(values).__name__}.")
    if isinstance(values, da.Array):
        values = values.rechunk(dict.fromkeys(range(1, values.ndim), -1))
        if isinstance(X, da.Array) and X.shape[0] == values.shape[0]:  # Never so if a size is unknown, and NaN.
            values = values.rechunk({0: X.chunks[0]})
    if values.npartitions != X.npartitions:
        raise ValueError(f"X has {X.npartitions} partitions and {name} has {values.npartitions}; cut them alike.")
    return values


def _blocks(collection: Any) -> list[Any]:
    """Optimised, a narrow selection from files would get fewer partitions than a wide one, and each its own read."""
    blocks = collection.to_delayed(optimize_graph=False)
    return blocks if isinstance(blocks, list) else blocks.ravel().tolist()


def partitions_of(X: Any, beside: dict[str, Any]) -> list[Any]:
    """Lazy `Rows`. Those of weight zero are left out."""
    X = with_whole_rows(X)
    collections = {"X": X} | {name: _cut_like(X, values, name) for name, values in beside.items()}
    return [
        dask.delayed(_open)(number, **dict(zip(collections, blocks, strict=True)))
        for number, blocks in enumerate(zip(*map(_blocks, collections.values()), strict=True))
    ]


def _open(number: int, X: Any, **beside: Any) -> Rows:
    try:
        return _checked(X.tocsr() if sparse.issparse(X) else X, beside)
    except ValueError as error:
        raise ValueError(f"In partition {number}: {error}") from None


def _checked(X: Any, beside: Rows) -> Rows:
    for name, values in beside.items():
        if len(values) != X.shape[0]:
            raise ValueError(f"X has {X.shape[0]:,} rows and {name} has {len(values):,}; cut them alike.")
    rows = {"X": X} | {name: read_labels(values, name) for name, values in beside.items()}
    if "sample_weight" not in rows:
        return rows
    weights = rows["sample_weight"] = read_numbers(rows["sample_weight"], "sample_weight")
    if weights.ndim != 1 or (weights < 0).any():
        raise ValueError("sample_weight must have one number for each row, and none may be negative.")
    return rows if weights.all() else take(rows, np.flatnonzero(weights))


def count(rows: Rows) -> int:
    return rows["X"].shape[0]


def take(rows: Rows, positions: np.ndarray) -> Rows:
    return {name: take_rows(values, positions) for name, values in rows.items()}


def stack(*pieces: Rows) -> Rows:
    """Pieces without rows are passed over, since their types are often just a guess."""
    filled = [piece for piece in pieces if count(piece)]
    return {name: _stack([piece[name] for piece in filled]) for name in filled[0]}


def _stack(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    if isinstance(parts[0], pa.Table):
        return pa.concat_tables(parts, promote_options="permissive").combine_chunks()
    if sparse.issparse(parts[0]):
        return sparse.vstack(parts, format="csr")
    return concat(parts, ignore_index=True)  # Unlike pandas' own, it keeps categories that differ by partition.
