"""The four ways to make members differ, as items for `Bagging*(perturbations=[...])`."""

from ensemblage.perturb.bag import Bag, Perturbation
from ensemblage.perturb.features import Features
from ensemblage.perturb.outputs import FlipLabels, SmearTargets
from ensemblage.perturb.parameters import Parameters
from ensemblage.perturb.rows import Rows

__all__ = ["Bag", "Features", "FlipLabels", "Parameters", "Perturbation", "Rows", "SmearTargets"]
