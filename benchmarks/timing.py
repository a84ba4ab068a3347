"""Clocks, and processes that keep each library's threads and memory to itself."""

import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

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


def own_process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def print_row(*cells):
    """One line of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
