"""What it takes to use any estimator as a member. It is given the user's own table, never our numbers."""

from collections import Counter
from importlib import import_module
from typing import Any, NamedTuple, Self

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ensemblage.base.parameters import Allowed
from ensemblage.columns import Encoded, Schema
from ensemblage.columns.limits import check_shape
from ensemblage.columns.names import Names, plain_names
from ensemblage.columns.opening import is_instance, open_table

ESTIMATOR = Allowed("an estimator with fit and predict", lambda it: is_estimator(it) and hasattr(it, "predict"))

# By library: its data frame, and what makes one from a dict of lists.
FRAMES = {"pandas": ("DataFrame", "DataFrame"), "polars": ("DataFrame", "DataFrame"), "pyarrow": ("Table", "table")}


def is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and not isinstance(value, type)


def kind_of_estimator(estimator: Any) -> str:
    """Such as "classifier" or "regressor"."""
    if hasattr(estimator, "__sklearn_tags__"):
        return get_tags(estimator).estimator_type
    return "classifier" if hasattr(estimator, "predict_proba") else "regressor"


def is_pairwise(estimator: Any) -> bool:
    """Whether its table has a column for each training row, as a precomputed kernel does."""
    return isinstance(estimator, BaseEstimator) and get_tags(estimator).input_tags.pairwise


def seeded(estimator: Any, seed: int, parameters: dict[str, Any] | None = None) -> Any:
    """An unfitted copy with these `parameters`, and a seed of its own in every `random_state`, however deep."""
    member = clone(estimator, safe=False)
    if parameters:
        member.set_params(**clone(parameters, safe=False))
    names = sorted(member.get_params()) if hasattr(member, "get_params") else []
    if names := [name for name in names if name.rpartition("__")[2] == "random_state"]:
        member.set_params(**{name: int(seed) + index for index, name in enumerate(names)})
    return member


def fit_keyword(estimator: Any, wanted: str) -> str | None:
    """The keyword by which `fit` takes "sample_weight" or "groups", if it does. A pipeline's go to its last step."""
    if not isinstance(estimator, Pipeline):
        return wanted if has_fit_parameter(estimator, wanted) else None
    if get_config()["enable_metadata_routing"]:
        return wanted if get_routing_for_object(estimator).consumes("fit", [wanted]) else None
    name, last = estimator.steps[-1]
    return (keyword := fit_keyword(last, wanted)) and f"{name}__{keyword}"


def requested_weight_keyword(estimator: Any) -> str | None:
    """The keyword for weights, unless metadata routing is on and the estimator has not asked for them."""
    keyword = fit_keyword(estimator, "sample_weight")
    if keyword and get_config()["enable_metadata_routing"] and not isinstance(estimator, Pipeline):
        return keyword if get_routing_for_object(estimator).consumes("fit", ["sample_weight"]) else None
    return keyword


def refuse_unrouted(owner: Any, method: str, params: dict[str, Any]) -> None:
    if params and not get_config()["enable_metadata_routing"]:
        found = f"{type(owner).__name__}.{method} got {sorted(params)}"
        raise ValueError(f"{found}, which is only supported if enable_metadata_routing=True.")


def _library(X: Any) -> str | None:
    return next((name for name, (frame, _) in FRAMES.items() if is_instance(X, name, frame)), None)


def with_rows(X: Any) -> Any:
    """`X` in the nearest form that rows can be taken from. Members may also read texts or images."""
    check_shape(X)
    if _library(X) or type(X) is Encoded:
        return X
    if sparse.issparse(X):
        return X if X.format in ("csr", "csc") else X.tocsr()
    if isinstance(X, list | tuple) and X and isinstance(X[0], str | dict):
        return np.fromiter(X, object)
    if len(getattr(X, "shape", ())) not in (0, 2):
        return np.asarray(X)
    table = open_table(X).data
    return table.to_native() if isinstance(table, nw.DataFrame) else table


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """From a table that `with_rows` gave."""
    if (library := _library(X)) == "pandas":
        return X.take(rows)
    if library:
        return nw.from_native(X)[rows].to_native()
    return X.take(rows, axis=0) if isinstance(X, np.ndarray) and X.flags.c_contiguous else X[rows]


def own_part(metadata: Any, rows: np.ndarray, n_rows: int) -> Any:
    """Just these rows, if it has an item for each row."""
    if isinstance(metadata, list | tuple):
        return [metadata[row] for row in rows] if len(metadata) == n_rows else metadata
    return take_rows(with_rows(metadata), rows) if getattr(metadata, "shape", ())[:1] == (n_rows,) else metadata


def count_columns(X: Any) -> int:
    """Of a table that `with_rows` gave. A text or an image is one cell."""
    return X.shape[1] if len(X.shape) == 2 else 1


def names_of(names: Names, columns: np.ndarray) -> Names:
    """The names of some columns. Frames refuse equal names, so a second "age" becomes "age#2"."""
    chosen = tuple(names[column] for column in columns.tolist())
    if len(set(chosen)) == len(chosen):
        return chosen
    met, unique = Counter[str](), []
    for name in map(str, chosen):
        met[name] += 1
        unique.append(name if met[name] == 1 else f"{name}#{met[name]}")
    return tuple(unique)


def take_columns(X: Any, columns: np.ndarray | None) -> Any:
    """From a table that `with_rows` gave. None is all of them."""
    if columns is None:
        return X
    if (library := _library(X)) is None:
        return X.take(columns, axis=1) if isinstance(X, np.ndarray) else X[:, columns]
    if library == "pandas":
        taken = X.take(columns, axis=1)
        return taken if taken.columns.is_unique else taken.set_axis(names_of(tuple(X.columns), columns), axis=1)
    frame = nw.from_native(X)
    names = tuple(frame.columns)
    renamed = zip(columns.tolist(), names_of(names, columns), strict=True)
    return frame.select(nw.nth(column).alias(name) for column, name in renamed).to_native()


class Layout(NamedTuple):
    """How the members' table looked in `fit`, so that they never read a later one's columns out of order."""

    schema: Schema | None  # Just the number and the names of the columns. None if X was not 2-D.
    library: str | None  # One of FRAMES.

    @classmethod
    def learn(cls, X: Any) -> Self:
        if len(X.shape) != 2:
            return cls(None, None)
        names = open_table(X).names
        return cls(Schema(X.shape[1], names and plain_names(names)), _library(X))

    def match(self, X: Any, owner: str) -> Any:
        """`X` with the columns of `fit`, in their order."""
        X = with_rows(X)
        if self.schema is None:
            return X
        given = open_table(X)
        if (aligned := self.schema.align(given, owner)) is given:
            return X
        return X[list(aligned.names or ())] if _library(X) == "pandas" else aligned.data.to_native()

    def table_of(self, record: Any) -> Any:
        """One record as a table of the kind that the members were fitted on."""
        if self.schema is None:
            return with_rows([record] if isinstance(record, str | dict) else np.asarray([record]))
        cells = self.schema.cells(record)
        if self.library is None or self.schema.names is None:
            return with_rows([cells])
        gap = np.nan if self.library == "pandas" else None  # As pandas reads a gap from a file.
        columns = {name: [gap if cell is None else cell] for name, cell in zip(self.schema.names, cells, strict=True)}
        return getattr(import_module(self.library), FRAMES[self.library][1])(columns)
