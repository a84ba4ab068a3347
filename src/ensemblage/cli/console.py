"""Talk to the user, showing their own text as text."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TextIO

# Control codes and direction overrides would let a cell repaint or reorder the terminal.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_REMARKS = ContextVar[list[str]]("remarks")


class InputError(ValueError):
    """A fault in the user's files or options, with a message that says how to mend it."""


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


@contextmanager
def results() -> Iterator[TextIO]:
    """Standard output, whose reader is free to stop reading, as `head` does."""
    try:
        yield sys.stdout
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits.


def say(text: str) -> None:
    with results() as stream:
        print(text, file=stream)


def say_aside(text: str) -> None:
    """Write to standard error, which keeps standard output for results."""
    print(*map(printable, text.split("\n")), sep="\n", file=sys.stderr)


def remark(message: str) -> None:
    """Tell of something that the user may not expect. It is told once, however often a file is read."""
    if message not in (made := _REMARKS.get([])):
        made.append(message)
        say_aside(message)


@contextmanager
def noting_remarks() -> Iterator[list[str]]:
    """Yield the list of the remarks that are made in the block."""
    token = _REMARKS.set([])
    try:
        yield _REMARKS.get()
    finally:
        _REMARKS.reset(token)


def quoted(text: str, longest: int = 80) -> str:
    return repr(text if len(text) <= longest else text[:longest] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 6) -> str:
    shown = ", ".join(map(quoted, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
