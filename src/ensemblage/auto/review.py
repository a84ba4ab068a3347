"""The findings of an automatic ensemble, in a small share of its time."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ensemblage.auto.choice import Choice, choose
from ensemblage.auto.features.choosing import leading, relevance
from ensemblage.auto.field import Field
from ensemblage.auto.lesson import Lesson
from ensemblage.columns import Encoded
from ensemblage.meta import answers
from ensemblage.pool.combiners import NO_LIMITS, usual_methods
from ensemblage.pool.comparison import enter, tabulate
from ensemblage.pool.explanation import explain
from ensemblage.pool.findings import Findings, find
from ensemblage.pool.probing import column_name, giveaways, importances

NAME = "ensemble"
_COLUMNS, _SUSPECTS, _LEARNED_ROWS = 15, 4, 10_000
_SHUFFLED_ROWS, _MOST_SHUFFLES = (150, 4_000), 5


def _leading_columns(field: Field, lesson: Lesson) -> np.ndarray:
    if len(lesson.levels) <= _COLUMNS:
        return np.arange(len(lesson.levels))
    known = (getattr(member, "feature_importances_", None) for member in field.estimators_)
    shares = next((own for own in known if own is not None), None)
    return leading(relevance(lesson.sample(2_000)) if shares is None else shares, _COLUMNS)


def _with_columns(findings: Findings, field: Field, choice: Choice, lesson: Lesson, seconds: float) -> Findings:
    """By the models of the last fold, on as many of its rows as these seconds allow."""
    problem, (train, test), members = field.problem, field.splits.folds[-1], choice.blend.members
    columns, models = _leading_columns(field, lesson), list(map(field.last_fold_model, members))
    affordable = 1000 * seconds / (field._predict_seconds()[members].sum() * (len(columns) + 1))
    count = min(int(np.clip(affordable, *_SHUFFLED_ROWS)), _MOST_SHUFFLES * len(test))
    chosen = np.resize(lesson.rng().permutation(test), count)  # A row that recurs is shuffled anew, but counts once.
    rows, own = problem.part(chosen), choice._replace(blend=choice.blend._replace(members=np.arange(len(members))))

    def predict(table: Encoded) -> np.ndarray:
        if (labels := problem.labels) is not None:
            return own(np.array([answers.probabilities(model, table, labels, None) for model in models]))
        return own(np.array([model.predict(table) for model in models]))

    weights = np.ones(len(chosen)) if rows.weights is None else rows.weights
    metric, groups = field.evidence_.metric, chosen if rows.groups is None else rows.groups
    ranked = importances(predict, problem.X[chosen], rows.target, weights, groups, metric, columns.tolist())
    by_name = {column_name(problem.X.schema, column): column for column in columns.tolist()}
    suspects = [by_name[each.column] for each in ranked[:_SUSPECTS]]
    sample = lesson.rng().permutation(train)[:_LEARNED_ROWS]
    return replace(
        findings, importances=ranked, giveaways=giveaways(problem.X, lesson.responses, sample, test, suspects)
    )


def review(field: Field, choice: Choice, lesson: Lesson, spare_seconds: Callable[[], float]) -> Findings:
    evidence, limits = field.evidence_, field.limits
    [predictions] = evidence.cross_fit(partial(choose, limits))
    others = [method for method in usual_methods(evidence) if method not in ("greedy", "logistic")]
    entrants = [(NAME, predictions, choice.blend.members), *enter(evidence, others, NO_LIMITS)]
    comparison = tabulate(evidence, entrants, limits.sizes)
    explanation = explain(evidence, "greedy", limits, limits.sizes, field._predict_seconds())
    findings = find(evidence, predictions, comparison, explanation, field.splits.description)
    return _with_columns(findings, field, choice, lesson, spare_seconds())
