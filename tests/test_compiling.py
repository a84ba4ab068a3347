import os
import subprocess
import sys
from pathlib import Path

ALL_KINDS_OF_INPUT = """
import ensemblage, joblib, numpy as np, scipy.sparse
from catalogue import AUTOMATIC, ESTIMATORS, WITHOUT_TARGET, answers, mixed, numbers, target

X, signal = numbers()
X.setflags(write=False)
thin = scipy.sparse.csc_array(np.hstack([X, np.eye(300)]))
for model in ESTIMATORS + AUTOMATIC + WITHOUT_TARGET:
    for table in (X, np.asfortranarray(X, np.float32), X[:, ::2], thin, mixed()[0]):
        model.fit(table, target(model, signal), abs(signal))
        (getattr(model, "decision_path", None) or model.predict)(table)
        joblib.dump(model, "model.pickle")
        answers(joblib.load("model.pickle", mmap_mode="r"), table)
        getattr(model, "feature_importances_", None)

ensemblage.AutoEnsembleClassifier(2).fit(mixed()[0], signal > 0)

for labels in (np.eye(3, dtype=int), np.eye(3, dtype=np.uint8).T, [["a"], ["b"]]):
    ensemblage.combine.plurality_vote(labels)

for table in (X, np.asfortranarray(X, np.float32), thin, mixed()[0]):
    forest = ensemblage.RandomForestRegressor(10).fit(table, signal)
    joblib.dump(forest.keep_targets(table, signal, abs(signal)), "model.pickle")
    for model in (ensemblage.merge(forest, forest), joblib.load("model.pickle", mmap_mode="r")):
        model.predict_interval(table), model.proximities(table, among=table)
    model.oob_permutation_importance(table, signal), model.oob_error_curve(table, signal)
"""


def test_warmup_compiles_everything_once_and_says_so_in_one_line(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(Path(__file__).parent)}

    def run(*arguments):
        options = {"env": environment, "cwd": tmp_path, "capture_output": True, "text": True, "check": True}
        return subprocess.run([sys.executable, *arguments], **options).stderr

    assert run("-m", "ensemblage", "warmup") == "ensemblage: compiling for this machine; this happens once.\n"
    assert run("-c", ALL_KINDS_OF_INPUT) == ""


def test_the_library_loads_nothing_that_only_files_and_commands_need():
    unneeded = {"dask", "duckdb", "jinja2", "matplotlib", "onnx", "skops", "typer", "ensemblage.cli"}
    script = f"from ensemblage import *; import sys; print({unneeded} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
