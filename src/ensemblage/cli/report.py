"""`ensemblage report`: a model, and perhaps a table that it never saw, in; one HTML file out."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from ensemblage import report
from ensemblage.cli.account import Account
from ensemblage.cli.console import InputError
from ensemblage.cli.dataset import digest_of, read_labelled
from ensemblage.cli.notes import Notes
from ensemblage.cli.options import Hints
from ensemblage.cli.output import check_writable
from ensemblage.cli.saved import SavedModel


def write_report(out: Path, account: Account, notes: Notes, subject: Any, *rows: Any, groups: Any = None) -> None:
    report.write(subject, out, *rows, groups=groups, target=notes.target, readings=notes.readings or None)
    account.tell("Report", "{path}", path=str(out))


def report_file(
    model_path: Path,
    path: Path | None,
    out: Path,
    target: str | None,
    trust: Collection[str],
    hints: Hints,
    account: Account,
) -> None:
    check_writable(out, inputs=[model_path, *([path] if path else [])])
    saved = SavedModel.open(model_path, trust)
    if path:
        data = read_labelled(path, saved, hints, target)
        left_out = "{path}: {rows:counted row} without a target left out."
        account.remark("without_target", left_out, path=str(path), rows=data.rows_without_target)
        if not hasattr(saved.model, "findings_") and digest_of(data.X) == saved.notes.digest:
            found = f"{model_path} was fitted on the rows of {path}, which would flatter it"
            raise InputError(
                f"{found}. Name a table that it never saw, or use --report with fit, which cross-validates."
            )
        return write_report(out, account, saved.notes, saved.model, saved.frame(data.X), data.y)
    if target or hints != Hints():
        raise InputError("--target and the options for reading a file need a TABLE.")
    if not hasattr(saved.model, "findings_"):
        found = f"{model_path} holds a {type(saved.model).__name__}, which keeps no record of its scores"
        raise InputError(f"{found}. Name a TABLE of rows that it never saw, or use --report with fit.")
    write_report(out, account, saved.notes, saved.model)
