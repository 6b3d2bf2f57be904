"""A dense network in NumPy, and the solvers that train it."""

from skhouse._dense._network import (
    ACTIVATIONS,
    Examples,
    Network,
    network_output,
    with_ones,
)
from skhouse._dense._population import population_errors, solve_outputs
from skhouse._dense._rprop import Rprop, block_rows, errors_and_gradients
from skhouse._dense._solvers import Step, adam, gradient_descent, levenberg_marquardt

__all__ = [
    "ACTIVATIONS",
    "Examples",
    "Network",
    "Rprop",
    "Step",
    "adam",
    "block_rows",
    "errors_and_gradients",
    "gradient_descent",
    "levenberg_marquardt",
    "network_output",
    "population_errors",
    "solve_outputs",
    "with_ones",
]
