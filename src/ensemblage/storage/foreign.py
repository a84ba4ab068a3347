"""Other libraries' estimators as bytes, through skops, which builds only types that it or the caller trusts."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any
from zipfile import ZipFile

Trusted = Collection[str | type]

# skops would rebuild our trees without the checks that the predictor relies on.
_UNCHECKED = "ensemblage.engine."


class UntrustedError(Exception):
    pass


def _can_be_found(name: str) -> bool:
    module, _, attribute = name.rpartition(".")
    return module not in sys.modules or hasattr(sys.modules[module], attribute)


def to_bytes(estimator: Any) -> bytes:
    import skops.io

    content, owner = skops.io.dumps(estimator), type(estimator).__name__
    for name in skops.io.get_untrusted_types(data=content):
        if name.startswith(_UNCHECKED):
            raise TypeError(f"A model file cannot hold a fitted ensemblage model inside {owner}. Use pickle.")
        if not _can_be_found(name):
            raise TypeError(f"A model file holds no code, so {owner} can use {name} only if a module defines it.")
    return content


@contextmanager
def _any_error_as_damage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # skops passes on whatever zipfile, json or a class raises.
        raise ValueError(f"an estimator in it cannot be rebuilt ({error!r})") from error


def from_bytes(content: bytes, trusted: Trusted) -> Any:
    import skops.io

    names = [each if isinstance(each, str) else f"{each.__module__}.{each.__name__}" for each in trusted]
    with _any_error_as_damage():
        if sum(part.file_size for part in ZipFile(BytesIO(content)).infolist()) > len(content):
            raise ValueError("it is compressed, which `save` never does")
        needed = skops.io.get_untrusted_types(data=content)
    if any(name.startswith(_UNCHECKED) for name in needed):
        raise ValueError("it hides trees inside another library's estimator")
    if not set(needed) <= set(names):
        raise UntrustedError(
            "holds types that could run code or crash the process when they are used. "
            f"If you trust its source, call load(path, trusted={sorted({*needed, *names})})."
        )
    with _any_error_as_damage():
        return skops.io.loads(content, trusted=needed)
