"""Resilient propagation with weight backtracking, for several starts at once."""

import numpy as np

from skhouse.shallow._network import Examples, Network

_LARGEST_STEP, _SMALLEST_STEP = 0.1, 1e-10


class Rprop:
    """Rprop+ (Riedmiller and Braun, 1993): each weight has a step size of its own."""

    def __init__(self, weights: np.ndarray) -> None:
        self.weights = weights.copy()
        self._step = np.full_like(weights, _LARGEST_STEP)
        self._sign = np.zeros_like(weights)

    def move(self, gradient: np.ndarray) -> None:
        """Step downhill, or back where the gradient has turned; 0 stays in place."""
        sign = np.sign(gradient)
        agreement = sign * self._sign
        turned = agreement < 0
        grown = np.minimum(np.where(agreement > 0, 1.2, 1) * self._step, _LARGEST_STEP)
        # A turn means that the last move was the old step against the new sign.
        self.weights -= sign * grown
        self._step = np.where(turned, np.maximum(grown / 2, _SMALLEST_STEP), grown)
        self._sign = np.where(turned, 0, sign)


def errors_and_gradients(
    network: Network, weights: np.ndarray, examples: Examples
) -> tuple[np.ndarray, np.ndarray]:
    """Do `Network.error_and_gradient` for each row of `weights`, in one pass."""
    layers, gradients = network.layers(weights), np.empty_like(weights)
    outputs = network.forward(layers, examples.inputs)
    residual = outputs[-1] - examples.target  # (n_starts, 1, n)
    delta = examples.weight * residual
    errors = (delta * residual).sum(axis=(1, 2))
    sums = network.layers(gradients)
    for layer, out, below in zip(
        layers[:0:-1], sums[:0:-1], outputs[-2::-1], strict=True
    ):
        out[..., :-1] = delta @ below.mT
        out[..., -1] = delta.sum(axis=2)
        delta = (layer[..., :-1].mT @ delta) * network.activation.slope(np, below)
    sums[0][:] = delta @ examples.inputs.T
    return errors, gradients
