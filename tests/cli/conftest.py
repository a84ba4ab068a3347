import csv
import io
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest

from ensemblage.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))

    @property
    def predictions(self):
        return [row["prediction"] for row in self.rows]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    """Run a command in this process, after writing each keyword's text to a CSV file of that name.

    A fit that names no model gets `model`: a forest is quick, and most tests are about reading and writing files.
    """

    def run(command, status=0, model="forest", **files):
        if model and command.startswith("fit ") and "--model" not in command:
            command += f" --model {model}"
        for stem, text in files.items():
            Path(f"{stem}.csv").write_text(text, encoding="utf-8")
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(command))
        outcome = Outcome(stop.value.code, *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run
