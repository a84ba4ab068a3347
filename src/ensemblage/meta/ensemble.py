"""What ensembles of side-by-side members share: their input, their fitted state, and metadata routing."""

import copy
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone, is_classifier
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from ensemblage.base.classes import Classes
from ensemblage.base.fitted import start_afresh
from ensemblage.base.foreign import count_columns, refuse_unrouted, requested_weight_keyword, with_rows
from ensemblage.base.training import Training, check_fit_shape, read_training
from ensemblage.base.wrapper import Wrapper
from ensemblage.meta.any_members import AnyMembers
from ensemblage.meta.members import Members, whole_bag
from ensemblage.meta.tree_members import TreeMembers
from ensemblage.perturb import Bag


class Ensemble(MetaEstimatorMixin, Wrapper):
    _classes: Any
    _member_tags = (*Wrapper._member_tags, "pairwise")

    __metadata_request__fit: ClassVar = {"sample_weight": True}  # They shape the bags whatever the member asks for.

    def _fresh_member(self) -> Any:
        return copy.copy(self._tree) if self.estimator is None else clone(self.estimator, safe=False)

    def _kind(self) -> type[Members]:
        return TreeMembers if type(self._member()) is type(self._tree) else AnyMembers

    def _read_training(
        self, X: Any, y: Any, sample_weight: Any, groups: Any = None, earlier: Members | None = None
    ) -> tuple[Any, Training]:
        """`X` as the members take it, and the rest as numbers."""
        start: Any
        check_fit_shape(X)
        if self._kind() is TreeMembers:
            table, start = X, earlier and self
        else:
            X = earlier.read(X, type(self).__name__) if earlier else with_rows(X)
            # What a cell may hold is for the members to say, so a blank column stands in for their table.
            table = np.zeros((X.shape[0], 1), np.float32)
            start = earlier and SimpleNamespace(n_outputs_=self.n_outputs_, _classes=earlier.classes, schema_=None)
        return X, read_training(table, y, sample_weight, groups, classify=is_classifier(self), earlier=start)

    def _whole_bag(self, X: Any, training: Training) -> Bag:
        return whole_bag(training, training.schema.n_columns if self._kind() is TreeMembers else count_columns(X))

    def _member_takes_weights(self) -> bool:
        return self._kind() is TreeMembers or bool(requested_weight_keyword(self._member()))

    def _adopt(self, members: Members, classes: Classes | None) -> None:
        """Become fitted with these, forgetting any earlier fit."""
        start_afresh(self, members.columns, classes)
        self._members, self.estimator_, self.n_outputs_ = members, members.estimator, members.n_outputs
        if isinstance(members, TreeMembers):
            self.schema_ = members.schema

    def _callees(self) -> dict[str, str]:
        """For each of our methods that takes metadata, the member's method that it calls."""
        return {"fit": "fit"}

    def get_metadata_routing(self) -> MetadataRouter:
        router, mapping = MetadataRouter(owner=self).add_self_request(self), MethodMapping()
        for caller, callee in self._callees().items():
            mapping.add(caller=caller, callee=callee)
        return router if self._kind() is TreeMembers else router.add(estimator=self.estimator, method_mapping=mapping)

    def _route(self, method: str, params: dict[str, Any]) -> Any:
        """Keyword arguments by the member's method, or None if there are none."""
        refuse_unrouted(self, method, params)
        return process_routing(self, method, **params).get("estimator") if params else None

    @property
    def feature_importances_(self) -> np.ndarray:
        """The mean of the members' importances, if they have any. A column that a member lacks counts as 0."""
        members, total = self._fitted(), np.zeros(self.n_features_in_)
        for member, (_, columns, _) in zip(members.estimators(), members.identities, strict=True):
            np.add.at(total, np.arange(len(total)) if columns is None else columns, member.feature_importances_)
        return total / len(self)

    def __len__(self) -> int:
        return len(self._fitted().identities)
