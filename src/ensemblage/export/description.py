"""A model as weighted node tables, each with a link, which is all that an exporter knows of it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.frozen import FrozenEstimator

from ensemblage.base.classes import Classes
from ensemblage.columns import Schema
from ensemblage.columns.names import find_names
from ensemblage.columns.values import Level
from ensemblage.export.arrays import one_value_each
from ensemblage.export.trees import Trees, trees_of
from ensemblage.meta.panel import is_dropped
from ensemblage.meta.voting_base import Voting


class Part(NamedTuple):
    trees: Trees
    weight: float
    positions: np.ndarray  # Of its columns, among the whole model's.


class Description(NamedTuple):
    """An average answers with the weighted sum of its parts' predictions or probabilities. Any other has one part."""

    name: str
    schema: Schema
    classes: Classes | None
    parts: list[Part]
    is_average: bool = False

    def spread(self, trees: Trees) -> sparse.csr_array:
        """Takes a part's classes, or numbers, to the whole model's."""
        own, labels = (each.labels[0] if each else np.zeros(1) for each in (trees.classes, self.classes))
        return one_value_each(np.ones(len(own)), labels.searchsorted(own), len(labels))


def describe(model: Any, name: str | None = None) -> Description:
    """Raises TypeError for what is not made of our trees. `name` is what messages call the model."""
    if isinstance(model, FrozenEstimator):
        return describe(model.estimator, name)
    name = name or type(model).__name__
    if isinstance(model, Voting):
        return _average(model, name)
    trees = trees_of(model, name)
    return Description(name, trees.schema, trees.classes, [Part(trees, 1.0, np.arange(trees.schema.n_columns))])


def _average(model: Any, name: str) -> Description:
    """An average among its members becomes part of the whole. Members of weight zero are left out."""
    columns, parts = model._fitted().schema, []
    if getattr(model, "voting", "soft") != "soft":
        raise TypeError(f"{name} cannot be exported: voting={model.voting!r} is not an average. Use voting='soft'.")
    members = {key: member for key, member in dict.items(model.named_estimators_) if not is_dropped(member)}
    for (key, member), weight in zip(members.items(), model.weights_.tolist(), strict=True):
        if weight:
            inner = describe(member, f"{key!r} in {name}")
            places = _places(inner, columns)
            parts += [Part(trees, weight * share, places[positions]) for trees, share, positions in inner.parts]
    return Description(name, _unite(columns, parts), model._classes, parts, is_average=True)


def _places(member: Description, columns: Schema) -> np.ndarray:
    """Where a member finds its columns. One that was fitted elsewhere may have fewer, or another order."""
    if member.schema.names and columns.names:
        return np.array(find_names(member.schema.names, columns.names, f"The table of {member.name}"))
    if member.schema.n_columns != columns.n_columns:
        raise ValueError(f"{member.name} reads {member.schema.n_columns} columns, not {columns.n_columns}.")
    return np.arange(columns.n_columns)


def _unite(columns: Schema, parts: list[Part]) -> Schema:
    """A schema that keeps all that any part reads. Categories of numbers beside plain numbers are numbers."""
    kinds: dict[int, set[str]] = defaultdict(set)
    levels: dict[int, dict[Level, None]] = defaultdict(dict)
    for trees, _, positions in parts:
        for column, position in enumerate(positions.tolist()):
            kinds[position].add(trees.schema.kinds[column])
            levels[position].update(dict.fromkeys(trees.schema.levels.get(column, ())))
    special = []
    for position in range(columns.n_columns):
        found = sorted(kinds[position] - {"empty"}) or ["empty"]
        if found == ["number"] or (found == ["category", "number"] and not is_text(levels[position])):
            continue
        if len(found) > 1:
            raise ValueError(f"Some members read {columns.label(position)} as a {found[0]}, and some as a {found[1]}.")
        special.append((position, found[0], tuple(levels[position])))
    return Schema(columns.n_columns, columns.names, tuple(special))


def is_text(levels: Iterable[Level]) -> bool:
    """Whether floats cannot stand for them. They would round long identifiers."""
    return any(isinstance(level, str) or float(level) != level for level in levels)
