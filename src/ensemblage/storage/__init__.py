"""Models in files, without pickle."""

import os
from typing import Any

from ensemblage.storage import container, records
from ensemblage.storage.container import ModelFileError

__all__ = ["ModelFileError", "load", "load_with_notes", "save"]


def save(model: Any, path: str | os.PathLike[str], notes: dict[str, Any] | None = None) -> None:
    """Write a fitted model to one file. An earlier file stays whole unless the new one is complete.

    `notes` is any dict of plain values to keep with the model.
    """
    container.write(path, {"model": records.describe(model), "notes": notes or {}})


def load_with_notes(path: str | os.PathLike[str]) -> tuple[Any, dict[str, Any]]:
    """`load`, and the notes that were saved with the model."""
    return container.read(path, lambda content: (records.rebuild(content["model"]), dict(content["notes"])))


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. Nothing in the file is run.

    Raises `ModelFileError` if the file is damaged, is no model, or comes from a newer release.
    """
    return load_with_notes(path)[0]
