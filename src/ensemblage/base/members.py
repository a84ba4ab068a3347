"""The two forms that a `Wrapper`'s fitted members take: our own trees in one table, or estimators of any kind."""

from abc import ABC, abstractmethod
from dataclasses import fields
from typing import Any

from ensemblage.base.foreign import Layout
from ensemblage.columns import Matrix, Schema


class Fitted(ABC):
    @property
    @abstractmethod
    def columns(self) -> Schema | None: ...

    @abstractmethod
    def estimators(self) -> list[Any]: ...

    @abstractmethod
    def read(self, X: Any, owner: str) -> Any:
        """`X` as the members take it. `owner` names the estimator in messages."""

    @abstractmethod
    def read_one(self, record: Any) -> Any: ...


class OwnTrees(Fitted):
    """For a dataclass with a `schema`, and `_views` of its trees."""

    schema: Schema

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))  # Without what is cached.

    @property
    def columns(self) -> Schema:
        return self.schema

    def estimators(self: Any) -> list[Any]:
        return self._views

    def read(self, X: Any, owner: str) -> Matrix:
        return self.schema.convert(X, owner)

    def read_one(self, record: Any) -> Matrix:
        return self.schema.convert_record(record)


class AnyEstimators(Fitted):
    layout: Layout
    fitted: list[Any]

    @property
    def columns(self) -> Schema | None:
        return self.layout.schema

    def estimators(self) -> list[Any]:
        return self.fitted

    def read(self, X: Any, owner: str) -> Any:
        return self.layout.match(X, owner)

    def read_one(self, record: Any) -> Any:
        return self.layout.table_of(record)
