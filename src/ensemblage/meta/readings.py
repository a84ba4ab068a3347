"""The ways in which a stack reads a member, by `stack_method`."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ensemblage.base.foreign import kind_of_estimator
from ensemblage.meta import answers
from ensemblage.meta.panel import Answer
from ensemblage.meta.second_learner import member_inputs

METHODS = ("predict_proba", "decision_function", "predict", "predict_log_proba")


def choose_method(name: str, member: Any, wanted: str) -> str:
    needs = {"auto": METHODS[:3], "predict_log_proba": METHODS[:1]}.get(wanted, (wanted,))
    if (found := next((method for method in needs if hasattr(member, method)), None)) is None:
        raise ValueError(f"The member {name!r} has no {needs[-1]}, which stack_method={wanted!r} needs.")
    return found if wanted == "auto" else wanted


def _by_output(method: str, member: Any, table: Any, labels: Any, params: Any) -> np.ndarray:
    """For multilabel targets, a column for each label. Some members give a list, with the chances of 0 and 1."""
    found = getattr(member, method)(answers.as_table(table))
    if not isinstance(found, list):
        return np.asarray(found)
    return np.column_stack([own @ known for own, known in zip(found, member.classes_, strict=True)])


class Reading(NamedTuple):
    """`answer` is averaged over repeated folds, and `inputs` then makes the second learner's columns of it."""

    answer: Answer
    is_shares: bool = False  # Whether the answers are by class and add up to 1.
    log: bool = False

    @classmethod
    def of(cls, member: Any, method: str, n_outputs: int | None) -> "Reading":
        """`n_outputs` is None in a regression."""
        log = method == "predict_log_proba"
        if n_outputs and n_outputs > 1:
            return cls(partial(_by_output, "predict_proba" if log else method), log=log)
        if not n_outputs or (method == "predict" and kind_of_estimator(member) == "regressor"):
            return cls(answers.numbers)
        if method == "decision_function":
            return cls(answers.decisions)
        # A column for each class, since a label's number would put the classes in the order of their names.
        return cls(answers.ballots if method == "predict" else answers.probabilities, True, log)

    def inputs(self, found: np.ndarray) -> np.ndarray:
        if self.is_shares:
            return member_inputs(found, log=self.log)
        if self.log:
            return np.hstack([member_inputs(np.column_stack([1 - own, own]), log=True) for own in found.T])
        return found
