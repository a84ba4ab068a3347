"""What an ONNX model takes, and how a table becomes that.

A table of numbers is one matrix. Any other has an input for each column: strings for text, and float64 for the rest.
"""

import json
from typing import Any

import numpy as np

from ensemblage.columns import Schema
from ensemblage.columns.values import Level
from ensemblage.export.arrays import dense_matrix
from ensemblage.export.description import is_text
from ensemblage.export.onnx_graph import Graph

_SCHEMA_KEY = "ensemblage.columns"


def _is_matrix(schema: Schema) -> bool:
    return all(kind in ("category", "empty") and not is_text(levels) for _, kind, levels in schema.special)


class Inputs:
    """Declares the graph's inputs, and notes their schema for `onnx_inputs`."""

    def __init__(self, graph: Graph, schema: Schema) -> None:
        self.graph, self.schema = graph, schema
        self.texts = {index for index, levels in schema.levels.items() if is_text(levels)}
        graph.model.metadata_props.add(key=_SCHEMA_KEY, value=json.dumps(schema.to_plain()))
        self.whole = graph.input("X", np.float64, (schema.n_columns,)) if _is_matrix(schema) else None
        self.named = [] if self.whole else list(map(self._declare, range(schema.n_columns)))

    def _declare(self, index: int) -> str:
        name = str(self.schema.names[index]) if self.schema.names else ""
        return self.graph.input(name or f"x{index}", object if index in self.texts else np.float64)

    def matrix(self, own: Schema, positions: np.ndarray) -> str:
        """The table as trees of this schema read it. `positions` has where each of its columns is."""
        graph = self.graph
        if self.whole is None:
            return graph.add("Concat", *(self._read(own, *pair) for pair in enumerate(positions.tolist())), axis=1)
        if np.array_equal(positions, np.arange(self.schema.n_columns)) and not own.special:
            return self.whole
        special, sources = [index for index, _, _ in own.special], positions.copy()
        sources[special] = self.schema.n_columns + np.arange(len(special))
        read = [self._read(own, index, positions[index]) for index in special]
        return graph.add("Gather", graph.add("Concat", self.whole, *read, axis=1), sources, axis=1)

    def _read(self, own: Schema, index: int, position: int) -> str:
        """One column, as a matrix."""
        graph = self.graph
        if own.kinds[index] == "empty":
            rows = graph.add("Shape", self.whole or self.named[position], end=1)
            return graph.add("ConstantOfShape", graph.add("Concat", rows, [1], axis=0), value=np.array([np.nan]))
        if self.whole:
            column = graph.add("Gather", self.whole, [position], axis=1)
        else:
            column = graph.add("Unsqueeze", self.named[position], [1])
        if not (levels := own.levels.get(index)):
            return column
        keys = np.array(list(map(str, levels)), object) if position in self.texts else np.array(levels, np.float64)
        numbers, unseen = np.arange(len(levels), dtype=np.float64), np.array([np.nan])
        return graph.add("LabelEncoder", column, keys_tensor=keys, values_tensor=numbers, default_tensor=unseen)


def onnx_inputs(exported: Any, X: Any) -> dict[str, np.ndarray]:
    """A table as the arrays that `InferenceSession.run` takes, for a model that `to_onnx` gave or `onnx.load` read.

    `X` is read as `predict` reads it: from any container, with columns matched by name.
    """
    notes = {note.key: note.value for note in getattr(exported, "metadata_props", ())}
    if _SCHEMA_KEY not in notes:
        raise TypeError(f"onnx_inputs takes a model from to_onnx, and this {type(exported).__name__} is not one.")
    schema = Schema.from_plain(json.loads(notes[_SCHEMA_KEY]))
    matrix = dense_matrix(schema, X, "the ONNX model")
    columns = {index: _levels_of(matrix[:, index], levels) for index, levels in schema.levels.items()}
    names = [declared.name for declared in exported.graph.input]
    if not _is_matrix(schema):
        return {name: columns.get(index, matrix[:, index].copy()) for index, name in enumerate(names)}
    for index, column in columns.items():
        matrix[:, index] = column
    return {names[0]: matrix}


def _levels_of(numbers: np.ndarray, levels: tuple[Level, ...]) -> np.ndarray:
    """The inverse of numbering them. Strings cannot be missing, so a gap is a string that is no level."""
    at = np.nan_to_num(numbers, nan=-1).astype(np.intp)
    if not is_text(levels):
        return np.array([*levels, np.nan], np.float64)[at]
    texts, gap = list(map(str, levels)), ""
    while gap in texts:
        gap += "?"
    return np.array([*texts, gap], object)[at]
