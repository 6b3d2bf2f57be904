"""Time the public calls by size and interface, beside a peer."""

import argparse
import functools
import importlib
import pkgutil
import sys

import pandas as pd

from benchmarks import sweep
from benchmarks.memory import cost
from benchmarks.running import print_table, seconds
from benchmarks.sweep import INTERFACES, market

SIZES = SMALL, MIDDLE, LARGE = 300, 30_000, 300_000


@functools.cache  # Cases may share a peer.
def measure(prepare, n_rows, interface="pandas"):
    """Return the megabytes and milliseconds; a short call gets the best of three."""
    action = prepare(*INTERFACES[interface](*market(n_rows)))
    megabytes, taken = cost(action)
    if taken < 0.5:
        taken = min(taken, seconds(action, repeats=2))
    return megabytes, 1000 * taken


def figure(value):
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def row(case, sizes):
    for prepare in case.ours, case.peer:
        prepare(*market(SMALL))()  # Pays for the imports.
    ours = {n: measure(case.ours, n) for n in sizes}
    peer = {n: measure(case.peer, n)[1] for n in sizes}
    found = {f"{n:,} rows": figure(ours[n][1]) for n in sizes}
    for interface in list(INTERFACES)[1:]:
        takes_it = interface in case.interfaces
        found[interface] = (
            figure(measure(case.ours, MIDDLE, interface)[1]) if takes_it else ""
        )
    found["MB"] = ", ".join(f"{ours[n][0]:.0f}" for n in sizes if n > SMALL)
    found["peer"] = case.peer_name
    found["speed-up"] = ", ".join(figure(peer[n] / ours[n][1]) for n in sizes)
    print(case.name, found, file=sys.stderr)
    return found


def main():
    modules = [m.name for m in pkgutil.iter_modules(sweep.__path__) if m.name[0] != "_"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=modules, default=modules)
    parser.add_argument(
        "--cases", nargs="+", default=[""], help="only names that contain one of these"
    )
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    arguments = parser.parse_args()
    for part in arguments.parts:
        found = {
            case.name: row(case, arguments.sizes)
            for case in importlib.import_module(f"benchmarks.sweep.{part}").CASES
            if any(word in case.name for word in arguments.cases)
        }
        title = f"{part}: milliseconds; polars and NumPy at {MIDDLE:,} rows"
        if found:
            print_table(title, pd.DataFrame(found).T)


if __name__ == "__main__":
    main()
