"""Voting and stacking against scikit-learn's.

python benchmarks/combining.py vote | speed | one
python benchmarks/combining.py quality FOLDER [TABLE ...]
"""

import sys
import warnings

import numpy as np
import sklearn.ensemble
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tables import load, tasks
from timing import median_seconds, print_header, print_row, seconds

import ensemblage as en
from ensemblage.meta.second_learner import default_second_learner

MOST_CELLS, MOST_ROWS = 1_500_000, 10_000


class Recorded(ClassifierMixin, BaseEstimator):
    """A member whose predictions cost nothing, which leaves the voting step to be timed."""

    def __init__(self, labels):
        self.labels = labels

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return self.labels


def vote():
    """100 members on a million rows. Each is right 60% of the time, or guesses."""
    print_header("Classes", "Members", "scikit-learn, s", "plurality_vote, s", "Ratio", "VotingClassifier, s", "Ratio")
    rng, X = np.random.default_rng(0), np.random.default_rng(1).normal(size=(1_000_000, 4))
    for n_classes, skill in ((2, 0.2), (10, 0.55), (10, 0.0)):
        y = rng.integers(n_classes, size=len(X))
        labels = np.empty((100, len(y)), np.int64)
        for own in labels:
            own[:] = np.where(rng.random(len(y)) < skill, y, rng.integers(n_classes, size=len(y)))
        members = [(str(index), FrozenEstimator(Recorded(own).fit(X, y))) for index, own in enumerate(labels)]
        theirs = seconds(sklearn.ensemble.VotingClassifier(members).fit(X[:99], y[:99]).predict, X)
        function = median_seconds(en.combine.plurality_vote, labels)
        estimator = median_seconds(en.VotingClassifier(members).fit(X[:99], y[:99]).predict, X)
        figures = [cell for ours in (function, estimator) for cell in (f"{ours:.3f}", f"{theirs / ours:.0f}x")]
        print_row(n_classes, "60% right" if skill else "guess", f"{theirs:.2f}", *figures)


def in_turns(calls, rounds, *arguments):
    """The median time of each, taken in turns so that the machine's drift favours none."""
    return np.median([[seconds(call, *arguments) for call in calls] for _ in range(rounds)], axis=0)


def speed():
    """Quick members, all scikit-learn's, so that the stack's own work shows."""
    print_header("Task", "Rows", "Fit: scikit-learn, ms", "Ours", "Predict: scikit-learn, ms", "Ours")
    for n_rows, n_classes in ((500, 2), (20_000, 2), (10_000, 26), (5000, 100), (500, 0), (20_000, 0)):
        X, y = make_classification(n_rows, 20, n_informative=12, n_classes=n_classes or 2, random_state=0)
        if n_classes:
            name, members = (
                "StackingClassifier",
                [GaussianNB(), DecisionTreeClassifier(max_depth=4), LogisticRegression()],
            )
        else:
            name, members, y = "StackingRegressor", [Ridge(), DecisionTreeRegressor(max_depth=4)], y + X[:, 0]
        named = [(type(member).__name__, member) for member in members]
        stacks = [getattr(library, name)(named) for library in (sklearn.ensemble, en)]
        times = [*in_turns([stack.fit for stack in stacks], 3, X, y), *in_turns([it.predict for it in stacks], 15, X)]
        print_row(f"{n_classes} classes" if n_classes else "regression", n_rows, *(f"{1e3 * it:.2f}" for it in times))


def one():
    """One record, with three of our members."""
    X, y = make_classification(2000, random_state=0)
    kinds = (en.RandomForestClassifier, en.ExtraTreesClassifier, en.HistGradientBoostingClassifier)
    members = [(kind.__name__, kind(random_state=0)) for kind in kinds]
    models = [en.VotingClassifier(members, voting=voting).fit(X, y) for voting in ("soft", "hard")]
    calls = {f"A {model.voting} vote": model.predict_one for model in models}
    calls["A stack"] = en.StackingClassifier(members).fit(X, y).predict_one
    calls["The members alone"] = lambda row: [member.predict_proba_one(row) for member in models[0].estimators_]
    print_header("Model", "Microseconds")
    for name, call in calls.items():
        print_row(name, f"{1e6 * median_seconds(call, X[0]):.0f}")


def six_members(regression):
    task = "Regressor" if regression else "Classifier"
    ours = {name: {} for name in ("RandomForest", "ExtraTrees", "HistGradientBoosting")}
    ours["DecisionTree"] = {"min_samples_leaf": 10}
    members = [(name, getattr(en, name + task)(random_state=0, **options)) for name, options in ours.items()]
    scaled = (Ridge(), KNeighborsRegressor(15)) if regression else (LogisticRegression(), KNeighborsClassifier(15))
    return members + [(type(member).__name__, make_pipeline(StandardScaler(), member)) for member in scaled]


def quality(folder, *names):
    """The members are fitted once. Each library's default second learner gets the same out-of-fold matrix."""
    print_header("Table", "Training rows", "Loss", "scikit-learn's default", "Ours", "Ratio")
    ratios = []
    for name in names or tasks(folder):
        X, X_test, y, y_test, regression = load(folder, name, numbers_only=True)
        n_rows = min(MOST_ROWS, MOST_CELLS // X.shape[1], len(y))
        X, y, X_test, y_test = X[:n_rows], y[:n_rows], X_test[:5000], y_test[:5000]
        stack = (en.StackingRegressor if regression else en.StackingClassifier)(six_members(regression)).fit(X, y)
        unseen, inputs = stack.oof_predictions_, stack.transform(X_test)
        finals = [RidgeCV() if regression else LogisticRegression(), default_second_learner(classify=not regression)]
        if regression:
            losses = [root_mean_squared_error(y_test, final.fit(unseen, y).predict(inputs)) for final in finals]
        else:
            losses = [log_loss(y_test, final.fit(unseen, y).predict_proba(inputs)) for final in finals]
        ratios.append(losses[1] / losses[0])
        figures = [*(f"{loss:.5g}" for loss in losses), f"{ratios[-1]:.3f}"]
        print_row(name, f"{n_rows:,}", "RMSE" if regression else "log loss", *figures)
    print_row("Geometric mean", "", "", "", "", f"{np.exp(np.log(ratios).mean()):.3f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {"vote": vote, "speed": speed, "one": one, "quality": quality}[sys.argv[1]](*sys.argv[2:])
