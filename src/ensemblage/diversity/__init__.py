"""How much the members of an ensemble differ, and what that gains.

Members are on the first axis: `(n_members, n_rows)`, or `(n_members, n_rows, n_classes)` for probabilities.
"""

from ensemblage.diversity.ambiguity import ErrorAmbiguity, error_ambiguity
from ensemblage.diversity.pairs import all_pairwise, pairwise
from ensemblage.diversity.residuals import residual_correlation

__all__ = ["ErrorAmbiguity", "all_pairwise", "error_ambiguity", "pairwise", "residual_correlation"]
