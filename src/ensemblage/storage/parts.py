"""The parts that the records of many kinds of model share, and the checks on them when they are read."""

from typing import Any

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.base.foreign import FRAMES, Layout
from ensemblage.columns import Schema
from ensemblage.engine.packing import pack, require, unpack
from ensemblage.engine.table import NodeTable

Record = dict[str, Any]


def describe_classes(classes: Classes | None) -> Record | None:
    return {"labels": classes.labels, "places": classes.places} if classes else None


def rebuild_classes(labels: list[np.ndarray], places: list[np.ndarray]) -> Classes:
    first = 0
    for names, own in zip(labels, places, strict=True):
        expected = first + np.arange(len(names))
        require(names.ndim == 1 and names.size and own.dtype.kind == "i", "an output has no classes")
        require(np.array_equal(np.sort(own), expected), "the classes are out of place")
        first += len(names)
    require(first, "there are no classes")
    return Classes(list(labels), list(places))


def describe_trees(schema: Schema, table: NodeTable) -> Record:
    return {"schema": schema.to_plain(), "width": table.width, "trees": pack(table)}


def rebuild_trees(record: Record, classes: Classes | None) -> tuple[Schema, NodeTable]:
    """The leaves must hold the shares of the `classes` if there are any, and otherwise a number for each output."""
    schema, width = Schema.from_plain(record["schema"]), record["width"]
    require(type(width) is int and width > 0, "the leaves hold nothing")
    table = unpack(record["trees"], width, schema.level_counts)
    if classes:
        require(width == classes.width, "the leaves do not match the classes")
    else:
        require(width == 1 or len(table.entry_values) == width * len(table.leaf_rows), "the leaves lack outputs")
    return schema, table


def describe_layout(layout: Layout) -> Record:
    return {"schema": layout.schema and layout.schema.to_plain(), "library": layout.library}


def rebuild_layout(record: Record) -> Layout:
    schema, library = record["schema"], record["library"]
    require(library is None or library in FRAMES, "the members' kind of table is unknown")
    return Layout(None if schema is None else Schema.from_plain(schema), library)
