"""Models in files, without pickle."""

import os
from typing import Any

from ensemblage.storage import container, records
from ensemblage.storage.container import ModelFileError
from ensemblage.storage.foreign import Trusted

__all__ = ["ModelFileError", "load", "load_with_notes", "save"]


def save(model: Any, path: str | os.PathLike[str], notes: dict[str, Any] | None = None) -> None:
    """Write a fitted model to one file. An earlier file stays whole unless the new one is complete.

    `notes` is any dict of plain values to keep with the model.
    """
    container.write(path, {"model": records.describe(model), "notes": notes or {}})


def load_with_notes(path: str | os.PathLike[str], trusted: Trusted = ()) -> tuple[Any, dict[str, Any]]:
    """`load`, and the notes that were saved with the model."""
    if not isinstance(trusted, list | tuple | set) or not all(isinstance(each, str | type) for each in trusted):
        raise TypeError(f"trusted must be a list of types or their full names. Got {trusted!r} instead.")
    return container.read(path, lambda content: (records.rebuild(content["model"]), dict(content["notes"])), trusted)


def load(path: str | os.PathLike[str], trusted: Trusted = ()) -> Any:
    """Read a model that `save` wrote. Nothing in the file is run.

    Members from other libraries are rebuilt by skops. `trusted` lists types, or their full names, that it may build
    beyond those that it knows to be safe.

    Raises `ModelFileError` if the file is damaged, is no model, comes from a newer release, or needs more trust.
    """
    return load_with_notes(path, trusted)[0]
