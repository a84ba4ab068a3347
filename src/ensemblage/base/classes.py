"""A classifier's labels, and the places that they have inside the model.

Users see classes sorted by name. Inside, the heaviest class comes first, and of equal ones the one seen first. So
renaming classes changes neither the trees nor who wins a tie.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ensemblage.columns import factorize
from ensemblage.engine.shares import share_out

MAX_CLASSES = 50_000
_MANY_CLASSES, _FEW_ROWS_EACH = 2_000, 10
_FLOAT = np.dtype(np.float64)


def _check_labels(labels: np.ndarray, n_rows: int) -> None:
    advice = "If the target is a quantity, use a regressor."
    if labels.dtype.kind == "f" and (fractions := labels[labels != np.floor(labels)]).size:
        raise ValueError(f"Unknown label type: continuous. y holds {fractions[0]}, which is not a class. {advice}")
    if labels.dtype == object and len({isinstance(label, str) for label in labels}) > 1:
        other = next(label for label in labels if not isinstance(label, str))
        raise ValueError(f"Unknown label type: y mixes text with other values, such as {other!r}.")
    if len(labels) > max(_MANY_CLASSES, min(n_rows // _FEW_ROWS_EACH, MAX_CLASSES)):
        found = f"y has {len(labels):,} distinct labels in {n_rows:,} rows, too many to be classes"
        raise ValueError(f"{found}; this looks like a regression problem. {advice}")


@dataclass(frozen=True, eq=False)
class Classes:
    """For each output: its sorted labels, and each one's place among the classes of all outputs."""

    labels: list[np.ndarray]
    places: list[np.ndarray]

    @classmethod
    def learn(cls, y: np.ndarray, weights: np.ndarray | None) -> tuple["Classes", np.ndarray]:
        """The classes of `y`, which is by row and output, and `y` as places."""
        classes, encoded = cls([], []), np.empty(y.shape, np.int32)
        for output, column in enumerate(y.T):
            codes, labels = factorize(column)
            _check_labels(labels, len(column))
            totals = np.bincount(codes, weights)
            # Rounding keeps a change in the weights' scale from breaking a tie.
            heaviest_first = np.argsort(-np.float32(totals / totals.max()), kind="stable")
            places = classes.count + np.argsort(heaviest_first)
            by_name = np.argsort(labels)
            classes.labels.append(labels[by_name])
            classes.places.append(places[by_name])
            encoded[:, output] = places[codes]
        return classes, encoded

    @property
    def count(self) -> int:
        return sum(map(len, self.labels))

    @cached_property
    def width(self) -> int:
        """Values per leaf. For two classes, a leaf holds only the share of the second."""
        return 1 if len(self.labels) == 1 and self.count <= 2 else self.count

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Classes):
            return False
        ours, theirs = self.labels + self.places, other.labels + other.places
        return len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs))

    def encode(self, y: np.ndarray, name: str = "y") -> np.ndarray:
        """`y` as places, for more trees of a model that knows these classes."""
        encoded = np.empty(y.shape, np.int32)
        for output, column in enumerate(y.T):
            codes, labels = factorize(column)
            known = dict(zip(self.labels[output].tolist(), self.places[output], strict=True))
            if unknown := [label for label in labels.tolist() if label not in known]:
                raise ValueError(f"{name} has the class {unknown[0]!r}, which the trees were not first fitted on.")
            encoded[:, output] = np.array([known[label] for label in labels.tolist()])[codes]
        return encoded

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.labels, self.places)  # Without what is cached.

    @cached_property
    def _by_place(self) -> list[np.ndarray]:
        """For each output, its labels in the order of their places."""
        return [labels[places.argsort()] for labels, places in zip(self.labels, self.places, strict=True)]

    @cached_property
    def _own_places(self) -> list[np.ndarray]:
        """Of one type, however they were loaded, since each type would be another build of the kernel."""
        return [np.array(places, np.int64) for places in self.places]

    def decode(self, places: np.ndarray) -> np.ndarray:
        """The labels at these places, for a single output."""
        return self._by_place[0].take(places, mode="clip")

    def shares(self, sums: np.ndarray, n_trees: Any, *, lifts: bool = False) -> list[np.ndarray]:
        """From leaf values summed over `n_trees`, by row: for each output, the shares of its sorted classes."""
        sums, totals = np.ascontiguousarray(sums, _FLOAT), np.array(n_trees, _FLOAT).ravel()
        n_rows, width = sums.shape
        if width != self.width or len(totals) not in (1, n_rows):
            raise ValueError(f"Sums of shape {sums.shape} over {len(totals)} totals do not fit {self.count} classes.")
        by_output = []
        for places in self._own_places:
            by_output.append(shares := np.empty((n_rows, len(places))))
            share_out(sums, totals, places, lifts, shares)
        return by_output

    def probabilities(self, sums: np.ndarray, n_trees: Any) -> list[np.ndarray]:
        """`shares`, with a tie's winner raised by the last bit where needed, so that it is always the argmax."""
        return self.shares(sums, n_trees, lifts=True)

    def winners(self, sums: np.ndarray, n_trees: Any) -> list[np.ndarray]:
        """For each output, each row's most likely class, as an index into the sorted labels."""
        if self.width == 1:
            return [self.places[0].take((sums > n_trees / 2)[:, 0], mode="clip")]  # A swap is its own inverse.
        winners = []
        for places in self.places:
            by_place = places.argsort()
            first = places[by_place[0]]
            winners.append(by_place[sums[:, first : first + len(places)].argmax(axis=1)])
        return winners

    def predictions(self, sums: np.ndarray, n_trees: int) -> np.ndarray:
        if len(self.labels) == 1:
            return self.decode((sums > n_trees / 2)[:, 0] if sums.shape[1] == 1 else sums.argmax(axis=1))
        return np.column_stack(list(map(np.take, self.labels, self.winners(sums, n_trees))))

    def prediction(self, sums: np.ndarray, n_trees: int) -> Any:
        """`predictions` for the sums of one row."""
        if len(sums) == 1:
            return self._by_place[0][-1 if sums.item() > n_trees / 2 else 0]
        return self._by_place[0][sums.argmax()] if len(self.labels) == 1 else self.predictions(sums[None], n_trees)[0]
