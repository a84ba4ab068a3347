"""Time and memory of `ensemblage predict` as a file grows, and of reading for `fit`. Needs Linux.

python benchmarks/command_line.py [reading] [csv] [csv.gz] [gbk.csv] [parquet]
"""

import gzip
import io
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from timing import median_seconds, own_process, peak_bytes, print_header, print_row, seconds

from ensemblage.cli.app import app
from ensemblage.cli.files import read_table
from ensemblage.cli.forms import read_columns
from ensemblage.cli.options import Hints

BLOCK_ROWS = 100_000
FORMATS = ["csv", "csv.gz", "gbk.csv", "parquet"]


def make_table(n_rows):
    """16 numbers, a category, a date and a target."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n_rows, 16)).round(4)).add_prefix("x")
    table["city"] = rng.choice(["北京", "上海", "广州", "深圳"], n_rows)
    table["day"] = np.datetime64("2024-01-01") + rng.integers(365, size=n_rows)
    return table.assign(y=np.where(table["x0"] * table["x1"] + rng.normal(size=n_rows) > 0, "yes", "no"))


def write_repeated(table, times, path):
    if path.suffix == ".parquet":
        return pq.write_table(pa.concat_tables([pa.table(table)] * times), path, use_dictionary=["city", "y"])
    header, rows = table.to_csv(index=False).encode("gbk" if "gbk" in path.name else "utf-8").split(b"\n", 1)
    pack = gzip.compress if path.suffix == ".gz" else bytes
    with path.open("wb") as file:
        file.writelines([pack(header + b"\n"), *[pack(rows)] * times])


def run(command):
    with redirect_stdout(io.StringIO()):
        app(command.split(), standalone_mode=False)


def predict(name):
    with redirect_stderr(io.StringIO()):
        run(f"predict small.ens {name} --out answers.csv")


def read(name):
    table = read_table(Path(name), ["y"])
    read_columns(table, dict.fromkeys(table.names), Hints())


def measure(name):
    """Seconds, and bytes beyond those of a process that has predicted a small file."""
    predict("small.csv")
    times = []
    peak = peak_bytes(lambda: times.append(seconds(predict, name)))
    return times[0], peak


def main(*parts):
    parts, table = parts or ["reading", *FORMATS], make_table(BLOCK_ROWS)
    write_repeated(table[:1000], 1, Path("small.csv"))
    run("fit small.csv --target y")
    if "reading" in parts:
        print_header("In a warm process", "Rows", "Seconds")
        print_row("predict, csv", "1,000", f"{median_seconds(predict, 'small.csv'):.3f}")
        print_row("reading for fit, csv", "1,000", f"{median_seconds(read, 'small.csv'):.3f}")
        for kind in ("csv", "parquet"):
            write_repeated(table, 5, Path(f"large.{kind}"))
            print_row(f"reading for fit, {kind}", f"{5 * BLOCK_ROWS:,}", f"{median_seconds(read, f'large.{kind}'):.2f}")

    print_header("predict", "Rows", "File (MB)", "Seconds", "Working memory (MB)")
    for kind in (kind for kind in FORMATS if kind in parts):
        for times in (10, 40):
            write_repeated(table, times, path := Path(f"large.{kind}"))
            with own_process() as process:
                time, peak = process.submit(measure, path.name).result()
            print_row(
                kind, f"{times * BLOCK_ROWS:,}", round(path.stat().st_size / 1e6), f"{time:.1f}", round(peak / 1e6)
            )
            path.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(*sys.argv[1:])
