"""fit and predict with --scheduler."""

import json
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from catalogue import mixed
from clusters import two_workers

import ensemblage as en


@pytest.fixture(scope="module")
def scheduler():
    with two_workers() as client:
        yield f"--scheduler {client.scheduler.address}"


@pytest.fixture
def table():
    """Also as all.parquet, and as a folder whose files are sorted by label."""
    X, signal = mixed(1200)
    table = X.assign(id=[f"row {row}" for row in range(1200)], cost=signal, y=np.digitize(signal, [2, 3.5]) * 1.0)
    table = table.sort_values("y", ignore_index=True)
    table.loc[:9, ["y", "cost"]] = np.nan
    table.loc[500, "y"] = 7
    table.to_parquet("all.parquet")
    Path("parts/later").mkdir(parents=True)
    for name, first, end in [("a", 0, 10), ("b", 10, 10), ("c", 10, 700), ("later/d", 700, 1200)]:
        table[first:end].to_parquet(f"parts/{name}.parquet", row_group_size=100, index=False)
    Path("parts/_SUCCESS").touch()
    Path("parts/.a.parquet").write_text("a checksum")
    return table


@pytest.mark.parametrize("model", [None, "forest"])
def test_a_folder_gives_a_model_for_plain_predict(run, scheduler, table, model):
    facts = json.loads(run(f"fit parts --target y --drop cost --sample-rows 400 --json {scheduler}", model=model).out)
    assert facts["samples"] == {"count": 3, "size": 397, "rows": 1190}
    assert facts["task"]["classes"] == ["0", "1", "2", "7"] and "set aside" in facts["readings"]["id"]
    assert "score" not in facts
    local = run("predict parts.ens all.parquet --keep id")
    assert np.mean(np.array(local.predictions, float) == table["y"]) > 0.85
    assert run(f"predict parts.ens parts --keep id {scheduler}").out == local.out


def test_a_small_folder_gives_the_local_model(run, scheduler, table, monkeypatch):
    monkeypatch.setattr("ensemblage.cli.parquet._RUN_BYTES", 10_000)
    run(f"fit parts --target cost --drop y {scheduler}")
    run("fit all.parquet --target cost --drop y")
    run(f"predict parts.ens parts --out answers.parquet {scheduler}")
    assert pd.read_parquet("answers.parquet")["prediction"].tolist() == list(
        map(float, run("predict all.ens all.parquet").predictions)
    )
    assert en.load("parts.ens").schema_ == en.load("all.ens").schema_


def test_faults_in_the_files_are_placed(run, scheduler, table):
    table.assign(size=np.where(table.index == 1101, np.inf, 1.0)).to_parquet("parts/e.parquet")
    assert "row 1102" in run(f"fit parts --target y {scheduler}", 1).err
    table.drop(columns="shop").to_parquet("parts/e.parquet")
    assert "e.parquet has no column 'shop'" in run(f"fit parts --target y {scheduler}", 1).err
    table.assign(size="large").to_parquet("parts/e.parquet")
    assert "do not make one table" in run(f"fit parts --target y {scheduler}", 1).err
    Path("parts/e.parquet").write_text("no table")
    assert "e.parquet is not a readable Parquet file" in run(f"fit parts --target y {scheduler}", 1).err
    assert not Path("parts.ens").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model auto", "--model auto does not work with --scheduler"),
        ("--group shop", "--group does not work"),
        ("--report a.html", "--report does not work"),
        ("--out parts/a.parquet", "it is also an input"),
        ("--target why", "has no column 'why'"),
    ],
)
def test_refusals(run, scheduler, table, options, message):
    assert message in run(f"fit parts --target y {options} {scheduler}", 1).err


def test_an_unreachable_scheduler(run, table, monkeypatch):
    monkeypatch.setattr("ensemblage.cli.cluster._SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # Ours, and not listening.
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert (
            f"Cannot reach a Dask scheduler at {address}" in run(f"fit parts --target y --scheduler {address}", 1).err
        )


def test_a_folder_needs_a_scheduler(run, table):
    run("fit all.parquet --target y --trees 2")
    for command in ("fit parts --target y", "predict all.ens parts"):
        assert "--scheduler ADDRESS" in run(command, 1).err
    assert "needs --scheduler" in run("fit all.parquet --target y --sample-rows 5", 2).err
