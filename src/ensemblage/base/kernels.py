"""Members that read a precomputed kernel, which has a column for each row that they learned from."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ensemblage.base.foreign import is_pairwise


def learning_from(member: Any, rows: np.ndarray, n_given: int) -> Any:
    """`member`, made ready to be fitted on just these of the user's rows, and still be asked with all their columns."""
    if len(rows) == n_given or not is_pairwise(member):
        return member
    from sklearn.compose import ColumnTransformer  # Slow to import, and seldom needed.

    columns = ColumnTransformer([("present", "passthrough", rows)], sparse_threshold=1.0)
    return Pipeline([("columns", columns), ("member", member)])
