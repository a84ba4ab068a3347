"""Slow and obvious versions of what the engine does."""

import numpy as np


def weighted_median(y, weights):
    costs = np.array([weights @ abs(y - value) for value in y])
    best = y[costs <= costs.min() + 1e-9]
    return (best.min() + best.max()) / 2


def impurity(criterion, y, weights):
    """`y` is by row and output."""
    weights, by_output = weights / weights.sum(), []
    for column in y.T:
        shares = np.array([weights[column == label].sum() for label in np.unique(column)])
        mean, positive = weights @ column, column > 0
        by_output.append(
            {
                "gini": lambda s=shares: 1 - s @ s,
                "entropy": lambda s=shares: -s @ np.log2(s),
                "squared_error": lambda c=column, m=mean: weights @ (c - m) ** 2,
                "absolute_error": lambda c=column: weights @ abs(c - weighted_median(c, weights)),
                "poisson": lambda c=column, m=mean, p=positive: (weights * c)[p] @ np.log(c[p] / m),
            }[criterion]()
        )
    return np.mean(by_output)


def gain(criterion, y, weights, left):
    sides = sum(weights[side].sum() * impurity(criterion, y[side], weights[side]) for side in (left, ~left))
    return impurity(criterion, y, weights) - sides / weights.sum()


def best_gain(criterion, X, y, weights, min_leaf):
    """Over every threshold and both directions for missing values; None if there is no split."""
    gains = []
    for column in X.T:
        missing = np.isnan(column)
        for threshold in np.unique(column[~missing]):
            for left in (column <= threshold, (column <= threshold) | missing)[: 1 + missing.any()]:
                has_counts = criterion != "poisson" or (y[left].any(0) & y[~left].any(0))[y.any(0)].all()
                if min(left.sum(), (~left).sum()) >= min_leaf and has_counts:
                    gains.append(gain(criterion, y, weights, left))
    return max(gains, default=None)


def goes_left(tree, node, value, levels=None):
    if value is None or value != value or (levels is not None and value not in levels):
        return bool(tree.missing_go_to_left[node])
    return value in tree.left_categories(node) if tree.is_categorical[node] else value <= tree.threshold[node]


def path(tree, row, levels):
    nodes = [0]
    while tree.children_left[node := nodes[-1]] >= 0:
        column = tree.feature[node]
        left = goes_left(tree, node, row[column], levels.get(column))
        nodes.append((tree.children_left if left else tree.children_right)[node])
    return nodes
