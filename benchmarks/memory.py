"""Peak memory of a fit and a predict, above that of the table (Linux)."""

import argparse
import ctypes
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

from benchmarks.running import SHALLOW, make_model, print_table
from benchmarks.tasks import read_table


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


def measure(name, data):
    X, y = read_table(data, "singapore_full")
    model = make_model(name)
    return cost(lambda: model.fit(X, y).predict(X))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="folder that holds sales/")
    parser.add_argument("--models", nargs="+", default=SHALLOW)
    arguments = parser.parse_args()
    costs = [in_new_process(measure, name, arguments.data) for name in arguments.models]
    table = pd.DataFrame(costs, arguments.models, ["MB above the table", "seconds"])
    print_table("238,733 Singapore sales", table, digits=1)
