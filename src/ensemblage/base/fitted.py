"""The fitted attributes and manners that scikit-learn expects of every estimator, and of every ensemble."""

import warnings
from collections.abc import Iterator
from typing import Any

from sklearn.exceptions import NotFittedError

from ensemblage.base.classes import Classes
from ensemblage.columns import Schema


def require_fitted(model: Any, attribute: str) -> None:
    if attribute not in vars(model):
        raise NotFittedError(f"This {type(model).__name__} instance is not fitted yet. Call 'fit' first.")


def start_afresh(model: Any, columns: Schema | None, classes: Classes | None) -> None:
    """Forget any earlier fit, and set what follows from these columns and classes."""
    for name in [name for name in vars(model) if name.endswith("_") and not name.startswith("_")]:
        delattr(model, name)
    model._classes = classes
    if columns:
        model.n_features_in_ = columns.n_columns
        if (names := columns.feature_names) is not None:
            model.feature_names_in_ = names
    if classes:
        counts = [len(labels) for labels in classes.labels]
        model.classes_ = classes.labels[0] if len(counts) == 1 else list(classes.labels)
        model.n_classes_ = counts[0] if len(counts) == 1 else counts


def check_warm_start(n_wanted: int, n_fitted: int, members: str) -> None:
    if n_wanted < n_fitted:
        raise ValueError(f"n_estimators={n_wanted} is fewer than the {n_fitted} {members} of the warm start.")
    if n_wanted == n_fitted:
        warnings.warn(f"Warm-start fitting without increasing n_estimators does not fit new {members}.", stacklevel=3)


class MemberSequence:
    """An ensemble reads as the sequence of its `estimators_`."""

    def __getitem__(self: Any, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self: Any) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        """Python would otherwise ask for the length, so `estimator or default` would fail before a fit."""
        return True
