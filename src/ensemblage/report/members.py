"""The sections on the members: their weights, the ways to combine them, and how they differ."""

import math

from ensemblage import plot
from ensemblage.plot.rankings import leading_rows
from ensemblage.plot.style import height_for
from ensemblage.plot.text import shorten
from ensemblage.pool.comparison import Candidate
from ensemblage.pool.explanation import Contribution
from ensemblage.pool.findings import Findings
from ensemblage.pool.lineup import COPIES, STACK, VOTE
from ensemblage.pool.of_model import ENSEMBLE
from ensemblage.pool.results import NOTHING, figure, in_bytes
from ensemblage.report.drawing import draw
from ensemblage.report.parts import NAME_WIDTH, Section, Share, Table, counted, percent, quoted, score

_MOST_ROWS, _MOST_COPIES, _TOP_MEMBERS = 15, 5, 5
_MOST_MAPPED, _MOST_NAMED = 100, 12  # In the heat map.
_COMBINERS = {
    ENSEMBLE: "This model",
    "greedy": "A weighted average of few members",
    "optimal": "The weighted average with the least loss",
    "average": "The plain average of all members",
    "median": "The median of all members",
    "plurality": "One vote for each member",
    "stacking": "A second learner, by least squares",
    "logistic": "A second learner, by logistic regression",
    "best": "One member, picked on other rows",
}


def sections(found: Findings) -> list[Section]:
    if len(found.explanation) == 1:
        lead = (
            f"{quoted(found.explanation.rows[0].name)} is judged as a whole: it has no members that each predict the "
            "target, or only one. So there are no weights, combiners or diversity to show."
        )
        return [Section("Members", lead)]
    return [_weights(found), _combiners(found), _diversity(found)]


def _about_weights(found: Findings) -> str:
    rows, method = found.explanation.rows, found.explanation.method
    total, used = found.n_members or len(rows), sum(row.weight > 0 for row in rows)
    if math.isnan(rows[0].weight):
        return f"A second learner combines the {total:,} members, and gives none a weight of its own."
    if used == len(rows) and math.isclose(rows[0].weight, rows[-1].weight):
        low, *_, high = (score(found, own) for own in sorted(row.score for row in rows))
        text = f"All {total:,} members have an equal say. Alone, they score from {low} to {high}."
    elif used == 1:
        text = f"{quoted(rows[0].name)} has all the weight, out of {total:,} members."
    else:
        share = "All" if used == len(rows) else f"{used:,} of the"
        whole = "the second learner's coefficients" if method == STACK else "the weight"
        text = f"{share} {total:,} members have a say. "
        text += f"{quoted(rows[0].name)} has the most, with {percent(rows[0].weight)} of {whole}."
    return text + f" The figures on members are for the first {len(rows):,}." * bool(found.n_members)


def _member_cells(found: Findings, row: Contribution) -> dict[str, str | Share]:
    heaviest, seconds = found.explanation.rows[0].weight, row.predict_seconds
    loss = found.comparison.metric.sign * (found.explanation.score - row.score_without)
    return {
        "Member": shorten(row.name, NAME_WIDTH),
        "Weight": NOTHING if math.isnan(row.weight) else Share(percent(row.weight), row.weight / heaviest),
        "Score alone": score(found, row.score),
        "Cost of dropping it": score(found, loss, signed=True),
        "Most like": NOTHING if row.twin is None else f"{shorten(row.twin, NAME_WIDTH)} ({row.correlation:.2f})",
        "Size": in_bytes(row.size),
        "Time for 1,000 rows": NOTHING if math.isnan(seconds) else f"{seconds * 1e3:,.1f} ms",
    }


