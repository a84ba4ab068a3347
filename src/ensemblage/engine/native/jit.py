"""How the engine's functions are compiled and cached.

A `kernel` is called from Python. A `helper` is called from compiled code and is cached inside the kernels that
use it; an `inlined` one is also copied into its callers. None of them allocates: Python owns all memory.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba._dispatcher import compute_fingerprint
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import overload

from ensemblage.engine.native.pipeline import HelperCompiler, KernelCompiler

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_BAD_FILE = OSError, EOFError, pickle.UnpicklingError  # Such as another user's, or one that a power cut left short.

Compiled = Callable[..., Any]

_builds: dict[tuple[Any, bytes], Compiled] = {}


# Taken at import: an upgrade under a running process must not file the old code's builds as the new code's.
_SOURCES = sorted(Path(__file__).parent.parent.rglob("*.py"))
_ENGINE_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()


@functools.cache
def _announce_compiling() -> None:
    print("ensemblage: compiling for this machine; this happens once.", file=sys.stderr)


class _EngineCache(FunctionCache):
    """Numba's cache, with one file per build of a kernel, named after everything that the build depends on.

    Numba alone misses changes to a helper in another file, ignores the bounds-check setting, and lets two
    processes that compile at once give the same file name to different code.
    """

    def _select_file(self, signature: Any, codegen: Any) -> None:
        build = (signature, codegen.magic_tuple(), numba.config.BOUNDSCHECK, _ENGINE_DIGEST)
        name = f"{self._impl.filename_base}-{hashlib.sha256(repr(build).encode()).hexdigest()[:20]}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, _ENGINE_DIGEST)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        self._select_file(sig, target_context.codegen())
        try:
            # Numba would first import all that its compiler needs: a third of a second, and not needed to load.
            loaded = self._load_overload(sig, target_context)
        except _BAD_FILE:
            loaded = None
            with contextlib.suppress(OSError):
                self.flush()
        if loaded is None:
            _announce_compiling()
        return loaded

    def save_overload(self, sig: Any, data: Any) -> None:
        self._select_file(sig, data.codegen)
        with contextlib.suppress(*_BAD_FILE):  # A full disk costs the next process time, not this one its result.
            super().save_overload(sig, data)


def kernel(function: Compiled) -> Compiled:
    dispatcher = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # No folder of the user's is writable: compile in each process.
        dispatcher._cache = _EngineCache(function)
    return dispatcher


def unchecked(kernel: Any, *examples: Any) -> Compiled:
    """The kernel's build for arguments like these, which later arguments must match in type, layout and dimensions.

    It skips Numba's look at each call's types, which takes 5 µs for named tuples.
    """
    key = kernel, compute_fingerprint(examples)  # `typeof` is slower still, and `compile` waits for a global lock.
    return _builds.get(key) or _builds.setdefault(key, kernel.compile(tuple(map(numba.typeof, examples))))


def _link_only(function: Compiled, *, inline: bool) -> Compiled:
    options = {**_OPTIONS, "forceinline": inline, "pipeline_class": HelperCompiler}
    overload(function, jit_options=options, strict=False)(lambda *_: function)
    return function


def helper(function: Compiled) -> Compiled:
    return _link_only(function, inline=False)


def inlined(function: Compiled) -> Compiled:
    return _link_only(function, inline=True)
