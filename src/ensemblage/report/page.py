"""From a model, a pool or findings to the page."""

import math
import os
from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ensemblage import __version__
from ensemblage.base.foreign import is_estimator
from ensemblage.plot.subjects import recorded
from ensemblage.plot.text import printable
from ensemblage.pool import Pool
from ensemblage.pool.assessing import assess
from ensemblage.pool.findings import Findings
from ensemblage.pool.lineup import core
from ensemblage.report import columns, errors, members, verdict
from ensemblage.storage.atomic import replacing

_PAGES = Environment(
    loader=PackageLoader(__package__, "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.filters["printable"] = printable


def to_html(
    subject: Any,
    X: Any = None,
    y: Any = None,
    *,
    groups: Any = None,
    title: str | None = None,
    target: str | None = None,
    readings: Mapping[str, str] | None = None,
) -> str:
    """The report on a model.

    subject : a fitted `Pool`, an automatic ensemble or its `findings_`; any fitted classifier or regressor, with rows
        `X` and `y` that it never saw; or an unfitted one, which is cross-validated on `X` and `y`.
    groups : a label for each row of `X`. A group is never parted by a fold, and counts as one draw in intervals.
    title, target : the page's heading, and the name of what is predicted. By default that is the name of `y`.
    readings : how each column was read, by name. By default it comes from the model's `schema_`.
    """
    if groups is not None and X is None:
        raise ValueError("groups labels the rows of X, but there is no X.")
    found, tried = recorded(subject, X, y), None
    if not isinstance(found, Findings):
        found = (tried := assess(subject, X, y, groups)).findings()
    if math.isnan((judged := found.comparison).verdict.score[0]):
        raise ValueError(f"The {judged.metric.title} is not defined on these rows, since y has a single value.")
    if target is None and isinstance(name := getattr(y, "name", None), str):
        target = name or None
    sections = [
        *members.sections(found),
        columns.importance(found),
        *errors.sections(found),
        columns.readings(readings, getattr(subject, "schema_", None), tried),
    ]
    return _PAGES.get_template("page.html").render(
        title=title or (f"Predicting {target}" if target else "Model report"),
        facts=_facts(subject, found, target if title else None),
        verdict=verdict.verdict(found),
        tiles=verdict.tiles(found),
        validation=found.validation,
        warnings=verdict.warnings(found, None if tried is None else getattr(subject, "findings_", None)),
        sections=[section for section in sections if section],
        version=__version__,
    )


def write(
    subject: Any,
    path: str | os.PathLike[str],
    X: Any = None,
    y: Any = None,
    *,
    groups: Any = None,
    title: str | None = None,
    target: str | None = None,
    readings: Mapping[str, str] | None = None,
) -> None:
    """Write what `to_html` gives to `path`, whole or not at all."""
    with replacing(path) as draft:  # First, so that a wrong path costs no cross-validation.
        page = to_html(subject, X, y, groups=groups, title=title, target=target, readings=readings)
        draft.write_bytes(page.encode())


def _facts(subject: Any, found: Findings, target: str | None) -> list[str]:
    kind = "Pool" if isinstance(subject, Pool) else type(core(subject)).__name__ if is_estimator(subject) else None
    task = "regression" if found.labels is None else f"{len(found.labels):,} classes"
    facts = kind, target and f"target: {target}", task, f"{found.comparison.n_rows:,} rows scored"
    return [fact for fact in facts if fact]
