"""Rank the five searches on test functions whose optimum is at a random point."""

import numpy as np
import pandas as pd
from scipy.optimize import rosen

from benchmarks.running import print_table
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


if __name__ == "__main__":
    ranks = pd.DataFrame({n_dims: mean_ranks(n_dims) for n_dims in (2, 10, 30, 181)}).T
    print_table("Mean rank, 1 is best", ranks.rename_axis("dimensions"), digits=1)