def _weights(found: Findings) -> Section:
    explanation = found.explanation
    shown = explanation.rows[: _MOST_COPIES if explanation.method == COPIES else _MOST_ROWS]
    cells = [_member_cells(found, row) for row in shown]
    headings = [heading for heading in cells[0] if any(row[heading] != NOTHING for row in cells)]
    notes = [f"Scores are the {explanation.metric.title}."]
    if "Cost of dropping it" in headings:
        how = "its weight is shared out" if explanation.method in (VOTE, COPIES) else "the weights are learned again"
        notes.append(f"The cost is how much worse the average gets when a member goes and {how}.")
    if hidden := (found.n_members or len(explanation)) - len(shown):
        weight = max(round(1 - sum(row.weight for row in shown), 12), 0)
        share = "" if math.isnan(weight) else f", with {percent(weight)} of the weight"
        notes.append(f"Not listed: {counted(hidden, 'member')}{share}.")
    words = [place for place, heading in enumerate(headings) if heading in ("Member", "Most like")]
    table = Table(headings, [[row[heading] for heading in headings] for row in cells], " ".join(notes), words)
    return Section("Members and weights", _about_weights(found), table=table)


def _about_combiners(found: Findings, rows: list[Candidate]) -> str:
    judged = found.comparison.verdict
    gain, low, high = judged.over_best_member
    name = "The ensemble" if judged.name == ENSEMBLE else f"The verdict is on {quoted(judged.name)}, which"
    text = f"{name} scores the same as the best member."
    if low < high:
        side = "worse" if gain < 0 else "better"
        interval = f"the gain is between {score(found, low, signed=True)} and {score(found, high, signed=True)}"
        text = f"{name} is {score(found, abs(gain))} {side} than the best member; {interval}."
    if len(rows) > 1:
        better = sum(row.gain_low > 0 for row in rows)
        winners = f"{better} beat" if better > 1 else "one beats" if better else "none beats"
        text += f" Of {len(rows)} ways to combine, {winners} that member beyond chance."
    return text


def _combiners(found: Findings) -> Section:
    comparison = found.comparison
    rows = [row for row in comparison if row.kind == "combiner" and not math.isnan(row.score)]
    caption = (
        "Right of the line is better than the best member, which is picked in hindsight. Combiners are blue and "
        "members grey, and an arrowhead is off the scale."
    )
    height = height_for(len(leading_rows(comparison, _TOP_MEMBERS)))
    pictures = [draw(plot.combiners, comparison, caption, height, top=_TOP_MEMBERS)]
    cells = [[row.name, _COMBINERS.get(row.name, ""), score(found, row.score)] for row in rows]
    note = "Each is scored on rows that its weights were not fitted on."
    table = Table(["Combiner", "What it is", "Score"], cells, note, (0, 1)) if len(rows) > 1 else None
    return Section("Ways to combine them", _about_combiners(found, rows), pictures, table)


def _about_diversity(found: Findings) -> str:
    split = found.explanation
    error, own, ambiguity = (
        figure(term, like=split.member_error) for term in (split.error, split.member_error, split.ambiguity)
    )
    if sum(row.weight > 0 for row in split) == 1:
        return "One member has all the weight, so the ensemble owes nothing to disagreement among them."
    if not split.ambiguity:
        return "The members give the same answers, so averaging them gains nothing."
    return (
        f"The members' own squared error is {own} on average. Their disagreement, or ambiguity, cancels {ambiguity} "
        f"of it ({percent(split.ambiguity / split.member_error)}), which leaves {error} for their average."
    )


def _diversity(found: Findings) -> Section:
    explanation = found.explanation
    count = min(len(explanation), _MOST_MAPPED if explanation.method == COPIES else _MOST_NAMED)
    which = f" These are the {count} with the most weight." * (count < len(explanation))
    pictures = [
        draw(
            plot.error_ambiguity,
            explanation,
            "A member earns its place by being accurate or by being different. Below the line, more weight would lower "
            "the squared error. An arrowhead is off the scale.",
            4.2,
        ),
        draw(
            plot.heat_map,
            explanation.correlations[:count, :count],
            f"Dark pairs make the same mistakes, so one adds little to the other.{which}",
            4.2,
            measure="residuals",
            names=[row.name for row in explanation.rows[:count]],
        ),
    ]
    if found.kappas is not None and len(explanation) > 2:
        caption = "Each pair of members, by how far their labels agree. The best pairs are at the lower left."
        pictures.append(draw(plot.kappa_error, found, caption, 3.4))
    return Section("Diversity", _about_diversity(found), pictures)
