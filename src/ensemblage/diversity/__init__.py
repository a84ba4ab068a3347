"""How much the members of an ensemble differ, and what that gains.

Members are on the first axis: `(n_members, n_rows)`, or `(n_members, n_rows, n_classes)` for probabilities.
"""

from ensemblage.diversity.ambiguity import ErrorAmbiguity, error_ambiguity
from ensemblage.diversity.members import member_predictions
from ensemblage.diversity.pairs import all_pairwise, pairwise
from ensemblage.diversity.residuals import residual_correlation
from ensemblage.diversity.variance import BiasVariance, bias_variance, bias_variance_from_predictions
from ensemblage.diversity.whole import entropy, interrater_kappa, kohavi_wolpert_variance, mean_pairwise

__all__ = [
    "BiasVariance",
    "ErrorAmbiguity",
    "all_pairwise",
    "bias_variance",
    "bias_variance_from_predictions",
    "entropy",
    "error_ambiguity",
    "interrater_kappa",
    "kohavi_wolpert_variance",
    "mean_pairwise",
    "member_predictions",
    "pairwise",
    "residual_correlation",
]
