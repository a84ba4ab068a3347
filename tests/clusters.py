"""A real cluster for tests, and objects that report from its workers, which can import this module."""

import os
import signal
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression

# Even without a dashboard, a scheduler would take port 8787 for its health checks.
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}


@contextmanager
def two_workers():
    with (
        mock.patch.dict(os.environ),  # Dask sets the workers' variables in this process too.
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        yield client


def worker_pids(client):
    return set(client.run(os.getpid).values())


def sign(folder):
    Path(folder, f"{os.getpid()}-{uuid.uuid4().hex}").touch()


def signatures(folder):
    """The process of each signature."""
    return [int(path.name.partition("-")[0]) for path in Path(folder).iterdir()]


class Signed(LogisticRegression):
    """Knows which process fitted it."""

    def fit(self, X, y, sample_weight=None):
        time.sleep(0.05)
        self.pid_ = os.getpid()
        return super().fit(X, y, sample_weight)


def _arrive(folder, value):
    sign(folder)
    return Traveller(folder, value)


class Traveller:
    """Signs each time that it is unpickled."""

    def __init__(self, folder, value=None):
        self.folder, self.value = folder, value

    def __deepcopy__(self, _):
        return self

    def __reduce__(self):
        return _arrive, (self.folder, self.value)


class Witness(ClassifierMixin, BaseEstimator):
    """Keeps what it was fitted on."""

    def __init__(self, random_state=0):
        self.random_state = random_state

    def fit(self, X, y, sample_weight=None, groups=None):
        self.X_, self.y_, self.weights_, self.groups_, self.classes_ = X, y, sample_weight, groups, np.unique(y)
        self.pid_ = os.getpid()
        return self

    def predict(self, X):
        return self.classes_[np.zeros(len(X), int)]


def read_or_die(part: pd.DataFrame, folder, victim, after):
    """The worker with the id `victim` is killed once the cluster has read so many partitions."""
    sign(folder)
    if os.getpid() == victim and len(signatures(folder)) > after:
        os.kill(victim, signal.SIGKILL)
    return part
