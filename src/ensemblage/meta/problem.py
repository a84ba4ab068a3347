"""The arguments of `fit` for members of different kinds, and the fitting of one member on some of the rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from ensemblage.base.classes import Classes
from ensemblage.base.foreign import (
    fit_keyword,
    is_pairwise,
    kind_of_estimator,
    own_part,
    take_columns,
    take_rows,
    with_rows,
)
from ensemblage.base.kernels import learning_from
from ensemblage.base.outputs import check_outputs
from ensemblage.base.rows import keep_rows
from ensemblage.base.training import check_fit_shape, read_training
from ensemblage.meta.relabelled import fit_with_any_labels


def weight_keyword(member: Any) -> str | None:
    """A search, for one, takes weights among its `**params`."""
    if isinstance(member, Pipeline) or all(
        it.kind != it.VAR_KEYWORD for it in signature(member.fit).parameters.values()
    ):
        return fit_keyword(member, "sample_weight")
    return "sample_weight"


def require_weights(member: Any) -> None:
    if not weight_keyword(member):
        raise TypeError(f"Underlying estimator {type(member).__name__} does not support sample weights.")


def _groups_keyword(member: Any) -> str | None:
    """An ensemble that gives all rows to every member has no use for groups, and refuses them."""
    last = member
    while isinstance(last, Pipeline):
        last = last.steps[-1][1]
    draws_rows = getattr(last, "bootstrap", True) or getattr(last, "oob_score", False)
    return fit_keyword(member, "groups") if draws_rows else None


@dataclass(frozen=True, eq=False)
class Problem:
    """Only the rows that weigh something. Members get `X` and `y` as the user gave them."""

    X: Any
    y: np.ndarray  # Labels or numbers, by row, and by output if there are several.
    target: np.ndarray  # `y`, with each label as its position among the sorted ones.
    classes: Classes | None
    weights: np.ndarray | None
    groups: np.ndarray | None  # Numbered from 0.
    given_rows: np.ndarray  # Where these rows are in the user's table,
    n_given: int  # which has this many.

    @classmethod
    def read(
        cls, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, classify: bool, several: bool = False
    ) -> Self:
        """`several` allows more than one output."""
        X = with_rows(check_fit_shape(X))
        # What a cell may hold is for the members to say, so a blank column stands in for their table.
        training = read_training(np.zeros((X.shape[0], 1), np.float32), y, sample_weight, groups, classify=classify)
        check_outputs(y, training, several=several)
        values = target = training.y
        if classes := training.classes:
            firsts = [places.min() for places in classes.places]
            target = np.concatenate(classes.places).argsort()[training.y] - firsts
            values = np.column_stack([labels[own] for labels, own in zip(classes.labels, target.T, strict=True)])
        if target.shape[1] == 1:
            values, target = values[:, 0], target[:, 0]
        rows = training.given_rows(np.arange(len(target)))
        X = X if training.rows is None else take_rows(X, rows)
        return cls(X, values, target, classes, training.weights, training.groups, rows, training.n_given)

    @property
    def labels(self) -> np.ndarray | None:
        """The sorted classes of the first output."""
        return self.classes.labels[0] if self.classes else None

    def part(self, rows: np.ndarray, X: Any = None) -> Self:
        """Just these rows, with `X` as their table."""
        return keep_rows(self, rows, ("y", "target", "weights", "groups", "given_rows"), X=X)

    def table(self, member: Any, rows: np.ndarray | None, learned_from: np.ndarray | None) -> Any:
        """Some rows, or all for None. A precomputed kernel also keeps just the columns of the rows `learned_from`."""
        table = self.X if rows is None else take_rows(self.X, rows)
        if not is_pairwise(member) or isinstance(member, FrozenEstimator):
            return table
        return take_columns(table, self.given_rows if learned_from is None else self.given_rows[learned_from])

    def fit(self, estimator: Any, rows: np.ndarray | None = None, params: Mapping[str, Any] | None = None) -> Any:
        """A copy of `estimator`, fitted on these rows or on all. It gets the groups if it takes any.

        `params` are routed keywords for all of the user's rows. Without them, it gets the weights.
        """
        if isinstance(estimator, FrozenEstimator):
            return estimator
        part, member = slice(None) if rows is None else rows, clone(estimator, safe=False)
        if rows is None:
            member = learning_from(member, self.given_rows, self.n_given)
        # A regressor among classifiers learns the classes' positions.
        takes_labels = self.classes and self.y.ndim == 1 and kind_of_estimator(member) != "regressor"
        y = (self.y if takes_labels else self.target)[part]
        if takes_labels and self.target.any() and not np.ptp(self.target[part]):
            return DummyClassifier().fit(np.zeros((len(y), 1)), y)  # Many classifiers refuse a single class.
        keywords = dict(params or {})
        if rows is not None or len(y) < self.n_given:
            keywords = {name: own_part(value, self.given_rows[part], self.n_given) for name, value in keywords.items()}
        if params is None and self.weights is not None:
            if keyword := weight_keyword(member):
                keywords[keyword] = self.weights[part]
            elif np.ptp(self.weights):
                require_weights(member)
        if self.groups is not None and (keyword := _groups_keyword(member)):
            keywords[keyword] = self.groups[part]
        table = self.table(member, rows, rows)
        if takes_labels:
            return fit_with_any_labels(member, table, y, keywords)
        member.fit(table, y, **keywords)
        return member
