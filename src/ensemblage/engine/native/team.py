"""Threads that share out tasks inside one kernel, where a hand-off through Python would cost more than the task.

The leader posts a call for some tasks on a board, and every thread claims what it can. The leader waits only for
tasks that have been claimed, so a thread that is late or never comes holds nothing up.
"""

import platform
import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ensemblage.engine.native.jit import inlined
from ensemblage.engine.native.machine import I32, LOW, address, call_llvm, instruction
from ensemblage.engine.native.memory import zeroed

_LINE = 16  # Words that different threads write are this far apart, so that they share no pair of cache lines.
_CALL, DISMISSED, _DONE, _CLAIMS = 0, 1, _LINE, 2 * _LINE
_KINDS = 16
_PATIENCE = 256  # Spins before a waiting thread offers its core to others.


def new_board(most_tasks: int) -> np.ndarray:
    return zeroed(_CLAIMS + most_tasks * _LINE, np.int64)


@instruction
def read(_: Any, board: Any, index: Any) -> Any:
    """`board[index]`, and with it all that its writer did before."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load_atomic(address(context, builder, board, *args), "acquire", 8, typ=args[1].type)

    return types.int64(board, types.int64), emit


def _atomic(operation: str) -> Any:
    def define(_: Any, board: Any, index: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            return builder.atomic_rmw(operation, address(context, builder, board, *args[:2]), args[2], "acq_rel")

        return types.int64(board, types.int64, types.int64), emit

    return instruction(define)


# Each returns the word as it was before.
_raise_to, _add = _atomic("max"), _atomic("add")


@instruction
def _pause(_: Any) -> Any:
    def emit(_: Any, builder: Any, *__: Any) -> None:
        if platform.machine() in ("x86_64", "AMD64"):
            call_llvm(builder, "llvm.x86.sse2.pause", ir.VoidType())

    return types.void(), emit


@instruction
def _offer_core(_: Any) -> Any:
    name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
    return types.int32(), lambda _, builder, *__: call_llvm(builder, name, I32)


@inlined
def _idle(spins: int) -> int:
    if spins < _PATIENCE:
        _pause()
    else:
        _offer_core()
    return spins + 1


@inlined
def next_call(board: np.ndarray, kind: int, n_tasks: int) -> int:
    """One word, so that it is read whole. It is greater than all earlier calls on this board."""
    return (((board[_CALL] >> 32) // _KINDS + 1) * _KINDS + kind) << 32 | n_tasks


@inlined
def kind_and_count(call: int) -> tuple[int, int]:
    return (call >> 32) % _KINDS, call & LOW


@inlined
def post(board: np.ndarray, call: int) -> None:
    board[_DONE] = 0
    _raise_to(board, _CALL, call)


@inlined
def await_call(board: np.ndarray, last: int) -> int:
    """The call after `last`, or 0 once the team is dismissed."""
    spins = 0
    while not read(board, DISMISSED):
        call = read(board, _CALL)
        if call != last:
            return call
        spins = _idle(spins)
    return 0


@inlined
def claim(board: np.ndarray, call: int, task: int) -> bool:
    """True for one thread alone. Every task of an old call is taken, so a late thread gets none."""
    return read(board, _CLAIMS + task * _LINE) < call and _raise_to(board, _CLAIMS + task * _LINE, call) < call


@inlined
def report(board: np.ndarray, n_done: int) -> None:
    _add(board, _DONE, n_done)


@inlined
def await_tasks(board: np.ndarray, n_tasks: int) -> None:
    spins = 0
    while read(board, _DONE) < n_tasks:
        spins = _idle(spins)
