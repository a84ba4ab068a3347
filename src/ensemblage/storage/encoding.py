"""Python values as JSON plus named arrays. Only the kinds listed here can come back."""

import math
import re
from datetime import date, datetime
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from sklearn import metrics, model_selection
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from ensemblage.base.foreign import is_estimator
from ensemblage.engine.packing import require
from ensemblage.storage import foreign, records, wrappers

_DTYPE = re.compile(r"[<|][biuf]\d|<[Mm]8\[\w+\]")
_MOST_CHARACTERS = 2**27


def _is_metric(value: Any) -> bool:
    name = getattr(value, "__name__", "")
    return name in metrics.__all__ and getattr(metrics, name) is value


def _is_splitter(value: Any) -> bool:
    name = type(value).__name__
    return hasattr(value, "get_n_splits") and getattr(model_selection, name, None) is type(value)


def _splitter_parameters(splitter: Any) -> dict[str, Any]:
    known = getattr(splitter, "cvargs", {}) | vars(splitter)  # The repeated ones keep `n_splits` apart.
    return {name: known[name] for name in signature(type(splitter)).parameters}


def _encode_array(array: np.ndarray, arrays: dict[str, np.ndarray]) -> Any:
    if array.dtype.kind in "OUST":
        return {"items": [array.dtype.kind, encode(array.tolist(), arrays)]}
    name, dtype = str(len(arrays)), array.dtype.newbyteorder("<")
    stored = np.asarray(array, dtype, order="C")
    arrays[name] = stored.view(np.int64) if dtype.kind in "Mm" else stored
    return {"array": [name, dtype.str]}


def _encode_estimator(estimator: Any, arrays: dict[str, np.ndarray]) -> Any:
    if type(estimator) is Pipeline:  # Step by step, since some may be ours.
        return {"pipeline": encode(estimator.get_params(deep=False), arrays)}
    if type(estimator) is FrozenEstimator:
        return {"frozen": encode(estimator.estimator, arrays)}
    if type(estimator) in wrappers.KINDS.values():
        return {"wrapper": encode(wrappers.describe(estimator), arrays)}
    if type(estimator) not in records.FAMILIES:
        return {"skops": encode(np.frombuffer(foreign.to_bytes(estimator), np.uint8), arrays)}
    try:
        return {"model": encode(records.describe(estimator), arrays)}
    except NotFittedError:
        return {"unfitted": encode(records.describe_unfitted(estimator), arrays)}


def encode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Anything that JSON has no word for becomes a dict with one key, which names its kind."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | range):
        return [encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value), arrays)}
    if isinstance(value, set | frozenset):
        return {"set": encode(sorted(value, key=repr), arrays)}
    if isinstance(value, dict):
        return {"dict": [encode([key, item], arrays) for key, item in value.items()]}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, date):
        return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
    if isinstance(value, np.random.RandomState):
        return {"random_state": encode(value.get_state(), arrays)}
    if hasattr(value, "__array__"):
        return _encode_array(np.asarray(value), arrays)
    if is_estimator(value):
        return _encode_estimator(value, arrays)
    if _is_splitter(value):
        return {"splitter": encode([type(value).__name__, _splitter_parameters(value)], arrays)}
    if _is_metric(value):
        return {"metric": value.__name__}
    raise TypeError(
        f"A model file holds no code, so it cannot hold {value!r}. Replace that with set_params, or use pickle."
    )


def _array_of(items: Any, kind: str) -> np.ndarray:
    if kind in "US":  # Each item takes the room of the longest.
        texts = np.array(items, object).ravel()
        require(len(texts) * max(map(len, texts), default=0) <= _MOST_CHARACTERS, "an array of text is too large")
    return np.array(items, kind)


def decode(value: Any, arrays: dict[str, np.ndarray], trusted: foreign.Trusted) -> Any:
    inner = partial(decode, arrays=arrays, trusted=trusted)
    match value:
        case list():
            return [inner(item) for item in value]
        case {"array": [name, dtype]} if _DTYPE.fullmatch(dtype):
            return arrays.pop(name).view(dtype)  # Once, so that a small file cannot stand for a huge model.
        case {"items": ["O" | "U" | "S" | "T" as kind, items]}:
            return _array_of(inner(items), kind)
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(inner(items))
        case {"set": items}:
            return set(inner(items))
        case {"dict": pairs}:
            return dict(inner(pairs))
        case {"bytes": text}:
            return bytes.fromhex(text)
        case {"date": text}:
            return date.fromisoformat(text)
        case {"datetime": text}:
            return datetime.fromisoformat(text)
        case {"random_state": state}:
            generator, state = np.random.RandomState(), inner(state)
            require(0 <= state[2] <= len(state[1]) == 624, "a random state is impossible")  # NumPy does not check.
            generator.set_state(state)
            return generator
        case {"metric": name} if name in metrics.__all__:
            return getattr(metrics, name)
        case {"splitter": [name, parameters]} if hasattr(getattr(model_selection, name, None), "get_n_splits"):
            return getattr(model_selection, name)(**inner(parameters))
        case {"model": record}:
            return records.rebuild(inner(record))
        case {"unfitted": record}:
            return records.rebuild_unfitted(inner(record))
        case {"pipeline": parameters}:
            return Pipeline(**inner(parameters))
        case {"frozen": estimator}:
            return FrozenEstimator(inner(estimator))
        case {"wrapper": record}:
            return wrappers.rebuild(inner(record))
        case {"skops": content}:
            return foreign.from_bytes(inner(content).tobytes(), trusted)
        case dict():
            raise ValueError(f"it holds an unknown kind of value, {list(value)}")
    return value
