"""The kinds of model that members are made of.

A learner is a dataclass of settings. Some may be None: `fit` then tunes those on the rows of `check`, within its time,
and gives the settings that it found beside the model. With those, a fit needs neither such rows nor a clock.
A model is a dataclass too. Called with a matrix, it gives probabilities by place, or numbers in one column.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ensemblage.auto.learners.kernel import Bumps, Kernel
from ensemblage.auto.learners.layers import Layers
from ensemblage.auto.learners.linear import Linear
from ensemblage.auto.learners.network import Network
from ensemblage.auto.learners.trees import Booster, Forest, Trees
from ensemblage.columns import Matrix

Model = Callable[[Matrix], np.ndarray]

LEARNERS: dict[str, Any] = {
    "booster": Booster,
    "forest": Forest,
    "kernel": Kernel,
    "network": Network,
    "linear": Linear,
}
KINDS = (Trees, Layers, Bumps)
