"""The record of a fitted gradient booster."""

from typing import Any

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.base.foreign import ESTIMATOR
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
    return describe_trees(model.schema_, model._fitted().table) | origin | {"history": model._history}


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
