"""The record of a fitted gradient booster."""

from itertools import groupby
from types import SimpleNamespace
from typing import Any

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.base.foreign import ESTIMATOR
from ensemblage.base.parameters import check_parameters
from ensemblage.boosting.classic import ROUND_PARAMETERS, GradientBoosting
from ensemblage.boosting.model import HISTORY, Origin
from ensemblage.boosting.objectives import CLASS_LINKS, REGRESSION_LINKS
from ensemblage.engine.packing import require
from ensemblage.storage.members import check_members
from ensemblage.storage.parts import (
    Record,
    check_summable,
    describe_layout,
    describe_trees,
    leaf_range,
    rebuild_layout,
    rebuild_trees,
)

_LARGEST_LOG = np.log(np.finfo(float).max)


def describe(model: Any) -> Record:
    origin = model._origin._asdict() | {"layout": model._origin.layout and describe_layout(model._origin.layout)}
    record = describe_trees(model.schema_, model._fitted().table) | origin | {"history": model._history}
    if isinstance(model, GradientBoosting):
        record["stages"] = [[len(list(rounds)), parameters] for parameters, rounds in groupby(model._by_round)]
    return record


def _by_round(model: GradientBoosting, stages: list[Any]) -> list[dict[str, Any]]:
    """A stage is a number of rounds, and the parameters that grew them."""
    counts, allowed = [count for count, _ in stages], model._allowed_parameters()
    require(min(counts) > 0 and sum(counts) == len(model), "the stages do not match the rounds")
    for _, parameters in stages:
        check_parameters(SimpleNamespace(**parameters), {name: allowed[name] for name in ROUND_PARAMETERS})
    return [parameters for count, parameters in stages for _ in range(count)]


def rebuild(model: Any, classes: Classes | None, record: Record) -> None:
    (schema, table), history = rebuild_trees(record, None), record["history"]
    link, baseline, seed, split, init, layout = (record[name] for name in Origin._fields)
    n_outputs = classes.width if classes else 1
    require(classes is None or len(classes.labels) == 1, "there are several outputs")
    require(table.width == 1 and table.n_trees % n_outputs == 0, "the trees do not make whole rounds")
    require(link in (CLASS_LINKS if classes else REGRESSION_LINKS).values(), "the link is unknown")
    require(baseline.shape == (n_outputs,) and baseline.dtype == float, "the baseline does not match the outputs")
    require(np.isfinite(baseline).all() and type(seed) is int and 0 <= seed < 2**32, "the start is impossible")
    require(layout is None if init is None else ESTIMATOR.test(init) and layout, "init is no estimator")
    check_members([] if init is None else [init], classes)
    check_summable(table, float(abs(baseline).max()))
    require(link != "log" or baseline.max() + leaf_range(table)[1] < _LARGEST_LOG, "a step is impossible")
    for name, scores in history.items():
        require(name in HISTORY and scores.ndim == 1 and scores.dtype == float, "the rounds' scores are impossible")
    origin = Origin(link, baseline, seed, split, init, layout and rebuild_layout(layout))
    model._adopt_rounds(schema, classes, table, origin, history)
    if isinstance(model, GradientBoosting) and "stages" in record:  # Older files have only the present parameters.
        model._by_round = _by_round(model, record["stages"])
