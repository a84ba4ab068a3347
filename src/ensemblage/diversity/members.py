"""Each member's predictions, from any fitted ensemble."""

from typing import Any

import numpy as np

from ensemblage.base.foreign import take_columns
from ensemblage.diversity.opening import Member, Trees, check_one_output, open_ensemble
from ensemblage.engine.deep.answers import node_answers
from ensemblage.engine.predict import Predictor
from ensemblage.engine.table import NODES
from ensemblage.meta import answers

_LEAVES_AT_ONCE = 2**21


def member_predictions(ensemble: Any, X: Any, *, probabilities: bool = False) -> np.ndarray:
    """What each member predicts, in the user's own labels or numbers, with the shape (n_members, n_rows).

    Parameters
    ----------
    ensemble : fitted estimator, or list of them
        A forest, or a bagging, AdaBoost, voting or stacking ensemble, of ours or scikit-learn's. It may be inside a
        pipeline, a `FrozenEstimator` or a fitted search. Gradient boosters, output codes, isolation forests and
        embeddings are refused, since their members do not predict the target.
    X : the table, as the ensemble takes it. Named columns are matched by name.
    probabilities : bool
        Give class probabilities, with the shape (n_members, n_rows, n_classes). The columns are the ensemble's
        `classes_` or, for a list, the sorted classes of all its items. A member gives 0 to a class that it never saw,
        and one that has no probabilities gives 1 to the class that it predicts.
    """
    members, table, classes = open_ensemble(ensemble, X)
    if probabilities and classes is None:
        raise ValueError("probabilities=True needs classifiers, but these members are regressors.")
    n_members = members.table.n_trees if isinstance(members, Trees) else len(members)
    shape = n_members, table.shape[0]
    if classes is None:
        predictions = np.empty(shape)
    else:
        predictions = np.empty((*shape, len(classes))) if probabilities else np.empty(shape, classes.dtype)
    if isinstance(members, Trees):
        (_fill_tree_probabilities if probabilities else _fill_tree_predictions)(predictions, members, table)
    else:
        for index, member in enumerate(members):
            predictions[index] = _answer(member, table, classes, probabilities)
    return predictions


def ask(model: Any, table: Any, classes: np.ndarray | None) -> np.ndarray:
    """Its probabilities of these sorted classes or, for None, its predictions."""
    if classes is not None:
        return answers.probabilities(model, table, classes, None)
    predictions = answers.numbers(model, table, None, None)
    check_one_output(model, predictions.shape[1])
    return predictions[:, 0]


def _answer(member: Member, table: Any, classes: Any, probabilities: bool) -> np.ndarray:
    table = take_columns(table, member.columns)
    if probabilities:
        return ask(member.model, table, np.arange(len(classes)) if member.is_encoded else classes)
    predictions = ask(member.model, table, None)
    return classes[predictions.astype(np.intp)] if member.is_encoded else predictions


def _fill_tree_predictions(predictions: np.ndarray, trees: Trees, matrix: Any) -> None:
    """One walk takes a row down all the trees."""
    table, classes = trees.table, trees.classes
    by_node, predictor = node_answers(table, classes is not None), Predictor(table, trees.level_counts)
    step = 1 + _LEAVES_AT_ONCE // table.n_trees
    for start in range(0, matrix.shape[0], step):
        rows = slice(start, start + step)
        found = by_node[predictor.leaves(matrix[rows], trees.threads) + table.starts[:-1, NODES]].T
        predictions[:, rows] = classes.decode(found.astype(np.intp)) if classes else found


def _fill_tree_probabilities(predictions: np.ndarray, trees: Any, matrix: Any) -> None:
    for index, own in enumerate(predictions):
        sums = Predictor(trees.table.trees(index, index + 1), trees.level_counts).sums(matrix, trees.threads)
        own[:] = trees.classes.probabilities(sums, 1)[0]
