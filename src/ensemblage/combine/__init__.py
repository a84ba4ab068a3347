"""Ways to combine predictions from any source, as pure functions.

Members are on the first axis: `(n_members, n_rows)`, or `(n_members, n_rows, n_classes)` for probabilities.
"""

from ensemblage.combine.averages import average, median
from ensemblage.combine.votes import majority_vote, plurality_vote
from ensemblage.combine.weights import greedy_weights, optimal_weights

__all__ = ["average", "greedy_weights", "majority_vote", "median", "optimal_weights", "plurality_vote"]
