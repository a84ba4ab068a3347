"""Data frames as tables. Common columns are read directly, and narwhals, which is slower, takes all the others."""

import sys
from collections.abc import Sequence
from operator import is_
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ensemblage.columns.column import Column, array_column, is_exact, object_column
from ensemblage.columns.matrix import Matrix, as_csr, as_floats, float_type
from ensemblage.columns.names import Names
from ensemblage.columns.table import SparseTable, Table
from ensemblage.columns.texts import FEW_TEXTS, text_column

_MANY_CATEGORIES = 2000  # from this many, listing fewer rows beats listing the categories

_FLOATS = np.float32, np.float64
_NUMPY_NUMBERS = {type(np.dtype(code)) for code in "?" + np.typecodes["AllInteger"] + np.typecodes["Float"]}
# Those whose mixtures have a common NumPy type; UInt64 beside Int64 would need 128 bits.
_NARWHALS_NUMBERS = {nw.Float32, nw.Float64, nw.Int8, nw.Int16, nw.Int32, nw.Int64}
_NARWHALS_NUMBERS |= {nw.UInt8, nw.UInt16, nw.UInt32}
_DIRECT_NUMBERS = {kind.__name__.lower() for kind in _NARWHALS_NUMBERS} | {"float", "double"}
_POLARS_TEXTS = {"string", "categorical", "enum"}


class FrameTable(Table):
    names: Names

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        super().__init__(frame, tuple(frame.columns))

    def select(self, positions: list[int]) -> Table:
        return type(self)(self.data[:, positions])

    def non_numeric(self) -> Sequence[int]:
        return _positions_outside(_NARWHALS_NUMBERS, self.data.schema.dtypes())

    def numbers(self) -> Matrix:
        return as_floats(self.data.to_numpy())

    def column(self, position: int) -> Column:
        return _series_column(self.data.get_column(self.names[position]))


class DirectTable(FrameTable):
    """For a library whose columns and their types are listed far more quickly than through narwhals."""

    series: list[Any]
    types: list[str]  # In lower case, which makes Polars' names for numbers those of Arrow, or nearly.

    def non_numeric(self) -> Sequence[int]:
        return [position for position, name in enumerate(self.types) if name not in _DIRECT_NUMBERS]

    def column(self, position: int) -> Column:
        if (texts := self.texts(position)) is not None:
            return text_column(texts)
        if (name := self.types[position]) in _DIRECT_NUMBERS:
            values = self.series[position].to_numpy()  # integers with gaps come out as floats
            if name != "int64" or values.dtype.kind == "i" or is_exact(values):
                return Column(values)
        return super().column(position)


class ArrowTable(DirectTable):
    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        super().__init__(frame)
        self.series = frame.to_native().columns
        self.types = [str(chunks.type) for chunks in self.series]

    def texts(self, position: int) -> Any:
        return self.series[position] if self.types[position] in ("string", "large_string") else None


class PolarsTable(DirectTable):
    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        super().__init__(frame)
        self.series = frame.to_native().get_columns()
        self.types = [type(dtype).__name__.lower() for dtype in frame.to_native().dtypes]

    def texts(self, position: int) -> Any:
        if self.shape[0] <= FEW_TEXTS or self.types[position] not in _POLARS_TEXTS:
            return None
        import pyarrow as pa

        return pa.chunked_array([self.series[position].to_arrow()])

    def column(self, position: int) -> Column:
        if self.shape[0] <= FEW_TEXTS and self.types[position] in _POLARS_TEXTS:
            return Column(self.series[position].to_list(), categorical=True)
        return super().column(position)


def frame_table(frame: nw.DataFrame[Any]) -> Table:
    kinds = {nw.Implementation.PYARROW: ArrowTable, nw.Implementation.POLARS: PolarsTable}
    return kinds.get(frame.implementation, FrameTable)(frame)


