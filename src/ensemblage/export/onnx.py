"""Export to ONNX."""

from typing import Any

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.columns.values import plain_level
from ensemblage.export import onnx_links as links
from ensemblage.export.description import Description, describe
from ensemblage.export.onnx_columns import Inputs
from ensemblage.export.onnx_graph import Graph, Output
from ensemblage.export.onnx_trees import leaf_sums
from ensemblage.export.trees import Trees


def to_onnx(model: Any) -> Any:
    """A fitted tree model, or an average of such, as an `onnx.ModelProto` that computes in float64.

    A model of numbers takes one matrix, "X". One with text or dates takes a 1-D array for each column, by name.
    `onnx_inputs` makes either from a table. A regressor gives "prediction", a classifier "label" and "probabilities",
    an isolation forest "label" and "anomaly_score", and an embedding "embedding".
    """
    whole = describe(model)
    graph = Graph(whole.name)
    inputs = Inputs(graph, whole.schema)
    sums = [leaf_sums(graph, trees, inputs.matrix(trees.schema, positions)) for trees, _, positions in whole.parts]
    outputs = _average(graph, whole, sums) if whole.is_average else _alone(graph, whole.parts[0].trees, sums[0])
    for name, output in outputs.items():
        graph.output(name, output)
    return graph.model


def _alone(graph: Graph, trees: Trees, sums: str) -> dict[str, Output]:
    if trees.classes:
        return _classifier(graph, trees.classes, links.verdicts(graph, trees, trees.classes, sums))
    if trees.link == "isolation":
        return links.anomalies(graph, trees, sums)
    if trees.link == "embedding":
        return {"embedding": Output(sums, np.float64, trees.leaves.shape[1:])}
    return {"prediction": _by_output(graph, links.numbers(graph, trees, sums), np.float64, trees.table.width)}


def _average(graph: Graph, whole: Description, sums: list[str]) -> dict[str, Output]:
    terms = []
    for (trees, weight, _), own in zip(whole.parts, sums, strict=True):
        if trees.classes:
            answers = links.verdicts(graph, trees, trees.classes, own)[0].probabilities
        else:
            answers = links.numbers(graph, trees, own)
        terms.append(graph.add("MatMul", answers, weight * whole.spread(trees).toarray()))
    mean = graph.add("Sum", *terms)
    if not whole.classes:
        return {"prediction": _by_output(graph, mean, np.float64, 1)}
    by_place = graph.add("Gather", mean, whole.classes.places[0].argsort(), axis=1)
    return _classifier(graph, whole.classes, [links.verdict(graph, by_place, by_place, whole.classes.places[0])])


def _by_output(graph: Graph, value: str, dtype: Any, n_outputs: int) -> Output:
    return Output(value, dtype, (n_outputs,)) if n_outputs > 1 else Output(graph.add("Squeeze", value, [1]), dtype)


def _classifier(graph: Graph, classes: Classes, verdicts: list[links.Verdict]) -> dict[str, Output]:
    labels, counts = _plain_labels(np.concatenate(classes.labels)), list(map(len, classes.labels))
    winners = graph.add("Concat", *(verdict.winner for verdict in verdicts), axis=1)
    chosen = graph.add("Gather", labels, graph.add("Add", winners, np.cumsum(counts) - counts))
    outputs = {"label": _by_output(graph, chosen, labels.dtype, len(counts))}
    for index, (verdict, count) in enumerate(zip(verdicts, counts, strict=True)):
        name = "probabilities" if len(counts) == 1 else f"probabilities_{index}"
        outputs[name] = Output(verdict.probabilities, np.float64, (count,))
    return outputs


def _plain_labels(labels: np.ndarray) -> np.ndarray:
    """Numbers and booleans as they are, and anything else as its text."""
    typed = np.array(labels.tolist()) if labels.dtype == object else labels
    if typed.dtype.kind in "biuf":
        return typed
    return np.array([str(plain_level(label)) for label in labels], object)
