"""Measure the peak memory of a call (Linux)."""

import ctypes
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path


def resident_megabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def cost(action):
    """Return the megabytes by which `action` raises the peak, and its seconds."""
    ctypes.CDLL(None).malloc_trim(0)  # Or memory freed earlier would be reused unseen.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, start = resident_megabytes("VmRSS"), time.perf_counter()
    action()
    return resident_megabytes("VmHWM") - before, time.perf_counter() - start


def in_new_process(function, *arguments):
    """Call `function` where no memory that an earlier run freed can be reused."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
