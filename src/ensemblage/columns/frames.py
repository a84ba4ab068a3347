"""Data frames as tables: through narwhals, except pandas and Arrow strings, whose direct route is quicker."""

import sys
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ensemblage.columns.column import Column, array_column, is_exact, object_column
from ensemblage.columns.matrix import Matrix, as_csr, as_floats, float_type
from ensemblage.columns.names import Names
from ensemblage.columns.table import SparseTable, Table

# Up to these many rows, listing the strings is quicker than having the library find the distinct ones.
_FEW_ARROW_ROWS = 32
_FEW_ROWS = 2000

_NUMPY_NUMBERS = {type(np.dtype(code)) for code in "?" + np.typecodes["AllInteger"] + np.typecodes["Float"]}
# Those whose mixtures have a common NumPy type; UInt64 beside Int64 would need 128 bits.
_NARWHALS_NUMBERS = {nw.Float32, nw.Float64, nw.Int8, nw.Int16, nw.Int32, nw.Int64}
_NARWHALS_NUMBERS |= {nw.UInt8, nw.UInt16, nw.UInt32}


class FrameTable(Table):
    names: Names

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        super().__init__(frame, tuple(frame.columns))

    def select(self, positions: list[int]) -> Table:
        return FrameTable(self.data[:, positions])

    def non_numeric(self) -> Sequence[int]:
        return _positions_outside(_NARWHALS_NUMBERS, self.data.schema.dtypes())

    def numbers(self) -> Matrix:
        return as_floats(self.data.to_numpy())

    def column(self, position: int) -> Column:
        return _series_column(self.data.get_column(self.names[position]))


class PandasTable(Table):
    names: Names

    def __init__(self, frame: Any, dtypes: list[Any]) -> None:
        super().__init__(frame, tuple(frame.columns.tolist()))
        self.dtypes = dtypes

    def select(self, positions: list[int]) -> Table:
        return pandas_table(self.data.take(positions, axis=1))

    def non_numeric(self) -> Sequence[int]:
        return _positions_outside(_NUMPY_NUMBERS, self.dtypes)

    def numbers(self) -> Matrix:
        return as_floats(self.data.to_numpy(np.result_type(*map(float_type, set(self.dtypes)))))

    def column(self, position: int) -> Column:
        name = self.names[position]
        series = self.data[name] if type(name) is str else self.data.iloc[:, position]
        if isinstance(self.dtypes[position], np.dtype):
            return array_column(series.values)
        return _extension_column(series.array)


def pandas_table(frame: Any) -> Table:
    dtypes = frame.dtypes.tolist()
    if dtypes and all(map(_is_sparse_number, dtypes)):
        return SparseTable(as_csr(frame.sparse.to_coo()), tuple(frame.columns.tolist()))
    return PandasTable(frame, dtypes)


def _positions_outside(types: set[Any], dtypes: list[Any]) -> list[int]:
    if types.issuperset(map(type, dtypes)):  # spares a wide numeric frame the Python loop
        return []
    return [position for position, dtype in enumerate(dtypes) if type(dtype) not in types]


def _is_sparse_number(dtype: Any) -> bool:
    fill = getattr(dtype, "fill_value", None)
    return np.isscalar(fill) and fill == 0 and dtype.kind in "fiub"


def _extension_column(array: Any) -> Column:
    pd = sys.modules["pandas"]
    dtype = array.dtype
    if isinstance(dtype, pd.StringDtype):
        if dtype.storage == "python":
            return object_column(np.asarray(array).tolist())
        return _arrow_text_column(array.__arrow_array__())
    if isinstance(dtype, pd.CategoricalDtype):
        categories, codes = dtype.categories, array.codes
        if len(categories) > _FEW_ROWS > len(codes):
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
        return _text_column(series)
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


def _text_column(series: nw.Series[Any]) -> Column:
    if series.implementation.is_pyarrow():
        return _arrow_text_column(series.to_native())
    if len(series) <= _FEW_ROWS:
        return object_column(series.to_list())
    text = series.cast(nw.String)
    values = text.unique().to_list()
    return Column(values, text.replace_strict(values, range(len(values)), return_dtype=nw.Int64).to_numpy())


def _arrow_text_column(chunks: Any) -> Column:
    """A chunked Arrow array of strings, or a dictionary-encoded one of anything."""
    if len(chunks) <= _FEW_ARROW_ROWS:
        return Column(chunks.to_pylist(), categorical=True)
    if not hasattr(chunks.type, "index_type"):
        # A null with a code of its own saves filling the gaps, but pyarrow takes a null view for "".
        is_view = str(chunks.type) == "string_view"
        chunks = chunks.dictionary_encode("mask" if is_view else "encode")
    array = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    codes = array.indices.cast("int64").fill_null(-1) if array.null_count else array.indices
    return Column([*array.dictionary.to_pylist(), None], codes.to_numpy(), categorical=True)
