"""Linear and neural models as plain arrays, whose answer for a row has the same bits in any batch.

BLAS adds in an order that depends on the batch and the threads. So factors are first rounded to so few bits that
every sum of their products is exact.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ensemblage.columns import Matrix

BITS = 20  # Two such factors leave room for a sum of 2**13 terms.


def coarse(values: np.ndarray, axis: int) -> np.ndarray:
    """Float64 with `BITS` bits, counted from the largest value along `axis`."""
    exponents = np.frexp(np.abs(values).max(axis=axis, keepdims=True, initial=2.0**-40))[1]
    steps = np.ldexp(1.0, exponents - BITS)
    return np.rint(values / steps) * steps


def to_answers(scores: np.ndarray, scale: tuple[float, float] | None) -> np.ndarray:
    """Numbers in the target's `scale`, or else probabilities."""
    if scale:
        return scores * scale[1] + scale[0]
    chances = np.exp(scores - scores.max(axis=1, keepdims=True))
    return chances / chances.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Layers:
    weights: list[np.ndarray]
    offsets: list[np.ndarray]
    scale: tuple[float, float] | None

    @classmethod
    def of(cls, weights: list[np.ndarray], offsets: list[np.ndarray], scale: tuple[float, float] | None) -> "Layers":
        if not scale and len(offsets[-1]) == 1:  # The log odds of the second of two classes.
            weights = [*weights[:-1], np.pad(weights[-1], [(0, 0), (1, 0)])]
            offsets = [*offsets[:-1], np.pad(offsets[-1], (1, 0))]
        return cls(
            [coarse(own, 0).astype(np.float32) for own in weights], [own.astype(np.float64) for own in offsets], scale
        )

    @cached_property
    def _weights(self) -> list[np.ndarray]:
        return [own.astype(np.float64, order="C") for own in self.weights]

    def __call__(self, matrix: Matrix) -> np.ndarray:
        scores = matrix @ self._weights[0] + self.offsets[0]
        for weights, offsets in zip(self._weights[1:], self.offsets[1:], strict=True):
            scores = coarse(np.maximum(scores, 0, out=scores), 1) @ weights + offsets
        return to_answers(scores, self.scale)
