"""Clocks, a gauge of memory, and processes that keep each library's threads and memory to itself."""

import multiprocessing
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

THREADS = 2


def seconds(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def median_seconds(call, *arguments):
    """Of three calls, or of as many as fit in a fifth of a second."""
    times = []
    while len(times) < 3 or sum(times) < 0.2:
        times.append(seconds(call, *arguments))
    return statistics.median(times)


def resident_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def peak_bytes(call, *arguments):
    """The peak of resident memory during a call, less what was there before. Needs Linux."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = resident_bytes("VmRSS")
    call(*arguments)
    return resident_bytes("VmHWM") - before


def own_process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def print_row(*cells):
    """One line of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
