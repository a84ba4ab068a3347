"""The bias-variance decomposition, for squared loss and for 0-1 loss (Domingos 2000)."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator

from ensemblage.base import parameters as may_be
from ensemblage.base.foreign import ESTIMATOR, Layout, is_pairwise, seeded, take_columns
from ensemblage.base.seeds import draw_seeds
from ensemblage.columns import read_labels
from ensemblage.combine.inputs import read_shares
from ensemblage.diversity.ambiguity import error_ambiguity
from ensemblage.diversity.counting import count_by_row
from ensemblage.diversity.labels import check_comparable, read_votes
from ensemblage.diversity.members import ask
from ensemblage.meta.jobs import each_in_jobs
from ensemblage.meta.problem import Problem

_LOSS = may_be.one_of("squared", "0-1")
_ALLOWED = {
    "estimator": ESTIMATOR,
    "loss": _LOSS | may_be.NONE,
    "n_rounds": may_be.integer(2),
    "n_jobs": may_be.N_JOBS,
    "random_state": may_be.RANDOM_STATE,
}


@dataclass(frozen=True, eq=False)
class BiasVariance:
    """`loss = bias + net_variance`, overall and in each row.

    The main prediction is the models' mean for squared loss, and their commonest label for 0-1 loss.

    Attributes
    ----------
    loss : float
        The models' mean loss.
    bias : float
        The loss of the main prediction, so for squared loss it is the squared bias. It includes the noise in `y`.
    variance : float
        The models' mean loss against the main prediction. Higher is more diverse.
    net_variance : float
        What varying adds to the loss. For squared loss that is `variance`. For 0-1 loss it is the share of wrong models
        where the main prediction is right, and minus the share of right ones where it is wrong.
    row_losses, row_biases, row_variances, row_net_variances : ndarray of shape (n_rows,)
        The four terms in each row.
    """

    loss: float
    bias: float
    variance: float
    net_variance: float
    row_losses: np.ndarray
    row_biases: np.ndarray
    row_variances: np.ndarray
    row_net_variances: np.ndarray

    def __repr__(self) -> str:
        terms = f"loss {self.loss:.6g} = bias {self.bias:.6g} + net_variance {self.net_variance:.6g}"
        return f"BiasVariance({terms}; variance {self.variance:.6g})"


def bias_variance(
    estimator: Any,
    X: Any,
    y: Any,
    X_test: Any,
    y_test: Any,
    *,
    loss: str | None = None,
    n_rounds: int = 50,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> BiasVariance:
    """Fit copies of an estimator on bootstrap samples, and split their loss on test rows into bias and variance.

    Parameters
    ----------
    estimator : classifier, regressor or pipeline
        It is cloned, and gets the rows in the container and with the labels that they came in.
    X, y : the training rows, which each round draws from with replacement.
    X_test, y_test : the rows to judge on. Named columns are matched to those of `X`.
    loss : {"squared", "0-1"}, optional
        By default "0-1" for a classifier and "squared" otherwise. A classifier's squared loss is the Brier score.
    n_rounds : the number of copies. About 1/n_rounds of the variance is counted as bias.
    n_jobs : joblib's workers. The result does not depend on it.
    random_state : the seed of the samples, and of every `random_state` in each copy.
    """
    _check(_ALLOWED, estimator=estimator, loss=loss, n_rounds=n_rounds, n_jobs=n_jobs, random_state=random_state)
    if isinstance(estimator, FrozenEstimator):
        raise ValueError("A FrozenEstimator cannot be fitted again, so its variance cannot be measured.")
    classify = is_classifier(estimator)
    loss = loss or ("0-1" if classify else "squared")
    if loss == "0-1" and not classify:
        raise ValueError(f"loss='0-1' needs a classifier, which {type(estimator).__name__} is not.")
    problem = Problem.read(X, y, classify=classify)
    X_test, y_test = Layout.learn(problem.X).match(X_test, type(estimator).__name__), read_labels(y_test, "y_test")
    if y_test.size != X_test.shape[0]:
        raise ValueError(f"y_test has the shape {y_test.shape}, but X_test has {X_test.shape[0]} rows.")
    check_comparable(y_test.ravel().tolist(), problem.y[:1].tolist(), "y_test")
    # A class that only the test rows have gets a column of probabilities too.
    classes = np.union1d(problem.y, y_test) if classify and loss == "squared" else None
    seeds = draw_seeds(random_state, n_rounds).tolist()
    predictions = list(each_in_jobs(partial(_one_round, estimator, problem, X_test, classes), seeds, n_jobs))
    return bias_variance_from_predictions(predictions, y_test, loss, classes=classes)


def bias_variance_from_predictions(
    predictions: Any, y: Any, loss: str, *, sample_weight: Any = None, classes: Any = None
) -> BiasVariance:
    """Split the loss of models that were fitted on different samples into bias and variance.

    Parameters
    ----------
    predictions : array-like of shape (n_models, n_rows) or (n_models, n_rows, n_classes)
        Numbers or class probabilities for squared loss, and labels for 0-1 loss.
    y : array-like of shape (n_rows,)
        The target, read by position.
    loss : {"squared", "0-1"}
        Where labels tie for the main prediction, each term is its mean over them, so that no name is favoured.
    sample_weight, classes : as for `error_ambiguity`.
    """
    _check({"loss": _LOSS}, loss=loss)
    by_row = _squared_terms(predictions, y, classes) if loss == "squared" else _zero_one_terms(predictions, y)
    shares = read_shares(sample_weight, len(by_row[0]), "sample_weight", "rows")
    mean_loss, bias, variance, net_variance = (float(shares @ term) for term in by_row)
    return BiasVariance(mean_loss, bias, variance, net_variance, *by_row)


def _check(allowed: dict[str, may_be.Allowed], **arguments: Any) -> None:
    for name, value in arguments.items():
        if not allowed[name].test(value):
            raise ValueError(f"{name} must be {allowed[name].description}. Got {value!r} instead.")


def _one_round(estimator: Any, problem: Problem, X_test: Any, classes: np.ndarray | None, seed: int) -> np.ndarray:
    rows = np.sort(np.random.default_rng(seed).integers(len(problem.y), size=len(problem.y)))
    model = problem.fit(seeded(estimator, seed), rows)
    return ask(model, take_columns(X_test, rows if is_pairwise(estimator) else None), classes)


def _squared_terms(predictions: Any, y: Any, classes: Any) -> tuple[np.ndarray, ...]:
    split = error_ambiguity(predictions, y, classes=classes)
    return split.row_member_errors, split.row_errors, split.row_ambiguities, split.row_ambiguities


def _zero_one_terms(predictions: Any, y: Any) -> tuple[np.ndarray, ...]:
    votes = read_votes(predictions, read_labels(y))
    tally, n_models = count_by_row(votes.codes, len(votes.classes)), len(votes.codes)
    n_right = np.count_nonzero(votes.codes == votes.truth, axis=0)
    losses, biases = (n_models - n_right) / n_models, 1 - (n_right == tally.most) / tally.n_leading
    return losses, biases, (n_models - tally.most) / n_models, losses - biases
