"""What the user can choose. Light enough to import for `--help`."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple


class Recipe(NamedTuple):
    family: str  # The estimator's name in `ensemblage`, less "Classifier" or "Regressor".
    size: str | None = None  # The parameter that --trees sets.
    out_of_bag: bool = False
    groups: bool = False  # Whether fit takes them, and every printed score respects them.


AUTO, FOREST = "auto", "forest"
MODELS = {
    AUTO: Recipe("AutoEnsemble", groups=True),
    FOREST: Recipe("RandomForest", "n_estimators", out_of_bag=True, groups=True),
    "extra-trees": Recipe("ExtraTrees", "n_estimators"),
    "boosting": Recipe("HistGradientBoosting", "max_iter"),
    "adaboost": Recipe("AdaBoost", "n_estimators"),
    "tree": Recipe("DecisionTree"),
}


METRICS = ("log_loss", "brier", "accuracy", "balanced_accuracy", "roc_auc", "rmse", "mae", "r2")


class Task(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


@dataclass(frozen=True)
class Hints:
    """What the user has said about how a file is written."""

    encoding: str | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: tuple[str, ...] = ()
    sheet: str | None = None


@dataclass(frozen=True)
class Plan:
    """What to learn, and from which columns."""

    target: str
    model: str | None = None  # None is AUTO, unless only a forest will do.
    task: Task | None = None
    seed: int = 0
    trees: int | None = None
    drop: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    group: str | None = None
    time_order: str | None = None
    time_limit: float | None = None
    metric: str | None = None
    report: Path | None = None


@dataclass(frozen=True)
class Query:
    """What predict needs beyond a model and a table."""

    keep: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    trust: tuple[str, ...] = ()


@dataclass(frozen=True)
class Search:
    """How to look for anomalies, and in which columns."""

    share: float | None = None
    top: int = 10
    seed: int = 0
    trees: int = 100
    drop: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
