"""Resilient propagation with weight backtracking, for several starts at once.

Each weight moves by a step of its own against the sign of its gradient. The step grows
by a fifth while that sign holds, and halves when it turns.
"""

import numpy as np

from skhouse._dense._network import Examples, Network

_LARGEST_STEP, _SMALLEST_STEP = 0.1, 1e-10
_GROWTH = 1.2
_BLOCK_CELLS = 2**16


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
        grown = np.minimum(
            np.where(agreement > 0, _GROWTH, 1) * self._step, _LARGEST_STEP
        )
        # A turn means that the last move was the old step against the new sign.
        self.weights -= sign * grown
        self._step = np.where(turned, np.maximum(grown / 2, _SMALLEST_STEP), grown)
        self._sign = np.where(turned, 0, sign)


def rows_per_block(network: Network, n_starts: int) -> int:
    """Return rows whose hidden units fit in cache, or in as much as the weights."""
    return max(_BLOCK_CELLS // n_starts, network.n_weights) // max(network.sizes[1:])


def errors_and_gradients(
    network: Network, weights: np.ndarray, examples: Examples
) -> tuple[np.ndarray, np.ndarray]:
    """Return each start's error and gradient, all in one pass."""
    rows = rows_per_block(network, len(weights))
    return network.error_and_gradient(weights, examples, rows)
