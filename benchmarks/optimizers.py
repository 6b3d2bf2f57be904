"""Rank the five searches on test functions whose optimum is at a random point."""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import differential_evolution, rosen

from benchmarks.running import print_table, seconds
from skhouse.optimize import minimize

METHODS = ["ga", "pso", "lso", "slso", "seagull"]


def ackley(z):
    bowl = 20 * np.exp(-0.2 * np.sqrt((z**2).mean(axis=1)))
    return 20 + np.e - bowl - np.exp(np.cos(2 * np.pi * z).mean(axis=1))


FUNCTIONS = {
    "sphere": lambda z: (z**2).sum(axis=1),
    "Rosenbrock": lambda z: rosen(z.T + 1),
    "Rastrigin": lambda z: (z**2 + 10 - 10 * np.cos(2 * np.pi * z)).sum(axis=1),
    "Ackley": ackley,
    "Schwefel 1.2": lambda z: (z.cumsum(axis=1) ** 2).sum(axis=1),
}


def final_loss(function, n_dims, method, seed):
    optimum = np.random.default_rng(100 + seed).uniform(-4, 4, n_dims)
    return minimize(
        lambda x: function(x - optimum),
        [(-5, 5)] * n_dims,
        method,
        population_size=50,
        vectorized=True,
        random_state=seed,
    ).fun


def mean_ranks(n_dims):
    medians = [
        {
            m: np.median([final_loss(function, n_dims, m, s) for s in range(10)])
            for m in METHODS
        }
        for function in FUNCTIONS.values()
    ]
    return pd.DataFrame(medians).clip(lower=1e-8).rank(axis=1).mean()


def milliseconds(n_dims):
    """Time 200 generations of 50 on the sphere, which costs next to nothing itself."""
    sphere, bounds = FUNCTIONS["sphere"], [(-5, 5)] * n_dims
    start = np.random.default_rng(0).uniform(-5, 5, (50, n_dims))
    evolution = partial(
        differential_evolution,
        lambda x: sphere(x.T),
        bounds,
        init=start,
        maxiter=199,
        atol=-np.inf,  # Never converged.
        polish=False,
        vectorized=True,
        updating="deferred",
        rng=0,
    )
    ours = partial(minimize, sphere, bounds, population_size=50, vectorized=True)
    calls = {m: partial(ours, m, random_state=0) for m in METHODS}
    calls["`differential_evolution`"] = evolution
    return {name: 1000 * seconds(call, repeats=3) for name, call in calls.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", action="store_true", help="time them beside SciPy")
    title, measure, sizes = "Mean rank, 1 is best", mean_ranks, (2, 10, 30, 181)
    if parser.parse_args().speed:
        title, measure, sizes = "Milliseconds", milliseconds, (10, 100, 1000)
    table = pd.DataFrame({n_dims: measure(n_dims) for n_dims in sizes}).T
    print_table(title, table.rename_axis("dimensions"), digits=1)
