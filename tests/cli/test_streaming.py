import csv
import gzip
import io
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ensemblage.cli import files

TRAINING = "day,town,y\n" + "".join(
    f"{day:02}/01/2024,{'北京' if day % 2 else '007'},{day // 9}\n" for day in range(1, 29)
)
NEW = 'Title\nid,day,town\n1,2/1/24,北京\n"2\n""b""",20/1/24,007\n,,\nid,day,town\n5" x,,广州\n4,28/1/24,007\n\n'


@pytest.fixture
def small_batches(monkeypatch):
    return lambda size=16: monkeypatch.setattr(files, "BATCH_BYTES", size)


@pytest.fixture
def fitted(run):
    run("fit t.csv --target y --trees 5", t=TRAINING)


@pytest.mark.usefixtures("fitted")
@pytest.mark.parametrize(
    ("encoding", "pack"), [("utf-8", bytes), ("utf-16", gzip.compress), ("utf-8-sig", gzip.compress)]
)
def test_batches_change_neither_answers_nor_remarks(run, small_batches, monkeypatch, encoding, pack):
    whole = run("predict t.ens new.csv --keep id", new=NEW)
    assert [row["id"] for row in whole.rows] == ["1", '2\n"b"', '5" x', "4"]
    assert "1 row had a category" in whole.err and whole.err.count("1 repeated header") == 1
    Path("new.csv").write_bytes(pack(NEW.replace("\n", "\r\n").encode(encoding)))
    small_batches()
    monkeypatch.setattr(files, "MAX_BYTES", 10)
    monkeypatch.setattr("ensemblage.cli.predict._ANSWERS_AT_ONCE", 1)
    parts = run("predict t.ens new.csv --keep id")
    assert (parts.out, sorted(parts.err.splitlines())) == (whole.out, sorted(whole.err.splitlines()))


@pytest.mark.usefixtures("fitted")
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet_streams_in_and_out(run, small_batches, pack):
    whole = run("predict t.ens t.csv")
    table = pd.read_csv("t.csv", dtype=str, parse_dates=["day"], dayfirst=True).assign(id=range(28))
    Path("new.parquet").write_bytes(pack(table.to_parquet(row_group_size=11)))
    small_batches(200)
    run("predict t.ens new.parquet --keep id --out answers.parquet")
    answers = pq.read_table("answers.parquet")
    assert answers["id"] == pa.chunked_array([range(28)])
    assert answers["probability_1"].to_pylist() == [float(row["probability_1"]) for row in whole.rows]


def test_a_later_batch_settles_or_contradicts_the_order_of_dates(run, small_batches):
    rows = "day\n" + "01/02/2024\n" * 9 + "01/31/2024\n"
    run("fit iso.csv --target y --model tree", iso="day,y\n2024-01-02,a\n2024-01-31,b\n")
    run("fit dmy.csv --target y --model tree", dmy="day,y\n02/01/2024,a\n31/01/2024,b\n")
    small_batches()
    assert run("predict iso.ens new.csv", new=rows).predictions == ["a"] * 9 + ["b"]
    assert "line 2: '01/02/2024'" in run("predict dmy.ens new.csv", 1).err


@pytest.mark.usefixtures("fitted")
@pytest.mark.parametrize("out", ["", "--out old.csv", "--out answers.parquet"])
@pytest.mark.parametrize("last", ["soon,007", "007", '20/01/2024,"007'])
def test_a_late_fault_names_its_line_and_writes_nothing(run, small_batches, out, last):
    small_batches(64)
    text = "day,town\n" + '20/01/2024,"two\nlines"\n' * 5 + f"{last}\n"
    failure = run(f"predict t.ens new.csv {out}", 1, new=text, old="old")
    assert "line 12:" in failure.err and not failure.out
    assert sorted(path.name for path in Path().iterdir()) == ["new.csv", "old.csv", "t.csv", "t.ens"]
    assert Path("old.csv").read_text() == "old"


@settings(max_examples=12, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('a",\n é', max_size=4), min_size=1, max_size=9), st.integers(1, 20), st.booleans())
def test_any_cells_survive_any_cut(small_batches, cells, size, alone):
    cells = ["first", *cells, "last"]
    text = io.StringIO()
    csv.writer(text).writerows([cell] if alone else [cell, "1"] for cell in ["x", *cells])
    Path("t.csv").write_bytes(text.getvalue().encode())
    small_batches(size)
    with files.open_batches(Path("t.csv"), ["x"], None, None) as batches:
        assert [cell or "" for table in batches() for cell in table["x"].to_pylist()] == cells


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_empty_lines_of_a_single_column_are_rows_in_any_batch(small_batches, size):
    Path("t.csv").write_text("x\n\n1\n\n\n2\n\n3\n\n\n\n")
    small_batches(size)
    with files.open_batches(Path("t.csv"), ["x"], None, None) as batches:
        cells = [cell for table in batches() for cell in table["x"].to_pylist()]
    assert cells == [None, "1", None, None, "2", None, "3"]


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdin")
@pytest.mark.usefixtures("fitted")
def test_pipes_in_and_out(run):
    command = [sys.executable, "-m", "ensemblage", "predict", "t.ens", "/dev/stdin", "--out", "/dev/stdout"]
    piped = subprocess.run(command, input=gzip.compress(TRAINING.encode()), capture_output=True, check=True)
    assert piped.stdout.decode() == run("predict t.ens t.csv").out
