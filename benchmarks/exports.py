"""Times and sizes of exported models, and how far onnxruntime's answers are from ours.

    python benchmarks/exports.py FOLDER [--tables NAME ...] [--trees N ...]

FOLDER is as for forests.py. onnxruntime and shap run on one thread.
"""

import argparse
import time

import numpy as np
import onnxruntime
import tables
from timing import THREADS, median_seconds, print_header, print_row

import ensemblage as en
from ensemblage import export

TABLES = ["california_housing", "adult", "letter"]
EXPLAINED_ROWS = 5


def timed(call, *arguments):
    start = time.perf_counter()
    result = call(*arguments)
    return result, time.perf_counter() - start


def models(split, n_trees):
    task = "Regressor" if split.regression else "Classifier"
    yield "forest", getattr(en, f"RandomForest{task}")(n_trees, n_jobs=THREADS, random_state=0)
    yield "booster", getattr(en, f"HistGradientBoosting{task}")(max_iter=n_trees, early_stopping=False, random_state=0)


def measure_onnx(model, split):
    exported, to_export = timed(export.to_onnx, model)
    content, options = exported.SerializeToString(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, to_open = timed(onnxruntime.InferenceSession, content, options)
    inputs = export.onnx_inputs(exported, split.X_test)
    answers, to_run = timed(session.run, None, inputs)
    one_row = median_seconds(session.run, None, {name: values[:1] for name, values in inputs.items()})
    ours = model.predict(split.X_test) if split.regression else model.predict_proba(split.X_test)
    if not split.regression:
        np.testing.assert_array_equal(answers[0], model.predict(split.X_test))
    error = abs(answers[-1] - ours).max() / abs(ours).max()
    times = f"{to_export:.2f}", f"{to_open:.2f}", f"{1e6 * to_run / len(ours):.0f}", f"{1e6 * one_row:.0f}"
    return f"{len(content) / 1e6:.1f}", *times, f"{error:.0e}"


def measure_shap(model, split):
    to_explain = timed(export.explain, model, split.X_test[:EXPLAINED_ROWS])[1]
    try:
        exported, to_export = timed(export.to_shap, model)
    except ValueError:
        return f"{to_explain:.2f}", "refused", ""
    growth = sum(len(tree["features"]) for tree in exported["trees"]) / len(model._fitted().table.nodes)
    return f"{to_explain:.2f}", f"{to_export:.2f}", f"{growth:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--trees", nargs="+", type=int, default=[100])
    arguments = parser.parse_args()
    X = np.eye(2)
    export.explain(warm := en.DecisionTreeRegressor().fit(X, X[0]), X), export.to_onnx(warm)  # Imports.
    of_onnx = "ONNX, MB", "to_onnx, s", "session, s", "batch, µs a row", "one row, µs", "error"
    print_header("table", "model", "nodes", *of_onnx, f"explain {EXPLAINED_ROWS} rows, s", "to_shap, s", "growth")
    for name in arguments.tables:
        split = tables.load(arguments.folder, name, numbers_only=False)
        for n_trees in arguments.trees:
            for kind, model in models(split, n_trees):
                nodes = len(model.fit(split.X, split.y)._fitted().table.nodes)
                figures = *measure_onnx(model, split), *measure_shap(model, split)
                print_row(name, f"{kind} of {n_trees}", f"{nodes:,}", *figures)


if __name__ == "__main__":
    main()
