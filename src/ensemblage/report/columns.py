"""The sections on the table's columns: which matter, and how each was read."""

from collections.abc import Mapping

from ensemblage import plot
from ensemblage.columns import Schema
from ensemblage.plot.rankings import leading_importances
from ensemblage.plot.style import height_for
from ensemblage.plot.text import shorten
from ensemblage.pool.assessment import Assessment
from ensemblage.pool.findings import Findings
from ensemblage.pool.metrics import CONFIDENCE
from ensemblage.pool.probing import column_name
from ensemblage.report.drawing import draw
from ensemblage.report.parts import NAME_WIDTH, Section, Table, counted, listed, quoted, score

_TOP_COLUMNS = 15
_MOST_READINGS, _MOST_NAMES = 40, 40
_KINDS = {
    "number": "numbers",
    "category": "categories",
    "date": "dates",
    "duration": "durations",
    "time": "times of day",
    "empty": "empty, so not used",
}


def importance(found: Findings) -> Section | None:
    if not (ranked := leading_importances(found.importances, _TOP_COLUMNS)):
        return None
    lead = "No column makes the score worse, beyond chance, when it is shuffled."
    if sure := [own for own in ranked if own.low > 0]:
        lead = (
            f"The model leans most on {quoted(sure[0].column)}: shuffling it makes the "
            f"{found.comparison.metric.title} worse by {score(found, sure[0].loss)}."
        )
        if after := [quoted(own.column) for own in sure[1:3]]:
            lead += f" Next {'come' if after[1:] else 'comes'} {listed(after)}."
    caption = (
        f"Each column is shuffled on rows that the model never saw. Lines are {CONFIDENCE:.0%} intervals, and a grey "
        "bar may be chance. Columns that carry the same information can cover for one another."
    )
    height = height_for(len(ranked))
    return Section("Importance", lead, [draw(plot.importances, found, caption, height, top=_TOP_COLUMNS)])


def _from_schema(schema: Schema, count_levels: bool) -> list[tuple[str, str]]:
    """Levels are counted but never listed, so that the page holds no value from any row."""
    names = [column_name(schema, column) for column in range(schema.n_columns)]
    for column, levels in schema.levels.items() if count_levels else ():
        names[column] += f" ({len(levels):,})"
    return list(zip(names, map(_KINDS.__getitem__, schema.kinds), strict=True))


def readings(given: Mapping[str, str] | None, schema: Schema | None, tried: Assessment | None) -> Section | None:
    """A model with no schema has none of its own to tell, so the rows that it was tried on speak for it."""
    lead, note = "The model reads {}.", ""
    if given is not None:
        pairs = list(given.items())
    elif schema is not None:
        pairs, note = _from_schema(schema, True), "In brackets is the number of categories." * bool(schema.levels)
    elif tried is not None and (sampled := tried.schema) is not None:
        pairs, lead = _from_schema(sampled, False), "The model was given {}, just as they are in the table."
    else:
        return None
    names: dict[str, list[str]] = {}
    for name, reading in pairs:
        names.setdefault(str(reading), []).append(name)
    if not names:
        return None
    ranked = sorted(names.items(), key=lambda item: -len(item[1]))
    rows = [
        [shorten(reading, 200), f"{len(own):,}", listed([shorten(name, NAME_WIDTH) for name in own], _MOST_NAMES)]
        for reading, own in ranked[:_MOST_READINGS]
    ]
    if rest := sum(len(own) for _, own in ranked[_MOST_READINGS:]):
        note += f" Not listed: {counted(rest, 'column')}."
    lead = (lead if given is None else "The table has {}.").format(counted(len(pairs), "column"))
    share = "All" if len(ranked) == 1 else rows[0][1]
    lead += f" {share} of them were read as {rows[0][0]}." * (len(ranked[0][1]) > 1)
    return Section("How each column was read", lead, table=Table(["Read as", "Count", "Columns"], rows, note, (0, 2)))
