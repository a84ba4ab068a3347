"""Ways to combine predictions from any source, as pure functions.

Members are on the first axis: `(n_members, n_rows)`, or `(n_members, n_rows, n_classes)` for probabilities.
"""

from ensemblage.combine.weights import greedy_weights, optimal_weights

__all__ = ["greedy_weights", "optimal_weights"]
