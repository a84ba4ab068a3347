"""The parts that the records of many kinds of model share, and the checks on them when they are read."""

from typing import Any

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.base.foreign import FRAMES, Layout
from ensemblage.columns import Schema
from ensemblage.engine.packing import pack, require, unpack
from ensemblage.engine.table import LINK, TEST, NodeTable

Record = dict[str, Any]


def describe_classes(classes: Classes | None) -> Record | None:
    return {"labels": classes.labels, "places": classes.places} if classes else None


def rebuild_classes(labels: list[np.ndarray], places: list[np.ndarray]) -> Classes:
    first = 0
    for names, own in zip(labels, places, strict=True):
        expected = first + np.arange(len(names))
        require(names.ndim == 1 and names.size and own.dtype.kind == "i", "an output has no classes")
        require(np.array_equal(np.sort(own), expected), "the classes are out of place")
        require((names[:-1] < names[1:]).all() and names[0] == names[0], "the classes are out of order")
        first += len(names)
    require(first, "there are no classes")
    return Classes(list(labels), list(places))


def describe_trees(schema: Schema, table: NodeTable) -> Record:
    return {"schema": schema.to_plain(), "width": table.width, "trees": pack(table)}


def leaf_range(table: NodeTable) -> tuple[float, float]:
    """The least and the greatest of the leaves' values and zero."""
    values = table.nodes[table.nodes[:, LINK] == 0, TEST].view(float) if table.width == 1 else table.entry_values
    return float(values.min(initial=0)), float(values.max(initial=0))


def check_summable(table: NodeTable, start: float = 0) -> None:
    require(start + max(map(abs, leaf_range(table))) * table.n_trees < np.inf, "the leaves are too large to add up")


def rebuild_trees(record: Record, classes: Classes | None) -> tuple[Schema, NodeTable]:
    """The leaves must hold the shares of the `classes` if there are any, and otherwise a number for each output."""
    schema, width = Schema.from_plain(record["schema"]), record["width"]
    require(type(width) is int and width > 0, "the leaves hold nothing")
    table = unpack(record["trees"], width, schema.level_counts)
    require(table.leaf_rows.min() >= 0, "a leaf's count of rows is impossible")
    if classes:
        require(width == classes.width, "the leaves do not match the classes")
        least, most = leaf_range(table)
        require(least >= 0 and most < 1 + 1e-6, "a leaf's share of a class is impossible")
    else:
        require(width == 1 or len(table.entry_values) == width * len(table.leaf_rows), "the leaves lack outputs")
    return schema, table


def describe_layout(layout: Layout) -> Record:
    return {"schema": layout.schema and layout.schema.to_plain(), "library": layout.library}


def rebuild_layout(record: Record) -> Layout:
    schema, library = record["schema"], record["library"]
    require(library is None or library in FRAMES, "the members' kind of table is unknown")
    return Layout(None if schema is None else Schema.from_plain(schema), library)
