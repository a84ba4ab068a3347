"""The model file: safetensors, with a format version, a JSON description and a checksum as its metadata."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as to_bytes

from ensemblage.storage import encoding
from ensemblage.storage.atomic import replacing
from ensemblage.storage.foreign import Trusted, UntrustedError

FORMAT_VERSION = 1

Result = TypeVar("Result")


class ModelFileError(ValueError):
    """A file that cannot be read as a model."""


def _checksum(description: bytes, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(description)
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def signed(description: bytes, arrays: dict[str, np.ndarray]) -> bytes:
    """The whole file."""
    # A single key, since safetensors writes several in any order and equal models should be equal files.
    metadata = {"ensemblage": f"{FORMAT_VERSION} {_checksum(description, arrays)}"}
    return to_bytes({"description": np.frombuffer(description, np.uint8), **arrays}, metadata)


def write(path: str | os.PathLike[str], content: Any) -> None:
    arrays: dict[str, np.ndarray] = {}
    description = json.dumps(encoding.encode(content, arrays), separators=(",", ":"), allow_nan=False).encode()
    whole = signed(description, arrays)
    with replacing(path) as draft:
        draft.write_bytes(whole)


def read(path: str | os.PathLike[str], rebuild: Callable[[Any], Result], trusted: Trusted) -> Result:
    """`rebuild` of what was written. Whatever it finds wrong with that is reported as damage."""
    path = Path(path)
    path.open("rb").close()  # For Python's own errors about paths.
    try:
        with safe_open(path, "numpy") as file:
            version, _, checksum = (file.metadata() or {}).get("ensemblage", "").partition(" ")
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
    except (SafetensorError, TypeError, AttributeError) as error:  # The last two: a type that NumPy lacks.
        raise ModelFileError(f"{path} is truncated, damaged or not an ensemblage model ({error}).") from None
    if not version.isdecimal() or "description" not in arrays:
        raise ModelFileError(f"{path} is damaged or not an ensemblage model.")
    if float(version) > FORMAT_VERSION:
        newer = f"{path} has format version {version}, from a newer release of ensemblage"
        raise ModelFileError(f"{newer}; this one reads up to version {FORMAT_VERSION}. Upgrade ensemblage.")
    description = arrays.pop("description").tobytes()
    if version != str(FORMAT_VERSION) or checksum != _checksum(description, arrays):
        raise ModelFileError(f"{path} is damaged: its checksum does not match.")
    try:
        return rebuild(encoding.decode(json.loads(description), arrays, trusted))
    except UntrustedError as error:
        raise ModelFileError(f"{path} {error}") from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ModelFileError(f"{path} is damaged: {error}.") from error
