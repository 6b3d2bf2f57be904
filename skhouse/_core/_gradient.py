"""How a network's output moves with its inputs."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from skhouse._core._reader import Homes
from skhouse._core._regressor import BaseHouseRegressor


class InputGradient(NamedTuple):
    """The output of one or more networks, and its derivative in each feature."""

    output: np.ndarray  # On the scale of `Sales.target`: (n_networks, n_homes).
    slopes: np.ndarray  # Per unit of the feature: (n_networks, n_homes, n_features).
    # The width of each feature's training range, if the network scales them itself.
    feature_ranges: np.ndarray | None = None
    numbers: np.ndarray | None = None  # The networks' numbers, if not 0, 1, 2, ...


class DifferentiableRegressor(BaseHouseRegressor):
    """A dense network, or the mean of several, that `inspection` can look into."""

    @abstractmethod
    def _input_gradient(self, homes: Homes, by_network: bool) -> InputGradient:
        """Return the gradient of each averaged network.

        Unless `by_network`, that of their mean alone will do.
        """
