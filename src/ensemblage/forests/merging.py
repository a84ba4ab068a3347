"""One forest from several that were fitted apart."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from ensemblage.base.classes import Classes
from ensemblage.columns import Schema, factorize
from ensemblage.columns.levels import LevelNumbers, learn_levels
from ensemblage.columns.names import are_positions
from ensemblage.columns.values import Level, kind_of
from ensemblage.engine import renumber
from ensemblage.engine.table import NodeTable, join
from ensemblage.forests.forest import MAX_TREES, Forest


def merge(*forests: Forest | Iterable[Forest]) -> Any:
    """A new forest with the trees of all those given, as `merge(a, b)` or `merge([a, b])`.

    It predicts the mean of its parts, each weighted by its number of trees. They need the same columns, in any order,
    and may know different classes and categories. It has the first one's type, parameters and order of columns, and no
    out-of-bag estimates, since it does not know which rows its parts had in common.
    """
    parts = _check(forests)
    first, n_trees = parts[0], sum(map(len, parts))
    if n_trees > MAX_TREES:
        raise ValueError(f"The forests have {n_trees:,} trees, and a forest holds at most {MAX_TREES:,}.")
    columns = [_place_columns(first.schema_, part.schema_, index) for index, part in enumerate(parts)]
    schema = _unite_schemas([part.schema_ for part in parts], columns)
    classes = _unite_classes([part._classes for part in parts]) if is_classifier(first) else None
    trees = (tree for part, own in zip(parts, columns, strict=True) for tree in _translate(part, own, schema, classes))
    merged = clone(first).set_params(n_estimators=n_trees)
    merged._adopt(schema, classes, join(trees, n_trees))
    return merged


def _refusal(index: int, its: str, theirs: str, other: int = 0) -> ValueError:
    return ValueError(f"Forest {index} {its}, but forest {other} {theirs}, so they cannot be merged.")


def _check(given: tuple[Any, ...]) -> list[Any]:
    is_collection = len(given) == 1 and isinstance(given[0], Iterable) and not hasattr(given[0], "fit")
    parts = list(given[0] if is_collection else given)
    if not parts:
        raise ValueError("merge needs at least one forest.")
    first = parts[0]
    for index, part in enumerate(parts):
        if not isinstance(part, Forest):
            found = f"{type(part).__module__}.{type(part).__name__}"
            raise TypeError(f"merge takes ensemblage's random forests and extra trees, but item {index} is a {found}.")
        part._fitted()
        if is_classifier(part) != is_classifier(first):
            raise _refusal(index, f"is a {type(part).__name__}", f"is a {type(first).__name__}")
        if part.n_outputs_ != first.n_outputs_:
            raise _refusal(index, f"has n_outputs_={part.n_outputs_}", f"has {first.n_outputs_}")
        if not is_classifier(part) and part.criterion != first.criterion:  # Quantiles read the leaves' impurities.
            raise _refusal(index, f"has criterion={part.criterion!r}", f"has {first.criterion!r}")
    return parts


def _place_columns(first: Schema, schema: Schema, index: int) -> np.ndarray:
    """For each column of `schema`, its number in the `first`."""
    if are_positions(first.names) and are_positions(schema.names):
        if schema.n_columns != first.n_columns:
            raise _refusal(index, f"has {schema.n_columns} columns", f"has {first.n_columns}")
        return np.arange(first.n_columns)
    if first.names is None or schema.names is None:
        named, unnamed = (index, 0) if first.names is None else (0, index)
        raise _refusal(named, "has column names", "has none", unnamed)
    numbers, own = {name: number for number, name in enumerate(first.names)}, set(schema.names)
    if spare := [name for name in schema.names if name not in numbers]:
        raise _refusal(index, f"has column {spare[0]!r}", "does not")
    if absent := [name for name in first.names if name not in own]:
        raise _refusal(index, f"lacks column {absent[0]!r}", "has it")
    return np.array([numbers[name] for name in schema.names])


def _unite_schemas(schemas: list[Schema], columns: list[np.ndarray]) -> Schema:
    """A column that was empty in some takes its kind from the others. Levels that are new go after the known ones."""
    first, special = schemas[0], []
    origins = [own.argsort() for own in columns]
    unusual = {int(own[column]) for schema, own in zip(schemas, columns, strict=True) for column, *_ in schema.special}
    for column in sorted(unusual):
        witnesses: dict[str, int] = {}
        levels: tuple[Level, ...] = ()
        for index, (schema, origin) in enumerate(zip(schemas, origins, strict=True)):
            witnesses.setdefault(schema.kinds[origin[column]], index)
            if own := schema.levels.get(origin[column]):
                levels = learn_levels(list(own), np.arange(len(own)), known=levels)
        kind, *others = [kind for kind in witnesses if kind != "empty"] or ["empty"]
        if others:
            reading = f"reads {first.label(column)} as a {others[0]}"
            raise _refusal(witnesses[others[0]], reading, f"as a {kind}", witnesses[kind])
        if kind != "number":
            special.append((column, kind, levels))
    return Schema(first.n_columns, first.names, tuple(special))


def _unite_classes(parts: list[Classes]) -> Classes:
    """Classes keep the order of the first forest that has them, and so win the ties that they won there."""
    united = Classes([], [])
    for output in range(len(parts[0].labels)):
        known = [part.labels[output][part.places[output].argsort()] for part in parts]
        examples = [own[:1].tolist()[0] for own in known]
        for index, example in enumerate(examples):
            if kind_of(example) != kind_of(examples[0]):
                raise _refusal(index, f"has classes such as {example!r}", f"such as {examples[0]!r}")
        labels = factorize(np.concatenate(known))[1]
        by_name = labels.argsort()
        united.places.append(united.count + by_name)
        united.labels.append(labels[by_name])
    return united


def _number_levels(schema: Schema, columns: np.ndarray, united: Schema) -> dict[int, list[int]]:
    """By column of categories, the `united` number of each level."""
    numbers = {}
    for column, levels in schema.levels.items():
        known = LevelNumbers(united.levels[columns[column]])
        numbers[column] = [int(known[level]) for level in levels]
        if len(set(numbers[column])) < len(levels):
            raise ValueError(
                f"In {schema.label(column)}, one forest tells apart categories such as '7' and '007' that another "
                "reads as one number, so they cannot be merged. Give the column as text to all."
            )
    return numbers


def _translate(part: Forest, columns: np.ndarray, schema: Schema, classes: Classes | None) -> Iterator[NodeTable]:
    """The part's trees, one by one, in the merged forest's numbers."""
    table, level_counts = part._fitted().table, part.schema_.level_counts
    by_column = _number_levels(part.schema_, columns, schema).values()
    levels = np.array([number for numbers in by_column for number in numbers], np.int64)
    moves_levels = any(numbers != list(range(len(numbers))) for numbers in by_column)
    moves_columns = not np.array_equal(columns, np.arange(len(columns)))
    places = _place_classes(part._classes, classes) if classes and part._classes and classes != part._classes else None
    for index in range(table.n_trees):
        tree = table.trees(index, index + 1)
        if moves_levels:
            tree = renumber.with_levels(tree, level_counts, levels)
        if moves_columns:
            tree = renumber.with_columns(tree, columns)
        if classes and places is not None:
            tree = renumber.with_classes(tree, places, classes.width)
        yield tree


def _place_classes(own: Classes, united: Classes) -> np.ndarray:
    """For each of a part's places, the `united` one."""
    places = np.empty(own.count, np.int64)
    for output, labels in enumerate(own.labels):
        places[own.places[output]] = united.places[output][np.searchsorted(united.labels[output], labels)]
    return places
