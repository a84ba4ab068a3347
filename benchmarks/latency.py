"""Microseconds to predict 1 to 100 rows with 100 trees or rounds, beside the peers' quickest calls.

    python benchmarks/latency.py FOLDER [--tables NAME ...]

FOLDER is as for forests.py. Successive calls get different rows, since a repeated row flatters code that branches.
"""

import argparse
import functools
import math
import statistics
import time
import warnings
from contextlib import ExitStack

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import tables
from timing import own_process, print_header, print_row

OURS = "ensemblage"
PEERS = {"booster": ["oneDAL", "LightGBM", "XGBoost", "CatBoost"], "forest": ["oneDAL"]}
TABLES = ["phoneme", "concrete", "adult", "diamonds", "hpc_jobs", "letter", "synthetic_wide"]
BATCHES = [("array", 1), ("array", 2), ("array", 10), ("array", 30), ("array", 100), ("frame", 1), ("frame", 100)]
LIBRARIES = {"pandas": lambda frame: frame, "Polars": pl.from_pandas, "Arrow": pa.Table.from_pandas}
MOST_CELLS, MOST_ROWS = 10**6, 5000  # To fit on.
N_CALLS, TURNS = 100, 3


@functools.lru_cache(2)
def load(folder, name, numbers_only):
    split = tables.load(folder, name, numbers_only=numbers_only)
    n_rows = min(MOST_ROWS, MOST_CELLS // split.X.shape[1])
    return split._replace(X=split.X[:n_rows], y=split.y[:n_rows], X_test=split.X_test[:250].copy())


def fit_ours(family, split):
    import ensemblage

    role = "Regressor" if split.regression else "Classifier"
    if family == "forest":
        return getattr(ensemblage, f"RandomForest{role}")(n_jobs=1, random_state=0).fit(split.X, split.y)
    return getattr(ensemblage, f"HistGradientBoosting{role}")(early_stopping=False, n_jobs=1).fit(split.X, split.y)


def fit_onedal_forest(split):
    import daal4py

    task, classes = ("regression", ()) if split.regression else ("classification", (int(split.y.max()) + 1,))
    columns = {"featuresPerNode": split.X.shape[1]} if split.regression else {}  # As ours draws them.
    shape = {"nTrees": 100, "method": "hist", "minObservationsInLeafNode": 1, **columns}
    training = getattr(daal4py, f"decision_forest_{task}_training")(*classes, fptype="float", **shape)
    model = training.compute(split.X, split.y[:, None].astype(np.float32)).model
    # An algorithm is quicker when it is reused, and then takes only the number of rows that it first had.
    algorithm = functools.cache(lambda _: getattr(daal4py, f"decision_forest_{task}_prediction")(*classes, "float"))
    return lambda X: algorithm(len(X)).compute(X, model).prediction


def fit_peer(library, family, split):
    """Its quickest call, which gives raw scores if it can. oneDAL converts LightGBM's booster."""
    role = "Regressor" if split.regression else "Classifier"
    if library == "XGBoost":
        import xgboost

        shape = {"max_leaves": 31, "max_depth": 0, "grow_policy": "lossguide", "learning_rate": 0.1}
        booster = getattr(xgboost, f"XGB{role}")(n_jobs=1, **shape).fit(split.X, split.y).get_booster()
        return functools.partial(booster.inplace_predict, predict_type="margin", validate_features=False)
    if library == "CatBoost":
        import catboost

        quiet = {"verbose": 0, "allow_writing_files": False}
        model = getattr(catboost, f"CatBoost{role}")(100, 0.1, depth=5, thread_count=1, **quiet).fit(split.X, split.y)
        return functools.partial(model.predict, prediction_type="RawFormulaVal", thread_count=1)
    import daal4py
    import lightgbm

    daal4py.daalinit(1)
    if family == "forest":
        return fit_onedal_forest(split)
    model = getattr(lightgbm, f"LGBM{role}")(n_jobs=1, verbose=-1).fit(split.X, split.y)
    if library == "LightGBM":
        return functools.partial(model.booster_.predict, raw_score=True, num_threads=1)
    return daal4py.mb.convert_model(model).predict


def batches(X, form, n_rows, library):
    cut = [X[first : first + n_rows].copy() for first in range(0, N_CALLS, 1 + n_rows // 5)]
    if form == "frame":
        return list(map(pd.DataFrame, cut))
    return list(map(np.asfortranarray, cut)) if library == "CatBoost" else cut


@functools.lru_cache(1)
def prepare(library, family, folder, name):
    """By job, a call and its inputs. All but our dicts are float32, with text coded and gaps filled."""
    warnings.simplefilter("ignore")
    split, jobs = load(folder, name, True), {}
    if library == OURS:
        model, raw = fit_ours(family, split), load(folder, name, False)
        predict, rows = model.predict, list(split.X_test[:N_CALLS])
        jobs["one"] = model.predict_one, rows
        jobs["chances"] = getattr(model, "predict_proba_one", model.predict_one), rows
        named = raw._replace(X=pd.DataFrame(raw.X))
        jobs["dict"] = fit_ours(family, named).predict_one, pd.DataFrame(raw.X_test[:N_CALLS]).to_dict("records")
        predict = getattr(model, "predict_proba", predict)  # The slower of the two.
    else:
        predict = fit_peer(library, family, split)
    return jobs | {job: (predict, batches(split.X_test, *job, library)) for job in BATCHES}


def microseconds(call, inputs):
    """A call's mean over the inputs, in the median of as many passes as fit in 10 ms. A first pass is not counted."""
    passes = []
    while len(passes) < 2 or sum(passes[1:]) < 0.01:
        start = time.perf_counter()
        for each in inputs:
            call(each)
        passes.append(time.perf_counter() - start)
    return 1e6 * statistics.median(passes[1:]) / len(inputs)


def measure(*arguments):
    jobs = prepare(*arguments)
    return {job: microseconds(call, inputs[:10] if "frame" in job else inputs) for job, (call, inputs) in jobs.items()}


def take_turns(processes, family, folder, name):
    """By library and job, the median over the turns."""
    runs = {library: [] for library in [OURS, *PEERS[family]]}
    for _ in range(TURNS):
        for library, own in runs.items():
            own.append(processes[library].submit(measure, library, family, folder, name).result())
    return {key: {job: statistics.median(run[job] for run in own) for job in own[0]} for key, own in runs.items()}


def measure_text(folder, name):
    """By number of rows and library, our booster's `predict` on a frame as it is."""
    split = tables.load(folder, name, numbers_only=False)
    predict = fit_ours("booster", load(folder, name, False)).predict
    frames = [split.X[:n_rows].reset_index(drop=True) for n_rows in (1, 100, 10_000)]
    return {
        len(frame): [microseconds(predict, [convert(frame)] * 5) for convert in LIBRARIES.values()] for frame in frames
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--tables", nargs="+", default=TABLES)
    arguments, results = parser.parse_args(), {}
    with ExitStack() as stack:
        processes = {library: stack.enter_context(own_process()) for library in [OURS, *PEERS["booster"]]}
        for name in arguments.tables:
            for family in PEERS:
                results[name, family] = take_turns(processes, family, arguments.folder, name)

    def best_peer(times, job):
        return min((own[job], library) for library, own in times.items() if library != OURS)

    def beside(ours, theirs):
        return f"{ours:.{1 if ours < 100 else 0}f} (**{math.floor(10 * theirs / ours) / 10}**)"

    print_header("Table", "Model", "Fastest peer", "Array", "Dict", "`predict_proba_one`")
    for key, times in results.items():
        theirs, peer = best_peer(times, BATCHES[0])
        print_row(
            *key, f"{theirs:.1f}, {peer}", *(beside(times[OURS][job], theirs) for job in ("one", "dict", "chances"))
        )
    print_header("Table", "Model", *(f"{form.capitalize()} of {n_rows}" for form, n_rows in BATCHES))
    for key, times in results.items():
        print_row(*key, *(beside(times[OURS][job], best_peer(times, job)[0]) for job in BATCHES))
    print_header("Rows of adult", *LIBRARIES)
    for n_rows, times in measure_text(arguments.folder, "adult").items():
        print_row(f"{n_rows:,}", *(f"{each:,.0f}" for each in times))


if __name__ == "__main__":
    main()
