"""From sums of leaves to a model's answers, by the same arithmetic as its own `predict`.

onnxruntime drops an Add, Mul or Div by a lone constant that float32 would round to 0 or 1. Hence Sum, and whole rows.
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.boosting.adaboost import LEAST_PROBABILITY
from ensemblage.export.onnx_graph import Graph, Output
from ensemblage.export.trees import Trees
from ensemblage.forests.isolation_scores import scores_of, usual_total


class Verdict(NamedTuple):
    """Of one output of a classifier, in the order of its sorted labels."""

    winner: str
    probabilities: str


def numbers(graph: Graph, trees: Trees, sums: str) -> str:
    """A regressor's predictions, by row and output."""
    if trees.weights is not None:
        return _median(graph, sums, trees.weights)
    scores = graph.add("Div", graph.add("Sum", sums, trees.baseline), float(trees.total))
    return graph.add("Exp", scores) if trees.link == "log" else scores


def _median(graph: Graph, answers: str, weights: np.ndarray) -> str:
    """The least answer that has half the weight at or below it."""
    rising, order = graph.add_several(2, "TopK", answers, [len(weights)], largest=0)
    is_enough = graph.add(
        "GreaterOrEqual", graph.add("CumSum", graph.add("Gather", weights, order), 1), weights.sum() / 2
    )
    return graph.add("GatherElements", rising, graph.add("ArgMax", graph.cast(is_enough, np.int32), axis=1), axis=1)


def verdicts(graph: Graph, trees: Trees, classes: Classes, sums: str) -> list[Verdict]:
    """By output."""
    total, has_one_score = np.asarray(trees.total, np.float64), trees.leaves.shape[1] == 1
    if trees.link == "logit":
        sums = graph.add("Sum", sums, trees.baseline)
    if has_one_score:
        whole = 0.0 if trees.link == "logit" else total
        sums = graph.add("Concat", graph.add("Sub", whole, sums), sums, axis=1)
    shares = graph.add("Div", sums, total)
    merits = graph.add("Neg", shares) if trees.link == "codes" else sums
    if trees.link in ("logit", "codes"):
        shares = _softmax(graph, shares, trees.scale / (1 + has_one_score))  # -s is 2s from s.
    elif trees.link == "votes" and classes.count > 1:
        shares = graph.add("Clip", _softmax(graph, shares, trees.scale), LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    return [verdict(graph, merits, shares, places) for places in classes.places]


def _softmax(graph: Graph, scores: str, scale: float) -> str:
    return graph.add("Softmax", graph.add("Mul", scores, scale))


def verdict(graph: Graph, merits: str, shares: str, places: np.ndarray) -> Verdict:
    """From arrays by row and place. Of equal merits the first place wins, and is made the argmax by the last bit."""
    by_place = places.argsort()
    first = graph.add("ArgMax", graph.add("Gather", merits, places[by_place], axis=1), axis=1)
    winner, shares = graph.add("Gather", by_place, first), graph.add("Gather", shares, places, axis=1)
    is_hidden = graph.add("Not", graph.add("Equal", graph.add("ArgMax", shares, axis=1), winner))
    to_raise = graph.add("And", is_hidden, graph.add("Equal", winner, np.arange(len(places))))
    raised = graph.add("Div", shares, np.full(len(places), np.nextafter(1, 0)))  # Rounds to the next float up.
    return Verdict(winner, graph.add("Where", to_raise, raised, shares))


def anomalies(graph: Graph, trees: Trees, sums: str) -> dict[str, Output]:
    lengths, usual = graph.add("Squeeze", sums, [1]), usual_total(trees.table)
    power = graph.add("Div", lengths, -usual) if usual else graph.add("Sub", graph.add("Mul", lengths, 0.0), 1.0)
    is_flagged = graph.add("Less", lengths, _least_ordinary(trees))
    return {
        "label": Output(graph.add("Where", is_flagged, -1, 1), np.int64),
        "anomaly_score": Output(graph.add("Pow", 2.0, power), np.float64),
    }


def _least_ordinary(trees: Trees) -> float:
    """The least sum of lengths that is not flagged. The offset is often a row's own score, and powers round apart."""

    def is_ordinary(bits: int) -> bool:
        return -scores_of(np.array([bits]).view(np.float64), trees.table)[0] >= trees.offset

    infinity = int(np.float64(np.inf).view(np.int64))  # Positive floats order as their bits do.
    return float(np.int64(bisect_left(range(infinity), True, key=is_ordinary)).view(np.float64))
