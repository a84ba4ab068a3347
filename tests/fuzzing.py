"""Damages model files, signs them again, and checks that each is refused or gives a sound model. Needs Linux.

python tests/fuzzing.py SECONDS [FIRST_SEED [FILE...]]     by default, the files in tests/data

It prints each kind of failure once, with a seed that repeats it. After a crash or a hang, that is in `last-seed`.
"""

import copy
import faulthandler
import itertools
import json
import resource
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path
from random import Random

import joblib
import numpy as np
import safetensors.numpy
from catalogue import answers
from pinning import ROWS, pinned

from ensemblage import ModelFileError, load, report, save
from ensemblage.storage import container

INTEGERS = [-1, 0, 1, 2, 3, 64, 255, 2**16, 2**29, 2**31 - 1, 2**32, 2**62, -(2**63), 10**30]
FLOATS = [0.0, -0.0, 0.5, -1.0, 5e-324, 1e-300, 1e300, 1.7e308, -1.7e308, np.inf, -np.inf, np.nan]
VALUES = [None, True, "", "drop", "x", [], [0], {}, {"dict": []}, {"tuple": []}, {"float": "nan"}, {"float": "inf"}]
TYPES = ["?", "i1", "u1", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
PATIENCE, ROOM = 30, 2**30  # Seconds for one file, and bytes of address space beyond those in use.


def places(value):
    """Each list or dict within `value`, once with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def change_description(description, rng):
    everywhere = list(places(description))
    (owner, key), (other, other_key) = rng.choices(everywhere, k=2)
    value, way = owner[key], rng.random()
    if way < 0.1:
        del owner[key]
    elif way < 0.2 and isinstance(owner, list):
        owner.insert(key, copy.deepcopy(value))
    elif way < 0.35:
        owner[key] = copy.deepcopy(other[other_key])
    elif way < 0.7 and isinstance(value, int | float):
        owner[key] = rng.choice([value + 1, value - 1, -value, *INTEGERS, *FLOATS])
    elif way < 0.7:  # Swapped with its like from elsewhere, such as another member's array.
        twin = rng.choice([it for it, at in everywhere if at == key and type(it[at]) is type(value)])
        owner[key], twin[key] = copy.deepcopy(twin[key]), copy.deepcopy(value)
    else:
        owner[key] = copy.deepcopy(rng.choice([*VALUES, *INTEGERS, *FLOATS]))


def changed_array(array, rng):
    flat, way = array.flatten(), rng.random()
    if way < 0.2 or not array.size:
        reshaped = [flat, flat[:-1], flat[:0], np.tile(flat, 2), array[None], array.T, np.zeros((), array.dtype)]
        return rng.choice([*reshaped, *([array[:-1], array[:1], array[..., :1]] if array.ndim else [])]).copy()
    if way < 0.3:
        return array.astype(rng.choice(TYPES))
    if way < 0.5:
        flat.view(np.uint8)[rng.randrange(flat.nbytes)] = rng.randrange(256)
    else:
        extreme = np.array(rng.choice(FLOATS if array.dtype.kind == "f" else INTEGERS[:-1]))
        flat = flat.astype(extreme.dtype if rng.random() < 0.5 else flat.dtype)
        flat[rng.choice([rng.randrange(flat.size), slice(None)])] = extreme.astype(flat.dtype)
    return flat.reshape(array.shape)


def change_array(description, arrays, rng):
    name = rng.choice(sorted(arrays))
    arrays[name] = changed_array(arrays[name], rng)
    for owner, key in places(description):
        if key == "array" and isinstance(owner[key], list) and owner[key][:1] == [name] and rng.random() < 0.9:
            owner[key] = [name, arrays[name].dtype.str]


def damaged(content, rng):
    """Mostly with a checksum that fits, so that the damage reaches the checks behind it."""
    if rng.random() < 0.03:
        place = rng.randrange(len(content))
        return content[:place] + rng.randbytes(rng.randrange(9)) + content[place + rng.randrange(9) :]
    arrays = dict(sorted(safetensors.numpy.load(content).items()))
    whole = json.loads(arrays.pop("description").tobytes())
    description = whole["dict"][0]  # The model, not the notes.
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        change_array(description, arrays, rng) if rng.random() < 0.4 else change_description(description, rng)
    return container.signed(json.dumps(whole).encode(), arrays)


def use(model, path, rng):
    """What a sound model can do. It may have come to read other columns than these rows have."""
    save(model, path)
    load(path)
    repr(model)
    for name in ("feature_importances_", "estimators_", "estimators_samples_", "estimators_features_"):
        getattr(model, name, None)
    if getattr(model, "sparse_output", True) is False:
        model.sparse_output = True
    if hasattr(model, "findings_"):
        repr(model.findings_.comparison), repr(model.findings_.explanation)
        if rng.random() < 0.1:  # It takes as long as a hundred other trials.
            report.to_html(model)
    try:
        predictions = answers(model, ROWS)
    except ValueError as error:
        if any(words in str(error) for words in ("X lacks", "X has", "In X")):
            return
        raise
    assert np.isfinite(predictions).all() and len(predictions) == len(ROWS), "the answers are unsound"
    if hasattr(model, "predict_one"):
        assert len(model.predict(ROWS)) == len(ROWS)
        model.predict_one(ROWS.iloc[0].to_dict())


def trial(files, seed, path):
    """Whether the damaged file was refused. Anything else that goes wrong is raised."""
    rng = Random(seed)
    # On threads, since worker processes would outlive a crash.
    with warnings.catch_warnings(action="ignore"), joblib.parallel_config("threading"):
        path.write_bytes(damaged(files[seed % len(files)].read_bytes(), rng))
        try:
            model = load(path)
        except ModelFileError:
            return True
        use(model, path, rng)
    return False


def cap_memory(room):
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + room, resource.RLIM_INFINITY))


def main(seconds, first_seed=0, *files):
    files, outcomes, folder = [*map(Path, files)] or pinned(), Counter(), Path(tempfile.mkdtemp())
    print(f"Working in {folder}", flush=True)
    for file in files:  # Compiling and importing are neither hangs nor huge allocations.
        use(load(file), folder / "model", Random(31))
    cap_memory(ROOM)
    faulthandler.enable()
    end = time.process_time() + float(seconds)
    for seed in itertools.count(int(first_seed)):
        (folder / "last-seed").write_text(str(seed))
        faulthandler.dump_traceback_later(PATIENCE, exit=True)
        try:
            outcome = "refused" if trial(files, seed, folder / "model") else "sound"
        except Exception as error:
            frames = [it for it in traceback.extract_tb(error.__traceback__) if "ensemblage" in it.filename]
            where = f"{Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else files[seed % len(files)].stem
            if (outcome := f"{type(error).__name__} at {where}") not in outcomes:
                print(f"Seed {seed}, {files[seed % len(files)].stem}: {outcome}: {str(error)[:150]}", flush=True)
        outcomes[outcome] += 1
        if time.process_time() > end:
            break
    print(dict(outcomes))
    return bool(outcomes.keys() - {"refused", "sound"})


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
