"""Learn from the sales how strongly to pull each weight toward zero.

This is the evidence framework (MacKay, 1992). With the eigenvalues e of J'J, the data
determine ``gamma = sum(e / (e + alpha))`` of the weights, and the decay is
re-estimated:

    alpha = 2 * gamma * squared error / ((n - gamma) * |weights|**2)

The factor 2 is ours, and so is a soft cap of gamma at n. Applied to each input's
weights apart, it is automatic relevance determination.
"""

from typing import Any

import numpy as np

from skhouse._dense._curvature import Axes, principal_axes
from skhouse._dense._network import Examples, Network

_MOMENT_ROWS = 20_000
_ALPHA_FACTOR = 2  # Without it, the rule overfitted small tables.
_ALPHA_BOUNDS = 1e-5, 1e5
# One wild estimate must not crush the weights before they have found a signal.
_MAX_FALL, _MAX_RISE = 10, 4
_STRENGTH_BOUNDS = 0.05, 100


class WeightDecay:
    """A weight's penalty is ``alpha * strength * weight**2``, and a bias has none.

    `strength` differs from 1 only in the first layer, from one input to another.
    """

    def __init__(self, network: Network, examples: Examples, alpha: float) -> None:
        inputs = examples.inputs[:, :_MOMENT_ROWS]
        self._network, self._n_rows = network, examples.size
        self._moments = inputs @ inputs.T / inputs.shape[1]
        self._mask = network.backend.put(network.decay_mask())
        self.alpha = alpha
        self._set_strengths(np.ones(network.sizes[0]))

    @property
    def rates(self) -> Any:
        return self.alpha * self.strength * self._mask

    def penalty(self, weights: Any) -> float:
        return float((self.rates * weights) @ weights)

    def learn(
        self, weights: Any, error: float, eigenvalues: list[Any], by_input: bool
    ) -> None:
        """Re-estimate the decay as noise variance over weight variance."""
        get = self._network.backend.get
        # How far the sales, and not the decay, determine the weights along each axis.
        determined = [get(values / (values + self.alpha)) for values in eigenvalues]
        if by_input:
            self._learn_strengths(get(self._network.layers(weights)[0]), determined[0])
        # The eigenvalues are rough, and may claim more than so few sales determine.
        gamma = sum(part.sum() for part in determined)
        count = max(self._n_rows * np.tanh(gamma / self._n_rows), 1)
        noise = error / max(self._n_rows - count, 1)
        size = max(self.penalty(weights) / self.alpha, 1e-12)
        lowest = max(self.alpha / _MAX_FALL, _ALPHA_BOUNDS[0])
        highest = min(self.alpha * _MAX_RISE, _ALPHA_BOUNDS[1])
        self.alpha = float(
            np.clip(_ALPHA_FACTOR * noise * count / size, lowest, highest)
        )

    def _learn_strengths(self, first_layer: np.ndarray, determined: np.ndarray) -> None:
        """Apply the same rule to each input, so that useless ones fade."""
        strengths, get = self._input_strengths, self._network.backend.get
        counts = strengths * (
            get(self.axes.directions)[:-1] ** 2 @ determined.sum(axis=0)
        )
        sizes = (first_layer[:, :-1] ** 2).sum(axis=0)
        usual = max(strengths @ sizes, 1e-12) / max(counts.sum(), 1e-12)
        # As if each input had one more weight, of the usual size.
        self._set_strengths(
            np.clip((counts + 1) / (sizes / usual + 1), *_STRENGTH_BOUNDS)
        )

    def _set_strengths(self, of_inputs: np.ndarray) -> None:
        network, strength = self._network, np.ones(self._network.n_weights)
        network.layers(strength)[0][:, :-1] = self._input_strengths = of_inputs
        self.strength = network.backend.put(strength)
        # Along these axes the inputs are uncorrelated, and the penalty is even.
        stretch = network.layers(self.strength)[0][:1] ** -0.5
        squares, directions = principal_axes(
            network.backend.xp, self._moments * stretch * stretch.T
        )
        self.axes = Axes(squares, directions * stretch.T)
