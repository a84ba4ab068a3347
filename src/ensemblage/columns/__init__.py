"""The user's table turned into numbers, plus a schema that reads later tables the same way."""

from ensemblage.columns.codes import factorize
from ensemblage.columns.labels import read_labels
from ensemblage.columns.learn import learn_schema
from ensemblage.columns.matrix import Matrix, dense_columns
from ensemblage.columns.names import column_mask
from ensemblage.columns.opening import count_rows
from ensemblage.columns.schema import Encoded, Schema

__all__ = [
    "Encoded",
    "Matrix",
    "Schema",
    "column_mask",
    "count_rows",
    "dense_columns",
    "factorize",
    "learn_schema",
    "read_labels",
]