class PandasTable(Table):
    names: Names

    def __init__(self, frame: Any, dtypes: list[Any]) -> None:
        super().__init__(frame, tuple(frame.columns.tolist()))
        self.dtypes = dtypes
        # A wide frame usually has one dtype, which is quicker to confirm than to hash for every column.
        self._distinct = dtypes[:1] if all(map(is_, dtypes, dtypes[1:])) else dtypes

    def select(self, positions: list[int]) -> Table:
        return pandas_table(self.data.take(positions, axis=1))

    def non_numeric(self) -> Sequence[int]:
        return _positions_outside(_NUMPY_NUMBERS, self._distinct) and _positions_outside(_NUMPY_NUMBERS, self.dtypes)

    def numbers(self) -> Matrix:
        return as_floats(self.data.to_numpy(max(map(float_type, set(self._distinct)), key=_FLOATS.index)))

    def column(self, position: int) -> Column:
        dtype = self.dtypes[position]
        if self.shape[0] == 1:  # a cell is fetched in a third of the time that a Series takes to make
            if type(dtype) in _NUMPY_NUMBERS:
                return Column(np.array([self.data.iat[0, position]], dtype))
            if _is_arrow_text(dtype):
                return Column([self.data.iat[0, position]], categorical=True)
        if (texts := self.texts(position)) is not None:
            return text_column(texts)
        if isinstance(dtype, np.dtype):
            return array_column(self._series(position).values)
        return _extension_column(self._series(position).array)

    def texts(self, position: int) -> Any:
        if self.shape[0] > 1 and _is_arrow_text(self.dtypes[position]):
            return self._series(position).array.__arrow_array__()
        return None

    def _series(self, position: int) -> Any:
        name = self.names[position]
        return self.data[name] if type(name) is str else self.data.iloc[:, position]


def pandas_table(frame: Any) -> Table:
    dtypes = frame.dtypes.values.tolist()
    if dtypes and all(map(_is_sparse_number, dtypes)):
        return SparseTable(as_csr(frame.sparse.to_coo()), tuple(frame.columns.tolist()))
    return PandasTable(frame, dtypes)


def _positions_outside(types: set[Any], dtypes: list[Any]) -> list[int]:
    if types.issuperset(map(type, dtypes)):  # spares a wide numeric frame the Python loop
        return []
    return [position for position, dtype in enumerate(dtypes) if type(dtype) not in types]


def _is_arrow_text(dtype: Any) -> bool:
    return isinstance(dtype, sys.modules["pandas"].StringDtype) and dtype.storage != "python"


def _is_sparse_number(dtype: Any) -> bool:
    fill = getattr(dtype, "fill_value", None)
    return fill is not None and np.isscalar(fill) and fill == 0 and dtype.kind in "fiub"


def _extension_column(array: Any) -> Column:
    pd = sys.modules["pandas"]
    dtype = array.dtype
    if isinstance(dtype, pd.StringDtype):
        return object_column(np.asarray(array).tolist())
    if isinstance(dtype, pd.CategoricalDtype):
        categories, codes = dtype.categories, array.codes
        if len(categories) > _MANY_CATEGORIES > len(codes):
            return Column(array.tolist(), categorical=True)
        return Column([*categories.tolist(), None], codes, categorical=True)  # a gap's code is -1
    if isinstance(dtype, pd.ArrowDtype):
        return _series_column(nw.from_native(array.__arrow_array__(), series_only=True))
    if isinstance(dtype, pd.DatetimeTZDtype):
        return Column(array.tz_convert(None).to_numpy())
    if isinstance(dtype, pd.SparseDtype):
        return array_column(np.asarray(array))
    if dtype.kind in "fiub" and is_exact(floats := array.to_numpy(np.float64, na_value=np.nan)):
        return Column(floats)
    codes, uniques = array.factorize()
    return Column([*uniques.tolist(), None], codes)


def _series_column(series: nw.Series[Any]) -> Column:
    dtype = series.dtype
    if isinstance(dtype, nw.String | nw.Categorical | nw.Enum):
        is_arrow = series.implementation.is_pyarrow()
        return text_column(series.to_native()) if is_arrow else object_column(series.to_list())
    if isinstance(dtype, nw.Decimal):  # a direct cast can be off in the last bit
        return Column(series.cast(nw.String).cast(nw.Float64).to_numpy())
    if isinstance(dtype, nw.Int128 | nw.UInt128):
        return object_column(series.to_list())
    if isinstance(dtype, nw.Boolean):
        return Column(series.cast(nw.Float32).to_numpy())
    if dtype.is_numeric() or isinstance(dtype, nw.Date | nw.Datetime | nw.Duration):
        values = series.to_numpy()  # zoned times come out in UTC, and integers with gaps as floats
        if not (dtype.is_integer() and values.dtype.kind == "f") or is_exact(values):
            return Column(values)
    return object_column(series.to_list())
