"""Learning a schema from the table given to `fit`."""

from typing import Any

import numpy as np

from ensemblage.columns.levels import LevelNumbers, learn_levels
from ensemblage.columns.matrix import Matrix, empty_columns
from ensemblage.columns.names import column_mask, plain_names
from ensemblage.columns.opening import open_table
from ensemblage.columns.schema import Encoded, Schema, column_reader
from ensemblage.columns.table import Table, assemble


def learn_schema(
    X: Any, rows: np.ndarray | None = None, extending: Schema | None = None, categories: Any = None
) -> tuple[Schema, Matrix]:
    """Learn each column's kind and levels, and return them with the table as numbers.

    Parameters
    ----------
    X : array, sparse matrix, data frame or list of rows
    rows : sorted integer array, optional
        The only rows that exist. The others influence nothing and are left out of the Matrix.
    extending : Schema, optional
        An earlier fit's schema. Columns are matched to it and keep their kinds and level numbers; new levels
        are appended. A column that was empty takes the kind of its new values.
    categories : positions, names or a mask, optional
        Columns to read as categories whatever they hold. Their negative numbers are missing.
    """
    if type(X) is Encoded:
        return X.schema, X.matrix if rows is None else X.matrix[rows]
    table = open_table(X)
    if rows is not None and len(rows) == 0:
        raise ValueError("X has no rows to learn from: every sample weight is zero.")
    if rows is not None and len(rows) == table.shape[0]:
        rows = None
    if extending is None:
        start = Schema(table.shape[1], None if table.names is None else plain_names(table.names))
    else:
        start, table = extending, extending.align(table, "the model")
    learned = {index: (kind, levels) for index, kind, levels in start.special if kind != "empty"}
    declared: set[int] = set()
    if categories is not None:
        declared.update(
            np.flatnonzero(column_mask(categories, start.names, start.n_columns, "categorical_features")).tolist()
        )

    def is_open(index: int) -> bool:
        return extending is None or extending.kinds[index] == "empty"

    def learn_column(table: Table, index: int) -> np.ndarray:
        column = table.column(index) if rows is None else table.column(index).take(rows)
        kind, levels = (column.infer_kind(), ()) if is_open(index) else learned.get(index, ("number", ()))
        if index in declared and kind == "number":
            if not is_open(index):
                raise ValueError(f"categorical_features has {start.label(index)}, which the model reads as numbers.")
            kind = "category"
        if kind == "category":
            levels = learn_levels(*column.distinct(), known=levels)
            if index in declared:
                levels = tuple(level for level in levels if not isinstance(level, int | float) or level >= 0)
        if kind != "number":
            learned[index] = kind, levels
        return column.to_floats(kind, column_reader(kind, LevelNumbers(levels) if kind == "category" else None))

    matrix = assemble(table, start.names, {*learned, *declared}, learn_column, rows)
    learned.update((index, ("empty", ())) for index in empty_columns(matrix) if is_open(index))
    special = tuple((index, *learned[index]) for index in sorted(learned))
    return Schema(start.n_columns, start.names, special), matrix
