"""`ensemblage demo`: fit and predict on the breast cancer table that scikit-learn ships."""

import csv
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pyarrow as pa
from sklearn.datasets import load_breast_cancer

from ensemblage.cli.account import Account
from ensemblage.cli.console import say
from ensemblage.cli.fit import fit_file
from ensemblage.cli.options import Hints, Plan, Query
from ensemblage.cli.output import write_table
from ensemblage.cli.predict import predict_file

_HELD_OUT_EVERY = 5
_SECONDS = 10


def run_demo() -> None:
    data = load_breast_cancer()
    columns = dict(zip(data.feature_names, data.data.T, strict=True))
    table = pa.table(columns | {"diagnosis": data.target_names[data.target]})
    held_out = np.arange(len(table)) % _HELD_OUT_EVERY == 0
    new = table.filter(held_out)
    training, unseen, model, answers = map(Path, ["tumours.csv", "new.csv", "tumours.ens", "answers.csv"])

    with tempfile.TemporaryDirectory(prefix="ensemblage-") as folder, chdir(folder):
        write_table(table.filter(~held_out), training)
        write_table(new.drop_columns("diagnosis"), unseen)
        say(f"The Wisconsin breast cancer table: {len(table)} tumours, of which {len(new)} are held out.")
        say(f"\n$ ensemblage fit {training} --target diagnosis --time-limit {_SECONDS}")
        fit_file(training, model, Plan("diagnosis", time_limit=_SECONDS), Hints(), Account())
        say(f"\n$ ensemblage predict {model} {unseen} --out {answers}")
        predict_file(model, unseen, answers, Query(), Hints(), Account())
        lines = answers.read_text(encoding="utf-8").splitlines()

    truth = new["diagnosis"].to_pylist()
    right = sum(row["prediction"] == label for row, label in zip(csv.DictReader(lines), truth, strict=True))
    say("\n".join([f"$ head -6 {answers}", *lines[:6]]))
    say(f"\n{right} of the {len(new)} held-out tumours are diagnosed correctly.")
