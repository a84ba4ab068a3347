"""Writes those of the model files in `data/` that are missing. One that exists is never written again.

python tests/pinning.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from catalogue import answers, mixed, target
from sklearn.pipeline import make_pipeline

import ensemblage as en
from ensemblage.auto.member import MemberClassifier, MemberRegressor
from ensemblage.meta.least_squares import NonNegativeRegression
from ensemblage.meta.standardised import Standardised

FOLDER = Path(__file__).parent / "data"
ROWS = mixed(60)[0][:8]  # A file's notes have its answers for these.


def pinned():
    return sorted(FOLDER.glob("format-*.ens"))


def fitted(model, columns=slice(None), **options):
    X, signal = mixed(60)
    if "random_state" in model.get_params(deep=False):
        model.set_params(random_state=0)
    return model.fit(X.loc[:, columns], target(model, signal), **options)


def tree(task):
    return getattr(en, f"DecisionTree{task}")(max_depth=2, random_state=0)


def many_levels():
    """With more levels than a node's own word holds, and two outputs."""
    X, signal = mixed(200)
    X["shop"] = [f"shop {index % 70}" for index in range(200)]
    return tree("Regressor").fit(X, np.column_stack([signal, np.arange(200) % 70 % 3]))


def automatic(kind, member, **members):
    """Its signal gives each kind of feature something to find."""
    X, signal = mixed(300)
    size = X["size"].fillna(0)
    signal += np.sin(size * X["count"] / 4) + (X["count"] % 2 == X["is_new"])
    members = {learner: member(learner, *recipe) for learner, recipe in members.items()}
    model = kind(members=members, random_state=0)
    return model.fit(X, target(model, signal))


NUMBERS, WEIGHTS = ["count", "is_new"], np.arange(60) % 4
RECIPES = {
    "tree-classes": lambda: fitted(tree("Classifier")),
    "tree-numbers": many_levels,
    "forest-classes": lambda: fitted(
        en.RandomForestClassifier(3, max_depth=2, oob_score=True), sample_weight=WEIGHTS, groups=np.arange(60) // 2
    ),
    "extra-trees-numbers": lambda: fitted(en.ExtraTreesRegressor(2, max_depth=2)),
    "adaboost-numbers": lambda: fitted(en.AdaBoostRegressor(make_pipeline(tree("Regressor")), n_estimators=2)),
    "classic-boosting-classes": lambda: fitted(en.GradientBoostingClassifier(n_estimators=2, max_depth=2)),
    "histogram-boosting-numbers": lambda: fitted(en.HistGradientBoostingRegressor(max_iter=2, max_depth=2)),
    "bagging-numbers": lambda: fitted(
        en.BaggingRegressor(en.ExtraTreesRegressor(1, max_depth=2), 2, max_features=0.8, oob_score=True)
    ),
    "voting-numbers": lambda: fitted(en.VotingRegressor([("a", tree("Regressor")), ("b", tree("Regressor"))], cv=2)),
    "passthrough": lambda: fitted(
        en.StackingRegressor([("a", tree("Regressor"))], Standardised(NonNegativeRegression()), cv=2, passthrough=True)
    ),
    "least-squares-classes": lambda: fitted(en.MultiResponseLinearRegression(), NUMBERS),
    "least-squares-numbers": lambda: fitted(NonNegativeRegression(), NUMBERS),
    "auto-classes": lambda: automatic(
        en.AutoEnsembleClassifier,
        MemberClassifier,
        booster=(("pairs", "crosses"), {"rate": 0.5, "leaves": 4, "rounds": 4, "rows": 300}),
        linear=(("ordering", "thin"), {"penalty": 0.1}),
        network=(("standard",), {"width": 4, "rate": 0.03, "epochs": 10}),
        kernel=(("rank",), {"centres": 20, "steepness": 0.5, "ridge": 0.05, "sharpness": 4.0}),
    ),
    "auto-numbers": lambda: automatic(
        en.AutoEnsembleRegressor,
        MemberRegressor,
        forest=(("neighbours", "ordering"), {"leaf_rows": 10, "trees": 3}),
        linear=(("ramps",), {"penalty": 3.0}),
    ),
}


def main(folder=FOLDER):
    for name, recipe in RECIPES.items():
        if not (path := Path(folder, f"format-1-{name}.ens")).exists():
            en.save(model := recipe(), path, {"answers": answers(model, ROWS)})
            print(path, path.stat().st_size)


if __name__ == "__main__":
    main(*sys.argv[1:])
