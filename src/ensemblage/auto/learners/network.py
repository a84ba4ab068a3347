"""scikit-learn's multi-layer perceptron. What is kept is a running mean of its weights, which is steadier."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Self

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

from ensemblage.auto.learners.layers import Layers
from ensemblage.auto.lesson import Effort, Lesson, best_of, loss_on

_BATCH, _FEWEST_BATCHES = 256, 16
_PASS_ROWS = 16_000  # A pass is an epoch, or on a long table a part of one.
_MOST_PASSES, _CHECKED_ROWS = 150, 4_000


@dataclass(frozen=True)
class Network:
    width: int = 128
    rate: float = 3e-3
    epochs: float | None = None

    def _passes(self, lesson: Lesson, n_parts: int, effort: Effort) -> Iterator[list[np.ndarray]]:
        """After each: the weights of the layers, and then their offsets."""
        parts = np.array_split(lesson.rng().permutation(len(lesson)), n_parts)
        model = (MLPClassifier if lesson.n_classes else MLPRegressor)(
            hidden_layer_sizes=(self.width, self.width),
            batch_size=min(max(len(lesson) // _FEWEST_BATCHES, _FEWEST_BATCHES), _BATCH, len(lesson)),
            learning_rate_init=self.rate,
            random_state=np.random.RandomState(lesson.seed),  # A number would give every pass the same order.
        )
        y = lesson.y if lesson.n_classes else lesson.targets[:, 0].astype(np.float32)
        classes, means = {"classes": np.arange(lesson.n_classes)} if lesson.n_classes else {}, None
        for done in count():
            effort.go_on()
            rows = parts[done % n_parts]
            weights = None if lesson.weights is None else lesson.weights[rows].astype(np.float32)
            model.partial_fit(lesson.matrix[rows], y[rows], sample_weight=weights, **classes)
            now, step = [*model.coefs_, *model.intercepts_], min(6 / (done + 5), 1)
            means = [mean + step * (own - mean) for mean, own in zip(means or now, now, strict=True)]
            yield means

    def fit(self, lesson: Lesson, check: Lesson | None, effort: Effort) -> tuple[Self, Layers]:
        n_parts, scale = math.ceil(len(lesson) / _PASS_ROWS), None if lesson.n_classes else lesson.scale
        passes = self._passes(lesson, n_parts, effort)

        def as_layers(arrays: list[np.ndarray]) -> Layers:
            return Layers.of(arrays[:3], arrays[3:], scale)

        def until_stalled(rows: Lesson) -> Iterator[tuple[float, tuple[Self, Layers]]]:
            losses = []
            for done, layers in enumerate(map(as_layers, islice(passes, _MOST_PASSES)), 1):
                losses.append(loss_on(rows, layers(rows.matrix)))
                yield losses[-1], (replace(self, epochs=done / n_parts), layers)
                if done > 1.25 * np.argmin(losses) + 6:
                    return

        if self.epochs or check is None:
            return self, as_layers(next(islice(passes, max(round((self.epochs or 1) * n_parts) - 1, 0), None)))
        return best_of(until_stalled(check.sample(_CHECKED_ROWS)), effort)
