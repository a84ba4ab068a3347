"""Totally random trees, as a map from rows to the leaves that they reach."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.preprocessing import OneHotEncoder

from ensemblage.base import parameters as may_be
from ensemblage.base.constraints import TREE_LIMITS, UNLIMITED, rows_meant
from ensemblage.base.tree_view import sparse_rows
from ensemblage.engine.blind.samples import Samples
from ensemblage.engine.blind.state import Rules
from ensemblage.engine.native.threads import share
from ensemblage.engine.summary import child_offsets
from ensemblage.engine.table import NODES
from ensemblage.forests.blind import BlindForest

_LIMITS = {name: allowed for name, allowed in TREE_LIMITS.items() if name not in ("max_features", "ccp_alpha")}
_LEAVES_AT_ONCE = 2**16  # They stay in the cache until they are numbered.
_FEWEST_ROWS = 64


@dataclass(eq=False, repr=False, kw_only=True)
class RandomTreesEmbedding(TransformerMixin, BlindForest):
    """Turns a row into one indicator for each leaf of some random trees, so that near rows share many.

    It has scikit-learn's interface, and reads text, categories, dates and missing values as they are. See
    `BlindForest` for the shared parameters, and `DeepTrees` for those that limit a tree.

    max_leaf_nodes : no split is better than another, so a tree fills level by level until it has this many.
    min_impurity_decrease : drops splits at random, as often as it would if the target were uniform noise.
    sparse_output : whether `transform` gives a CSR matrix or an array.
    """

    max_depth: int | None = 5
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    sparse_output: bool = True

    def _allowed_parameters(self) -> dict[str, may_be.Allowed]:
        return {**super()._allowed_parameters(), **_LIMITS, "sparse_output": may_be.BOOLEAN}

    def _design(self, n_rows: int, n_columns: int) -> tuple[Rules, Samples]:
        min_leaf = rows_meant(self.min_samples_leaf, n_rows)
        rules = Rules(
            isolates=False,
            max_depth=int(min(self.max_depth or UNLIMITED, UNLIMITED)),
            max_leaves=int(min(self.max_leaf_nodes or UNLIMITED, UNLIMITED)),
            min_split=max(rows_meant(self.min_samples_split, n_rows), 2 * min_leaf),
            min_leaf=min_leaf,
            min_weight_share=float(self.min_weight_fraction_leaf),
            # On such noise a split gains about z² / (12 n_rows), where z is normal.
            split_chance=math.erfc(math.sqrt(6 * n_rows * float(self.min_impurity_decrease))),
        )
        return rules, Samples(n_rows, n_columns, n_rows, n_columns)

    def _tree_parameters(self, samples: Samples) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _LIMITS}

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        return self.fit(X, y, sample_weight).transform(X)

    def transform(self, X: Any) -> Any:
        """By row and leaf, tree after tree: 1 where the row ends."""
        predictor = self._fitted()
        matrix, table = self.schema_.convert(X, type(self).__name__), predictor.table
        n_rows, roots = matrix.shape[0], table.starts[:-1, NODES]
        index_type = np.int32 if n_rows * table.n_trees < 2**31 else np.int64
        leaf_numbers = np.cumsum(child_offsets(table) == 0, dtype=index_type) - 1
        ones, columns = np.empty((n_rows, table.n_trees)), np.empty((n_rows, table.n_trees), index_type)
        step = max(_LEAVES_AT_ONCE // table.n_trees, _FEWEST_ROWS)

        def fill(first: int) -> None:
            rows = slice(first, first + step)
            nodes = predictor.leaves(matrix[rows], 1)
            nodes += roots
            leaf_numbers.take(nodes, out=columns[rows], mode="clip")  # The default mode would fill a copy first.
            ones[rows] = 1

        share(fill, range(0, n_rows, step), self._threads(matrix))
        row_starts = np.arange(n_rows + 1, dtype=index_type) * table.n_trees
        indicators = sparse_rows((ones.ravel(), columns.ravel(), row_starts), (n_rows, len(table.leaf_rows)))
        return indicators if self.sparse_output else indicators.toarray()

    def _leaves_by_tree(self) -> list[np.ndarray]:
        table = self._fitted().table
        return [np.flatnonzero(offsets == 0) for offsets in np.split(child_offsets(table), table.starts[1:-1, NODES])]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """`randomtreesembedding_<tree>_<leaf>`, with leaves numbered as `apply` does."""
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)  # For its checks.
        by_tree = enumerate(self._leaves_by_tree())
        return np.array([f"randomtreesembedding_{tree}_{leaf}" for tree, leaves in by_tree for leaf in leaves], object)

    @property
    def one_hot_encoder_(self) -> OneHotEncoder:
        """An encoder that turns the result of `apply` into that of `transform`."""
        by_tree = self._leaves_by_tree()
        encoder = OneHotEncoder(categories=by_tree, sparse_output=self.sparse_output)
        return encoder.fit([[leaves[0] for leaves in by_tree]])
