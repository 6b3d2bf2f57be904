"""The tests run in several processes at once."""

import os


def pytest_xdist_setupnodes():
    # Or the workers' idle threads would spin on each other's cores.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # Some tests ask for more.
