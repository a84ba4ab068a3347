"""A checksum by which a model can recognise the table that it was fitted on."""

import zlib

import numpy as np
from scipy import sparse

from ensemblage.columns.matrix import Matrix

_CELLS = 2**13


def digest(matrix: Matrix) -> int:
    """The same in any container. Of a large table it reads the shape and an even spread of rows."""
    n_rows, n_columns = matrix.shape
    spread = sparse.coo_array(matrix[:: 1 + n_rows * min(n_columns, _CELLS // 16) // _CELLS], dtype=np.float64)
    spread.eliminate_zeros()
    cells = np.concatenate([matrix.shape, *spread.coords, np.nan_to_num(spread.data)], dtype=np.float64)
    return zlib.crc32(cells.data)
