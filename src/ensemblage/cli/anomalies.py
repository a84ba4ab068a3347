"""`ensemblage anomalies`: a table in; each row's score, flag and leading columns out."""

import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ensemblage.cli.account import Account, Line
from ensemblage.cli.console import listed, quoted, remark
from ensemblage.cli.features import choose_features, wanted_forms
from ensemblage.cli.files import read_table
from ensemblage.cli.forms import read_columns
from ensemblage.cli.kept import after_kept, kept_columns
from ensemblage.cli.options import Hints, Search
from ensemblage.cli.output import check_writable, is_parquet, write_table
from ensemblage.cli.table import Table
from ensemblage.forests.isolation import IsolationForest

_LEADING_COLUMNS = 3
_MINOR_SHARE = 0.1  # Of the first column's part. What is less is noise from the random cuts.
_CELLS_AT_ONCE = 2**22
_LONGEST_VALUE = 30
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")


def search_file(path: Path, out: Path | None, search: Search, hints: Hints, account: Account) -> None:
    if out:
        check_writable(out, inputs=[path])
        is_parquet(out)  # Refuses any other suffix than ours.
    table = read_table(path, [*search.drop, *search.text, *search.keep], hints.encoding, hints.sheet)
    if table.separator and table.names and all(map(_NUMBER.fullmatch, table.names)):
        remark(f"{path}: {listed(table.names)} are read as column names. If they are data, add a header above them.")
    kept, wanted = kept_columns(table, search.keep), wanted_forms(table, search.drop, search.text)
    X, _, readings = choose_features(table, read_columns(table, wanted, hints), wanted)

    model = IsolationForest(
        search.trees, contamination=search.share or "auto", random_state=search.seed, verbose=sys.stderr.isatty()
    ).fit(X)
    scores, leading, threshold = model.anomaly_score(X), _leading_columns(model, X), -float(model.offset_)
    flags, names = scores > threshold, pa.array(X.column_names)
    reasons = {f"column_{rank}": names.take(pa.array(own, mask=own < 0)) for rank, own in enumerate(leading.T, 1)}
    if out or not account.is_json:  # Standard output holds one thing.
        write_table(after_kept(kept, pa.table({"score": scores, "is_anomaly": flags.view(np.int8)} | reasons)), out)

    size = "{path}: {rows:counted row}, {columns:counted column}"
    account.tell("Table", size, path=str(path), rows=len(X), columns=X.num_columns)
    account.tell_readings(readings)
    flagged = "{rows:counted row} ({share:.1%}) with a score above {threshold:.3f}"
    account.tell("Flagged", flagged, rows=int(flags.sum()), share=float(flags.mean()), threshold=threshold)
    if out:
        account.tell("Saved", "each row's score, flag and leading columns in {path}", path=str(out))
    top = [
        {
            "row": row + 1,
            "score": float(scores[row]),
            "is_anomaly": bool(flags[row]),
            "kept": {name: _cell(table, name, row) for name in kept},
            "leading": _leading_cells(table, X, row, leading[row]),
        }
        for row in np.argsort(-scores, kind="stable")[: search.top].tolist()
    ]
    account.tell_lines("top", top, partial(_top_lines, X.schema))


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


def _cell(table: Table, name: str, row: int) -> str | None:
    """As the file spells it."""
    return None if (cell := table[name][row].as_py()) is None else str(cell).strip()


def _leading_cells(table: Table, X: pa.Table, row: int, positions: np.ndarray) -> dict[str, str | None]:
    names = (X.column_names[position] for position in positions if position >= 0)
    return {name: _cell(table, name, row) if X[name][row].is_valid else None for name in names}


def _top_lines(schema: pa.Schema, rows: list[dict[str, Any]]) -> Iterator[Line]:
    def worded(name: str, cell: str | None) -> str:
        if cell is None:
            return f"{quoted(name)} is missing"
        is_text = name not in schema.names or schema.field(name).type == pa.string()
        return f"{quoted(name)} = {quoted(cell, _LONGEST_VALUE) if is_text else cell}"

    if rows:
        yield from [("", ""), ("Row", "Score  Flag  Leading columns")]
    for row in rows:
        leading, kept = (", ".join(worded(*cell) for cell in row[key].items()) for key in ("leading", "kept"))
        flag = "yes" if row["is_anomaly"] else "no"
        yield str(row["row"]), f"{row['score']:.3f}  {flag:<4}  {leading}" + (kept and f"  ({kept})")
