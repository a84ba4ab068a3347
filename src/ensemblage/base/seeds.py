"""From `random_state` to a seed for each member."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def draw_seeds(random_state: Any, count: int) -> np.ndarray:
    """The first seeds do not depend on how many follow."""
    return check_random_state(random_state).randint(2**31 - 1, size=count, dtype=np.int64)
