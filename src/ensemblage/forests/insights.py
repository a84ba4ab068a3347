"""What any forest can tell beyond its predictions. It keeps no rows, so each method asks for those that it needs."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch

from ensemblage.base import parameters as may_be
from ensemblage.base.training import Training
from ensemblage.base.tree_model import TreeModel
from ensemblage.engine.permutation import Trial, error_rises
from ensemblage.engine.predict import Predictor
from ensemblage.engine.proximity import nearest_rows
from ensemblage.forests.bags import Bags, recall_training, seen_by_tree


def check_argument(name: str, value: Any, rule: may_be.Allowed) -> None:
    if not rule.test(value):
        raise ValueError(f"{name} must be {rule.description}. Got {value!r} instead.")


class Insights(TreeModel):
    _bags: list[Bags]

    def oob_permutation_importance(self, X: Any, y: Any, *, max_samples: int | None = None) -> Bunch:
        """How much a tree's error on the rows that it never saw rises when a column is shuffled (Breiman 2001).

        The error is the squared error, or for classes half the Brier score, which is the share of wrong answers if
        leaves are pure. Unlike `feature_importances_`, it gives a useless column about zero.

        X, y : the rows of the fit. Its weights and groups are remembered.
        max_samples : use a random sample of at most this many rows, to save time.

        Returns `importances_mean` and `importances_std` by column, both taken over the trees.
        """
        check_argument("max_samples", max_samples, may_be.integer(1) | may_be.NONE)
        predictor, training = self._fitted(), recall_training(self, X, y)
        threads, seeds = self._threads(training.matrix), np.concatenate([bags.seeds for bags in self._bags])
        seen, n_unseen = seen_by_tree(self._bags, threads)
        if not (covered := np.flatnonzero(n_unseen)).size:
            raise ValueError("Every tree saw every row, so there is no out-of-bag estimate. Grow more trees.")
        rows = np.random.default_rng(int(seeds[0])).permutation(covered)[:max_samples]
        weights, targets = _weights_of(training)[rows], training.y.take(rows, axis=0).astype(np.float64)
        # Heavy rows are left out by few trees. Dividing by their number gives each row its due in all.
        weights *= len(seeds) / weights.sum() / n_unseen[rows]
        trial = Trial(targets.shape[1], bool(training.classes), targets, weights, rows, seen, seeds)
        mean, spread = np.zeros((2, self.n_features_in_))
        for count, rises in enumerate(error_rises(predictor, training.matrix[rows], trial, threads), 1):
            # Welford's update, with the root taken as it goes: these are squares already, and may be huge.
            spread = np.hypot(spread, (rises - mean) * np.sqrt(1 - 1 / count))
            mean += (rises - mean) / count
        return Bunch(importances_mean=mean, importances_std=spread / np.sqrt(len(seeds)))

    def oob_error_curve(self, X: Any, y: Any) -> np.ndarray:
        """The out-of-bag error of the first tree, the first two, and so on; NaN until some row has been left out.

        The error is the share of wrong answers, or the mean squared error, over the rows that have an estimate by then.

        X, y : the rows of the fit. Its weights and groups are remembered.
        """
        predictor, training = self._fitted(), recall_training(self, X, y)
        table, weights, threads = predictor.table, _weights_of(training), self._threads(training.matrix)
        n_rows, curve = len(weights), np.full(table.n_trees, np.nan)
        sums, (n_unseen, errors, counted) = np.zeros((n_rows, table.width)), np.zeros((3, n_rows))
        for index, seen in enumerate(seen_by_tree(self._bags, threads)[0]):
            tree = Predictor(table.trees(index, index + 1), predictor.level_counts)
            sums = tree.sums(training.matrix, threads, skip=seen, start=sums)
            rows = np.flatnonzero(np.unpackbits(~seen, count=n_rows, bitorder="little").view(bool))
            n_unseen[rows] += 1
            counted[rows] = own = weights[rows]
            errors[rows] = own * _errors(training, rows, sums.take(rows, axis=0), n_unseen[rows, None])
            if total := counted.sum():
                curve[index] = errors.sum() / total
        return curve

    def proximities(self, X: Any, n_neighbors: int = 5, *, among: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest rows, where two rows are as near as the share of trees that put them in one leaf.

        among : the table to search, such as the rows of the fit. By default, the other rows of X.

        Returns the proximities, and the positions of those rows, both by row of X and nearest first. Of equally near
        rows the earlier comes first, also at a proximity of 0.
        """
        predictor, owner = self._fitted(), type(self).__name__
        matrix = self.schema_.convert(X, owner)
        searched = None if among is None else self.schema_.convert(among, owner)
        n_candidates = matrix.shape[0] - 1 if searched is None else searched.shape[0]
        check_argument("n_neighbors", n_neighbors, may_be.integer(1))
        if n_neighbors > n_candidates:
            raise ValueError(f"n_neighbors={n_neighbors} is more than the {n_candidates} rows to choose from.")
        threads = self._threads(matrix if searched is None else searched)
        return nearest_rows(predictor, matrix, searched, int(n_neighbors), threads)


def _weights_of(training: Training) -> np.ndarray:
    return np.ones(len(training.y)) if training.weights is None else training.weights / training.weights.max()


def _errors(training: Training, rows: np.ndarray, sums: np.ndarray, n_trees: np.ndarray) -> np.ndarray:
    """Of some rows, from their leaves' values summed over `n_trees`. A row is wrong if any of its classes is."""
    truth = training.y.take(rows, axis=0)
    if not (classes := training.classes):
        return np.square(sums / n_trees - truth).mean(axis=1)
    by_output = zip(classes.places, classes.winners(sums, n_trees), truth.T, strict=True)
    return np.any([places[winners] != own for places, winners, own in by_output], axis=0)
