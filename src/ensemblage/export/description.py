"""A model as weighted node tables, each with a link, which is all that an exporter knows of it."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.frozen import FrozenEstimator

from ensemblage.base.classes import Classes
from ensemblage.columns import Schema
from ensemblage.export.arrays import one_value_each
from ensemblage.export.trees import Trees, trees_of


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
    trees = trees_of(model, name)
    return Description(name, trees.schema, trees.classes, [Part(trees, 1.0, np.arange(trees.schema.n_columns))])
