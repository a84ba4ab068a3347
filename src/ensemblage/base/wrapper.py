"""What ensembles around any `estimator` share, whether their members are fitted in turn or side by side."""

from typing import Any, ClassVar

from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from ensemblage.base.fitted import MemberSequence, require_fitted


class Wrapper(MemberSequence, BaseEstimator):
    """`_members` is one of the forms in `members.py`."""

    estimator: Any
    _members: Any
    _tree: ClassVar[Any]  # The default member.
    _member_tags: ClassVar[tuple[str, ...]] = ("allow_nan", "sparse", "string", "positive_only")

    def _member(self) -> Any:
        return self._tree if self.estimator is None else self.estimator

    def _fitted(self) -> Any:
        require_fitted(self, "_members")
        return self._members

    def _read(self, X: Any) -> Any:
        return self._fitted().read(X, type(self).__name__)

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members, in a new list: changing it does not change the model."""
        return list(self._fitted().estimators())

    def __sklearn_tags__(self) -> Any:
        tags, member = super().__sklearn_tags__(), self._member()
        for name in self._member_tags if isinstance(member, BaseEstimator) else ():
            setattr(tags.input_tags, name, getattr(get_tags(member).input_tags, name))
        return tags
