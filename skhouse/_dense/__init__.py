"""A dense network in NumPy, and the solvers that train it."""

from skhouse._dense._network import (
    ACTIVATIONS,
    Examples,
    FittedNetwork,
    Network,
    with_ones,
)
from skhouse._dense._population import population_errors, solve_outputs
from skhouse._dense._rprop import Rprop, errors_and_gradients, rows_per_block
from skhouse._dense._solvers import Step, adam, gradient_descent, levenberg_marquardt

__all__ = [
    "ACTIVATIONS",
    "Examples",
    "FittedNetwork",
    "Network",
    "Rprop",
    "Step",
    "adam",
    "errors_and_gradients",
    "gradient_descent",
    "levenberg_marquardt",
    "population_errors",
    "rows_per_block",
    "solve_outputs",
    "with_ones",
]
