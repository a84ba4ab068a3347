"""The record of a fitted bagging: its perturbations, its members, which output codes have too, and their samples."""

from copy import copy
from dataclasses import asdict
from typing import Any

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.base.foreign import ESTIMATOR
from ensemblage.columns.limits import MAX_COLUMNS
from ensemblage.engine.packing import require
from ensemblage.engine.sampling import MAX_DRAWS
from ensemblage.engine.summary import split_columns
from ensemblage.meta.any_members import AnyMembers
from ensemblage.meta.drawing import BUILT_IN
from ensemblage.meta.members import Identity, Members
from ensemblage.meta.tree_members import TreeMembers
from ensemblage.perturb import Parameters
from ensemblage.storage.members import check_members, check_own_parameters
from ensemblage.storage.parts import (
    Record,
    check_summable,
    describe_layout,
    describe_trees,
    rebuild_layout,
    rebuild_trees,
)

_PERTURBATIONS = {kind.__name__: kind for kind in BUILT_IN}


def _named_distribution(name: Any) -> Any:
    from scipy import stats

    found = getattr(stats, name, None)
    return found if isinstance(found, stats.rv_continuous | stats.rv_discrete) else None


def _describe_source(source: Any) -> Any:
    """A list of values, or one of SciPy's own frozen distributions by its name."""
    if isinstance(source, list | tuple | range | np.ndarray):
        return list(source)
    family = getattr(source, "dist", None)
    if family is None or type(_named_distribution(family.name)) is not type(family):
        advice = "Use a list, or a named distribution such as scipy.stats.loguniform(1, 10), or pickle."
        raise TypeError(f"A model file holds no code, so it cannot hold the distribution {source!r}. {advice}")
    return {"name": family.name, "args": source.args, "kwds": source.kwds}


def _rebuild_source(source: Any) -> Any:
    if isinstance(source, list):
        return source
    require(family := _named_distribution(source["name"]), "a distribution is unknown")
    return family(*source["args"], **source["kwds"])


def _describe_perturbation(item: Any) -> Any:
    if type(item) is Parameters:
        return ["Parameters", {name: _describe_source(source) for name, source in item.choices.items()}]
    if type(item) not in BUILT_IN:
        advice = "Only fit needs it, so call set_params(perturbations=None) before saving, or use pickle."
        raise TypeError(f"A model file holds no code, so it cannot hold the perturbation {item!r}. {advice}")
    return [type(item).__name__, asdict(item)]


def _rebuild_perturbation(kind: str, settings: Record) -> Any:
    if kind == "Parameters":
        return Parameters({name: _rebuild_source(source) for name, source in settings.items()})
    return _PERTURBATIONS[kind](**settings)


def describe_parameters(parameters: Record) -> Record:
    items = parameters["perturbations"]
    return parameters | {"perturbations": items and type(items)(map(_describe_perturbation, items))}


def rebuild_parameters(parameters: Record) -> Record:
    items = parameters["perturbations"]
    return parameters | {"perturbations": items and type(items)(_rebuild_perturbation(*item) for item in items)}


def describe_members(members: Any) -> Record:
    record = {
        "estimator": members.estimator,
        "n_outputs": members.n_outputs,
        "identities": [identity._asdict() for identity in members.identities],
    }
    if isinstance(members, TreeMembers):
        return record | describe_trees(members.schema, members.table)
    return record | {"members": members.fitted} | describe_layout(members.layout)


def _is_sound(identity: Identity, n_columns: int) -> bool:
    seed, columns, parameters = identity
    if columns is not None and not (columns.ndim == 1 and columns.dtype == np.int64):
        return False
    in_table = columns is None or 0 <= columns.min() <= columns.max() < n_columns
    return in_table and type(seed) is int and 0 <= seed < 2**32 and isinstance(parameters, dict)


def _keep_to_their_columns(trees: TreeMembers) -> bool:
    """Otherwise the view of a tree in `estimators_` would read a column of another kind, unchecked."""
    return all(
        columns is None or np.isin(split_columns(trees.table.trees(index, index + 1)), np.append(columns, -1)).all()
        for index, (_, columns, _) in enumerate(trees.identities)
    )


def rebuild_members(model: Any, classes: Classes | None, record: Record) -> Members:
    """`classes` are the members' own."""
    estimator, n_outputs = record["estimator"], record["n_outputs"]
    identities = [Identity(**each) for each in record["identities"]]
    require(identities and ESTIMATOR.test(estimator), "there are no members")
    require(type(n_outputs) is int and n_outputs > 0, "there are no outputs")
    require(classes is None or len(classes.labels) == n_outputs == 1, "there are several outputs")
    members: Members
    if "trees" in record:
        members = TreeMembers(estimator, classes, n_outputs, identities, *rebuild_trees(record, classes))
        require(type(estimator) is type(model._tree), "the trees are of the wrong kind")
        require(classes or members.table.width == n_outputs, "the leaves do not match the outputs")
        require(members.table.n_trees == len(identities), "trees are missing")
        check_summable(members.table)
    else:
        members = AnyMembers(estimator, classes, n_outputs, identities, rebuild_layout(record), list(record["members"]))
        require(
            len(members.fitted) == len(identities) and all(map(ESTIMATOR.test, members.fitted)), "members are missing"
        )
        check_members(members.fitted, classes)
        widths = {getattr(member, "n_outputs_", n_outputs) for member in members.fitted}
        require(widths == {n_outputs} and n_outputs <= MAX_COLUMNS, "the members do not match the outputs")
    n_columns = members.columns.n_columns if members.columns else 0
    require(all(_is_sound(identity, n_columns) for identity in identities), "a member's columns are impossible")
    if isinstance(members, TreeMembers):
        require(_keep_to_their_columns(members), "a tree reads a column that it was not given")
        for changes in [each.parameters for each in identities if each.parameters] or [{}]:
            check_own_parameters(copy(estimator).set_params(**changes))
    else:
        for member, (_, columns, _) in zip(members.estimators(), identities, strict=True):
            width = n_columns if columns is None else len(columns)
            require(not hasattr(member, "schema_") or member.n_features_in_ == width, "a member reads other columns")
    return members


def _estimates(attributes: Record) -> Record:
    return {name: value for name, value in attributes.items() if name.startswith("oob_") and name.endswith("_")}


def describe(model: Any) -> Record:
    return describe_members(model._fitted()) | {"samples": model._samples, "estimates": _estimates(vars(model))}


def rebuild(model: Any, classes: Classes | None, record: Record) -> None:
    members, samples, estimates = rebuild_members(model, classes, record), record["samples"], record["estimates"]
    require(len(samples) == len(members.identities), "samples are missing")
    for digits in samples:
        is_bits = digits.dtype == np.uint8 and digits.ndim == 2
        require(is_bits and len(digits) <= MAX_DRAWS.bit_length(), "a member's sample is impossible")
    model._adopt(members, members.classes)
    model._remember(list(samples), _estimates(estimates))
