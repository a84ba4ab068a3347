"""What is fitted on each sample, and the one model that those fits make."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit

from ensemblage.base.classes import Classes
from ensemblage.base.cluster import even_parts
from ensemblage.base.foreign import Layout, fit_keyword, is_pairwise, kind_of_estimator, seeded
from ensemblage.base.parameters import check_parameters
from ensemblage.base.seeds import draw_seeds
from ensemblage.dask.partitions import Rows
from ensemblage.forests import merge
from ensemblage.forests.forest import Forest
from ensemblage.meta import VotingClassifier, VotingRegressor
from ensemblage.meta.bagging_base import Bagging
from ensemblage.meta.relabelled import fit_with_any_labels
from ensemblage.pool import Pool

_USUAL_SAMPLES = 10  # On small workers, every few samples cost another read of the whole table.


def _parameters(estimator: Any) -> dict[str, Any]:
    return estimator.get_params() if hasattr(estimator, "get_params") else {}


def _named(estimator: Any, wanted: str) -> dict[str, Any]:
    """The parameters of this name, however deep."""
    return {name: value for name, value in sorted(_parameters(estimator).items()) if name.split("__")[-1] == wanted}


def can_average(estimator: Any) -> bool:
    return kind_of_estimator(estimator) in ("classifier", "regressor")


def seed_of(estimator: Any) -> int:
    """From every `random_state` that is set. It is random if all are None, and fixed if there are none."""
    states = _named(estimator, "random_state").values()
    seeds = [int(draw_seeds(state, 1)[0]) for state in [it for it in states if it is not None] or states]
    return int(np.random.SeedSequence(seeds).generate_state(1)[0])


def keywords_for(estimator: Any, names: Iterable[str]) -> dict[str, str]:
    """By "sample_weight" and "groups", the keyword by which `fit` takes it."""
    keywords = {name: fit_keyword(estimator, name) or "" for name in names if name != "y"}
    if refused := [name for name, keyword in keywords.items() if not keyword]:
        raise ValueError(f"{refused[0]} cannot act, since {type(estimator).__name__}.fit does not take it.")
    return keywords


def check_early(estimator: Any) -> None:
    """What can be refused before a long read of the table."""
    if isinstance(estimator, Forest | Bagging):
        check_parameters(
            estimator, estimator._allowed_parameters() if isinstance(estimator, Forest) else Bagging._allowed
        )


def check_can_sample(estimator: Any, sample_rows: int, n_outputs: int) -> None:
    """Refuse what needs the whole table in one place."""
    name, cause = type(estimator).__name__, f"when the table is cut into samples (sample_rows={sample_rows:,})"
    if isinstance(estimator, Pool) or is_pairwise(estimator):
        raise ValueError(f"This {name} refers to the table's rows by position, so it cannot be fitted {cause}.")
    if n_outputs > 1 and not isinstance(estimator, Forest):
        raise ValueError(f"y has {n_outputs} outputs, which only a forest can learn {cause}.")
    if getattr(estimator, "oob_score", False):
        raise ValueError(f"oob_score cannot act {cause}. Score the model on rows that you hold out.")
    if isinstance(draws := getattr(estimator, "max_samples", None), Integral) and int(draws) > sample_rows:
        raise ValueError(f"max_samples={draws} cannot act {cause}. Lower it, or raise sample_rows.")
    for parameter, cv in _named(estimator, "cv").items():
        if isinstance(cv, PredefinedSplit | Iterable) and not isinstance(cv, str):
            raise ValueError(f"{parameter} lists rows by position, so it cannot act {cause}. Give a splitter.")


def count_samples(estimator: Any, n_hands: int, wanted: int | None) -> int:
    """By default, enough to use every row, if there may be so many."""
    if isinstance(estimator, Forest | Bagging):
        if wanted and wanted > estimator.n_estimators:
            raise ValueError(f"n_samples={wanted} needs a member for each, but n_estimators={estimator.n_estimators}.")
        return wanted or min(n_hands, _USUAL_SAMPLES, estimator.n_estimators)
    if can_average(estimator):
        return wanted or min(n_hands, _USUAL_SAMPLES)
    if wanted and wanted > 1:
        raise ValueError(f"n_samples={wanted} cannot act, since fits of {type(estimator).__name__} have no average.")
    return 1


def members_for(estimator: Any, seeds: np.ndarray) -> list[Any]:
    """One for each sample. Forests and bagging share out their members; any other estimator is copied whole."""
    members = [seeded(estimator, seed) for seed in seeds]
    if isinstance(estimator, Forest | Bagging):
        for member, share in zip(members, even_parts(range(estimator.n_estimators), len(seeds)), strict=True):
            member.set_params(n_estimators=len(share), verbose=0)
    return members


def fit_plainly(member: Any, keywords: dict[str, str], rows: Rows) -> Any:
    member = clone(member, safe=False)  # A task may be run again.
    member.fit(rows["X"], rows.get("y"), **{keyword: rows[name] for name, keyword in keywords.items()})
    return member


def fit_member(member: Any, keywords: dict[str, str], rows: Rows) -> tuple[Any, Layout, Classes | None]:
    """The fitted member, and what a vote must know of its sample."""
    X = rows["X"]
    if isinstance(member, Forest) or kind_of_estimator(member) != "classifier":
        return fit_plainly(member, keywords, rows), Layout.learn(X), None
    params = {keyword: rows[name] for name, keyword in keywords.items()}
    classes, _ = Classes.learn(rows["y"].reshape(-1, 1), rows.get("sample_weight"))
    return fit_with_any_labels(clone(member, safe=False), X, rows["y"].ravel(), params), Layout.learn(X), classes


def unite(estimator: Any, members: list[Any], fits: list[tuple[Any, Layout, Classes | None]]) -> Any:
    """Every sample has all columns and classes, so the first speaks for all."""
    models, (_, layout, classes) = [model for model, *_ in fits], fits[0]
    if isinstance(estimator, Forest):
        return merge(models).set_params(random_state=estimator.random_state, verbose=estimator.verbose)
    if not can_average(estimator):
        return models[0]
    named = [(f"sample{number}", member) for number, member in enumerate(members, 1)]
    weights = [member.n_estimators for member in members] if isinstance(estimator, Bagging) else None
    if classes is None:
        return VotingRegressor(named, weights=weights)._adopt(models, layout, None)
    voting = "soft" if hasattr(models[0], "predict_proba") else "hard"
    return VotingClassifier(named, voting=voting, weights=weights)._adopt(models, layout, classes)
