"""What a stack's second learner is given, and which one it is by default."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.multioutput import MultiOutputClassifier

from ensemblage.meta.least_squares import MultiResponseLinearRegression, NonNegativeRegression
from ensemblage.meta.standardised import Standardised

LEAST_CHANCE = 1e-4  # Before a logarithm. A forest's 0 means "rare", and must not outshout every other member.


def member_inputs(answers: np.ndarray, *, log: bool = False) -> np.ndarray:
    """From one member's probabilities. Of two classes only the second is kept, with `log` as its log odds."""
    if log:
        answers = np.log(np.maximum(answers, LEAST_CHANCE, dtype=np.float64))
        return answers[:, 1:] - answers[:, :1] if answers.shape[1] == 2 else answers
    return answers[:, 1:] if answers.shape[1] == 2 else answers


def second_inputs(answers: np.ndarray | Sequence[np.ndarray], *, log: bool = False) -> np.ndarray:
    """By row, from answers of shape `(n_members, n_rows)` or `(n_members, n_rows, n_classes)`."""
    return np.hstack([member_inputs(own.reshape(len(own), -1), log=log) for own in answers], dtype=np.float64)


def default_second_learner(*, classify: bool, plain: bool = True, several: bool = False, with_X: bool = False) -> Any:
    """`plain` inputs are the members' probabilities or numbers. Any others need coefficients of either sign."""
    if plain and not several and not with_X:
        return MultiResponseLinearRegression(calibrate=True) if classify else NonNegativeRegression()
    learner = LogisticRegression(max_iter=1000) if classify else RidgeCV()
    learner = MultiOutputClassifier(learner) if several else learner
    return Standardised(learner) if with_X else learner
