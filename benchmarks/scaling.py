"""How a fit's CPU time and peak memory grow with the table, on one thread. Needs Linux.

python benchmarks/scaling.py rows|columns|levels [MODEL...]
python benchmarks/scaling.py fits

Each size has ten times the cells of the one before, so growth of about 10 is in proportion. "fits" looks for leaks.
"""

import sys
import time
from itertools import cycle, islice

import numpy as np
import pandas as pd
from timing import own_process, peak_bytes, print_header, print_row, resident_bytes

import ensemblage as en

SHAPES = {
    "rows": [(10**5, 8), (10**6, 8), (10**7, 8)],
    "columns": [(2_000, 100), (2_000, 1_000), (2_000, 10_000)],
    "levels": [(2 * 10**4, 2), (2 * 10**5, 2), (2 * 10**6, 2)],  # One column has a level for every four rows.
}
MODELS = {
    "forest": lambda: en.RandomForestClassifier(1, max_features=0.3),
    "extra-trees": lambda: en.ExtraTreesClassifier(1, max_features=0.3),
    "absolute-error": lambda: en.RandomForestRegressor(1, criterion="absolute_error", max_depth=1, max_features=0.3),
    "booster": lambda: en.HistGradientBoostingClassifier(max_iter=5, early_stopping=False),
    "adaboost": lambda: en.AdaBoostClassifier(n_estimators=2),
    "isolation": lambda: en.IsolationForest(20, contamination=0.01),
    "auto": lambda: en.AutoEnsembleClassifier(2),
}


def table(direction, n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns), np.float32)
    y = X[:, 0] + X[:, 1] ** 2 + rng.standard_normal(n_rows, np.float32) > 1
    if direction == "levels":
        X = pd.DataFrame(X).assign(level=pd.Categorical(rng.integers(n_rows // 4, size=n_rows)))
    return X, y


def measure(name, direction, shape):
    """CPU seconds, and peak bytes beyond the table."""
    model = MODELS[name]().set_params(random_state=0)
    if "n_jobs" in model.get_params():
        model.set_params(n_jobs=1)
    model.fit(*table(direction, 300, 2))
    X, y = table(direction, *shape)
    start = time.process_time()
    peak = peak_bytes(model.fit, X, y)
    return time.process_time() - start, peak


def many_fits():
    X, y = table("rows", 50, 3)
    models = [make() for name, make in MODELS.items() if name != "auto"] + [en.BaggingClassifier(n_estimators=2)]
    models.append(en.StackingClassifier([("forest", models[0]), ("booster", models[3])], cv=2))
    print_header("Fits", "Resident MB")
    for done, model in enumerate(islice(cycle(models), 10_000), 1):
        model.fit(X, y).predict(X)
        if done % 2_000 == 0:
            print_row(f"{done:,}", f"{resident_bytes('VmRSS') / 1e6:.1f}")


def main(direction, *names):
    if direction == "fits":
        return many_fits()
    shapes = SHAPES[direction]
    print_header("Model", *(f"{rows:,} x {columns:,}" for rows, columns in shapes), "Last growth: time", "memory")
    for name in names or MODELS:
        results = []
        for shape in shapes:
            with own_process() as process:
                results.append(process.submit(measure, name, direction, shape).result())
        growth = (f"{last / before:.1f}" for before, last in zip(*results[-2:], strict=True))
        print_row(name, *(f"{seconds:.2f} s, {peak / 1e6:,.0f} MB" for seconds, peak in results), *growth)


if __name__ == "__main__":
    main(*sys.argv[1:])
