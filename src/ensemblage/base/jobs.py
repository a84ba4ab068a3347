"""How many threads `n_jobs` means."""

import functools
import os
from typing import Any

import joblib
from joblib.parallel import get_active_backend

_FEW_ROWS = 16


@functools.cache
def _cores(process: int) -> int:
    """Within the CPU affinity and a container's quota. Reading those is slow, so each process does it once."""
    return joblib.cpu_count()


def count_threads(n_jobs: int | None) -> int:
    """None is every core that is this caller's to use; -1 is all cores, -2 all but one, and so on."""
    cores = _cores(os.getpid())
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    backend, configured = get_active_backend()
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdigit():  # joblib gives each of its worker processes its share this way.
        cores = min(cores, max(int(limit), 1))
    elif backend.nesting_level:  # Other joblib workers share the cores with their siblings.
        cores = 1
    n_jobs = n_jobs or configured or -1
    return min(n_jobs, cores) if n_jobs > 0 else max(cores + 1 + int(n_jobs), 1)


def threads_to_predict(matrix: Any, n_jobs: int | None = None) -> int:
    """A few rows take less time than finding out how many cores there are."""
    return 1 if matrix.shape[0] < _FEW_ROWS else count_threads(n_jobs)
