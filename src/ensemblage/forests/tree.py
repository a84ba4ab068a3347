"""Single decision trees."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import Bunch
from sklearn.utils.metadata_routing import UNUSED

from ensemblage.base import parameters as may_be
from ensemblage.base.classes import Classes
from ensemblage.base.constraints import columns_meant
from ensemblage.base.jobs import count_threads
from ensemblage.base.seeds import draw_seeds
from ensemblage.base.training import read_training
from ensemblage.base.tree_model import TreeClassifier, TreeRegressor
from ensemblage.base.tree_view import TreeView
from ensemblage.columns import Schema
from ensemblage.engine.deep.forest import grow_forest
from ensemblage.engine.deep.prune import pruning_path
from ensemblage.engine.sampling import Sampler
from ensemblage.engine.table import NodeTable, join
from ensemblage.forests.growth import CLASS_WEIGHT, DeepTrees

# scikit-learn's trees take `check_input` to skip slow checks. Ours are quick, so they always run.
_NOT_METADATA = {"check_input": UNUSED}


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTree(DeepTrees):
    splitter: str = "best"

    __metadata_request__fit = __metadata_request__predict = _NOT_METADATA

    def _allowed_parameters(self) -> dict[str, may_be.Allowed]:
        return {**super()._allowed_parameters(), "splitter": may_be.one_of("best", "random")}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree. Rows of weight zero are left out altogether."""
        may_be.check_parameters(self, self._allowed_parameters())
        class_weight = getattr(self, "class_weight", None)
        training = read_training(X, y, sample_weight, classify=is_classifier(self), class_weight=class_weight)
        weigh, random = Sampler(len(training.y), 0, training.weights, None).weigh, self.splitter == "random"
        # An integer is the seed itself, so a forest's tree can be grown again from its `random_state`.
        seed = self.random_state
        seeds = np.array([seed], np.int64) if isinstance(seed, Integral) else draw_seeds(seed, 1)
        grown = grow_forest(self._problem(training, random=random, exact=True), seeds, weigh, count_threads(None))
        self._adopt(training.schema, training.classes, join(grown, 1))
        return self

    def _adopt(self, schema: Schema, classes: Classes | None, table: NodeTable, n_sums: int = 1) -> None:
        super()._adopt(schema, classes, table, n_sums)
        self.max_features_ = columns_meant(self.max_features, schema.n_columns)

    @cached_property
    def tree_(self) -> TreeView:
        return TreeView(self._fitted().table, self.schema_, self._classes)

    def predict(self, X: Any, check_input: bool = True) -> np.ndarray:
        return super().predict(X)

    def apply(self, X: Any, check_input: bool = True) -> np.ndarray:
        """The leaf that each row reaches."""
        return self._leaves(X)[:, 0]

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A sparse matrix by row and node, with 1 where the row passes."""
        return self._paths(X)

    def get_depth(self) -> int:
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        return self.tree_.n_leaves

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which the tree loses a branch, and the `impurities` of the leaves that remain."""
        tree = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight).tree_
        weights = tree.weighted_n_node_samples
        alphas, impurities = pruning_path(tree.children_left, tree.impurity * weights / weights[0])
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "tree_"}


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTreeClassifier(DecisionTree, TreeClassifier):
    """A decision tree for classes, with scikit-learn's interface. See `DeepTrees` for the shared parameters.

    splitter : "best" tries every threshold; "random" draws one per column.
    class_weight : "balanced", a dict of weights by label, or a list of dicts for several outputs.
    """

    criterion: str = "gini"
    class_weight: Any = None

    __metadata_request__predict_proba = _NOT_METADATA

    def _allowed_parameters(self) -> dict[str, may_be.Allowed]:
        return {**super()._allowed_parameters(), "class_weight": may_be.one_of("balanced") | CLASS_WEIGHT}

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        return super().predict_proba(X)


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTreeRegressor(DecisionTree, TreeRegressor):
    """A decision tree for numbers, with scikit-learn's interface. See `DeepTrees` for the shared parameters.

    splitter : "best" tries every threshold; "random" draws one per column.
    """

    criterion: str = "squared_error"
