"""What goes wrong around the library: full disks, kills, damaged files, stale caches and absurd tables."""

import os
import shutil
import signal
import subprocess
import sys
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import fuzzing
import numpy as np
import pytest
from catalogue import ESTIMATORS, WITHOUT_TARGET, answers, mixed, numbers, target
from joblib.parallel import ThreadingBackend, parallel_config
from numpy.testing import assert_array_equal
from pinning import FOLDER, ROWS, pinned
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import Ridge

import ensemblage as en

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and signals")

TREE = FOLDER / "format-1-tree-classes.ens"
COMPILING = "ensemblage: compiling for this machine; this happens once.\n"


def run(script, folder, **environment):
    options = {"cwd": folder, "env": os.environ | environment, "capture_output": True, "text": True, "timeout": 300}
    return subprocess.run([sys.executable, "-c", script], **options)


SAVE_PAST_A_LIMIT = f"""
import os, resource, signal, ensemblage as en
model = en.load({str(TREE)!r})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
try:
    en.save(model, "model")
except OSError as error:
    print(error.strerror, os.listdir(), flush=True)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # Now the write that passes the limit kills the process.
en.save(model, "model")
"""


def test_a_full_disk_or_a_kill_during_save_leaves_the_earlier_file(tmp_path):
    (tmp_path / "model").write_text("earlier")
    process = run(SAVE_PAST_A_LIMIT, tmp_path)
    assert (process.stdout, process.returncode) == ("File too large ['model']\n", -signal.SIGXFSZ)
    assert (tmp_path / "model").read_text() == "earlier"
    with pytest.raises(OSError, match="No space"):
        en.save(en.load(TREE), "/dev/full")


def test_damaged_files_are_refused_or_sound(tmp_path):
    files = pinned()
    is_refused = Counter(fuzzing.trial(files, seed, tmp_path / "model") for seed in range(500))
    assert min(is_refused[True], is_refused[False]) > 50


class TestTheCompileCache:
    """Each runs a copy of the package, which starts with no cache. Drawing a sample compiles the quickest."""

    DRAW = "from ensemblage.engine.sampling import choose; print(choose(0, 4, 2).sum())"

    @pytest.fixture
    def package(self, tmp_path, monkeypatch):
        monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
        ignored = shutil.ignore_patterns("*.nb[ci]")
        return shutil.copytree(Path(en.__file__).parent, tmp_path / "ensemblage", ignore=ignored)

    def test_an_upgrade_under_a_running_process_leaves_no_stale_code(self, package):
        upgrade = """
import pathlib, ensemblage.engine.sampling
source = pathlib.Path("ensemblage/engine/random.py")
source.write_text(source.read_text() + "\\n@inlined\\ndef below(word, limit):\\n    return -9\\n")
"""
        assert run(upgrade + self.DRAW, package.parent).stdout == "2\n"
        assert run(self.DRAW, package.parent).stdout == "4\n"

    def test_files_that_were_cut_short_are_replaced(self, package):
        run(self.DRAW, package.parent)
        for pattern, size in (("*.nbc", 100), ("*.nbi", 0)):
            for file in package.rglob(pattern):
                os.truncate(file, size)
            process = run(self.DRAW, package.parent)
            assert (process.stdout, process.stderr) == ("2\n", COMPILING)
        assert run(self.DRAW, package.parent).stderr == ""

    def test_workers_that_all_start_cold_leave_a_cache_that_serves_the_next(self, package):
        with ThreadPoolExecutor(3) as pool:
            assert {process.stdout for process in pool.map(run, [self.DRAW] * 3, [package.parent] * 3)} == {"2\n"}
        assert run(self.DRAW, package.parent).stderr == ""


@pytest.mark.parametrize("file", pinned(), ids=lambda file: file.stem)
def test_sixteen_threads_on_a_model_that_has_never_predicted(file):
    """So they race for all that it works out on first use."""
    X, model, start = mixed(1000)[0], en.load(file), Barrier(16)

    def answer(thread):
        start.wait()
        return answers(model, X[: 1000 if thread % 2 else 8])

    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(answer, range(16)))
    expected = answers(en.load(file), X)
    for result in results:
        assert_array_equal(result, expected[: len(result)])


def test_a_file_cannot_ask_for_more_workers_than_there_is_work(tmp_path):
    class Counting(ThreadingBackend):
        def configure(self, n_jobs=1, **options):
            asked.append(n_jobs)
            return super().configure(min(n_jobs, 2), **options)

    asked = []
    en.save(en.load(FOLDER / "format-1-bagging-numbers.ens").set_params(n_jobs=2**16), tmp_path / "model")
    with parallel_config(Counting()):
        en.load(tmp_path / "model").predict(ROWS)
    assert asked == [max(os.cpu_count(), 2)]


def one_cell(*shape):
    return sparse.coo_array(([1.0], ([0], [0])), shape)


def all_alike(*shape):
    return np.broadcast_to(1.0, shape)


class TestLimits:
    @pytest.mark.parametrize(
        ("X", "cause"),
        [
            (one_cell(2**28, 5), "268,435,456 rows"),
            (all_alike(2**28, 5), "268,435,456 rows"),
            (one_cell(9, 10**12), "1,000,000,000,000 columns"),
            (all_alike(9, 10**12), "1,000,000,000,000 columns"),
            (all_alike(10**7, 10**6), "10,000,000,000,000 cells"),
        ],
    )
    def test_a_fit_refuses_an_enormous_table_unread(self, X, cause):
        others = en.AutoEnsembleRegressor(), en.BaggingRegressor(Ridge()), en.AdaBoostRegressor(Ridge())
        tracemalloc.start()
        for model in (*ESTIMATORS, *WITHOUT_TARGET, *others, en.Pool([Ridge()])):
            with pytest.raises(ValueError, match=f"{cause}.*at most"):
                clone(model).fit(X, all_alike(X.shape[0]))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 10**7

    @pytest.mark.parametrize("make", [one_cell, all_alike])
    def test_so_does_a_prediction(self, make):
        for file in pinned():
            with pytest.raises(ValueError, match=r"1,000,000,000,000 rows.*at most"):
                answers(en.load(file), make(10**12, ROWS.shape[1]))

    @pytest.mark.parametrize("model", [en.RandomForestRegressor(), en.BaggingRegressor()])
    def test_a_target_too_large_to_average_is_refused(self, model):
        X = np.arange(30.0)[:, None]
        assert np.isfinite(model.fit(X, X[:, 0] * 1e304).predict(X)).all()
        with pytest.raises(ValueError, match="y is too large to add up"):
            model.fit(X, X[:, 0] * 5e306)

    def test_a_linear_answer_that_would_overflow_is_refused(self):
        X, signal = numbers()
        model = en.MultiResponseLinearRegression()
        with pytest.raises(ValueError, match="too large for the coefficients"):
            model.fit(X / 1e9, target(model, signal)).predict_proba(X * 1e300)
