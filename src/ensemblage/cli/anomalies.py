"""`ensemblage anomalies`: a table in; each row's score, flag and leading columns out."""

import re
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa

from ensemblage.cli.account import Voice, tell, tell_columns
from ensemblage.cli.console import InputError, counted, listed, quoted, remark, say
from ensemblage.cli.files import read_table
from ensemblage.cli.forms import read_columns, wanted_forms
from ensemblage.cli.options import Hints, Search
from ensemblage.cli.output import check_writable, is_parquet, write_table
from ensemblage.cli.table import Table
from ensemblage.forests.isolation import IsolationForest

_LEADING_COLUMNS = 3
_MINOR_SHARE = 0.1  # Of the first column's part. What is less is noise from the random cuts.
_CELLS_AT_ONCE = 2**22
_LONGEST_VALUE = 30
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")


def search_file(path: Path, out: Path | None, search: Search, hints: Hints) -> None:
    if out:
        check_writable(out, inputs=[path])
        is_parquet(out)  # Refuses any other suffix than ours.
    table = read_table(path, [*search.drop, *search.text], hints.encoding)
    if table.separator and table.names and all(map(_NUMBER.fullmatch, table.names)):
        remark(f"{path}: {listed(table.names)} are read as column names. If they are data, add a header above them.")
    columns = read_columns(table, wanted_forms(table, search.drop, search.text), hints)
    X = pa.table({name: column.values for name, column in columns.items() if column.values.null_count < len(table)})
    if not X.num_columns:
        raise InputError(f"{path} has no column to learn from.")

    model = IsolationForest(
        search.trees, contamination=search.share or "auto", random_state=search.seed, verbose=sys.stderr.isatty()
    ).fit(X)
    scores, leading = model.anomaly_score(X), _leading_columns(model, X)
    flags, names = scores > -model.offset_, pa.array(X.column_names)
    reasons = {f"column_{rank}": names.take(pa.array(own, mask=own < 0)) for rank, own in enumerate(leading.T, 1)}
    write_table(pa.table({"score": scores, "is_anomaly": flags.view(np.int8)} | reasons), out)

    voice = say if out else remark  # Without a file, standard output is the table's.
    tell("Table", f"{path}: {counted(len(X), 'row')}, {counted(X.num_columns, 'column')}", voice)
    tell_columns(columns, set(X.column_names), voice)
    tell(
        "Flagged", f"{counted(flags.sum(), 'row')} ({flags.mean():.1%}) with a score above {-model.offset_:.3f}", voice
    )
    if out:
        tell("Saved", f"each row's score, flag and leading columns in {out}", voice)
    top = np.argsort(-scores, kind="stable")[: search.top].tolist()
    _show_rows([(row, scores[row], flags[row], _cells(table, X, row, leading[row])) for row in top], voice)


def _leading_columns(model: IsolationForest, X: pa.Table) -> np.ndarray:
    """By row and rank, the columns that raised the score most; -1 once no other did much."""
    leading, step = np.full((len(X), _LEADING_COLUMNS), -1), 1 + _CELLS_AT_ONCE // X.num_columns
    for first in range(0, len(X), step):
        parts = model.explain(X[first : first + step])
        order = np.argsort(-parts, kind="stable")[:, :_LEADING_COLUMNS]
        parts = np.take_along_axis(parts, order, axis=1)
        matters = (parts > 0) & (parts >= _MINOR_SHARE * parts[:, :1])
        leading[first : first + step, : order.shape[1]] = np.where(matters, order, -1)
    return leading


def _cells(table: Table, X: pa.Table, row: int, positions: np.ndarray) -> str:
    """As the file spells them."""

    def cell(name: str) -> str:
        if not X[name][row].is_valid:
            return f"{quoted(name)} is missing"
        text = str(table[name][row].as_py()).strip()
        return f"{quoted(name)} = {quoted(text, _LONGEST_VALUE) if X[name].type == pa.string() else text}"

    return ", ".join(cell(X.column_names[position]) for position in positions if position >= 0)


def _show_rows(rows: list[tuple[int, float, bool, str]], voice: Voice) -> None:
    if rows:
        voice("")
        tell("Row", "Score  Flag  Leading columns", voice)
    for row, score, flag, cells in rows:
        tell(str(row + 1), f"{score:.3f}  {'yes' if flag else 'no':<4}  {cells}".rstrip(), voice)
