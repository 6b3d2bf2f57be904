"""A dense network with one output, whose weights are one flat vector."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from skhouse._utils import Backend


class Activation(NamedTuple):
    apply: Callable[[Any, Any], Any]  # May overwrite its argument.
    slope: Callable[[Any, Any], Any]  # From the unit's output, not its input.
    gain: float = 1  # How much larger weights must be to pass as much on as tanh.


ACTIVATIONS = {
    "tanh": Activation(lambda xp, z: xp.tanh(z, out=z), lambda xp, h: 1 - h * h),
    "logistic": Activation(
        lambda xp, z: 0.5 + 0.5 * xp.tanh(0.5 * z), lambda xp, h: h * (1 - h), gain=4
    ),
    "relu": Activation(
        lambda xp, z: xp.clip(z, 0, None, out=z), lambda xp, h: xp.sign(h)
    ),
    "softplus": Activation(
        lambda xp, z: xp.clip(z, 0, None) + xp.log1p(xp.exp(-abs(z))),
        lambda xp, h: -xp.expm1(-h),
        gain=2,
    ),
}


class Examples(NamedTuple):
    """Training rows on the device, one per column so that blocks are contiguous."""

    inputs: Any  # (n_inputs + 1, n); the last row is ones, for the biases.
    target: Any
    weight: Any

    @property
    def size(self) -> int:
        return len(self.target)

    def take(self, rows: Any) -> "Examples":
        return Examples(self.inputs[:, rows], self.target[rows], self.weight[rows])

    def blocks(self, size: int) -> Iterator["Examples"]:
        return (self.take(slice(i, i + size)) for i in range(0, self.size, size))


def with_ones(features: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """Lay (n, n_inputs) features out as `Examples.inputs`."""
    inputs: np.ndarray = np.ones((features.shape[1] + 1, len(features)), dtype=dtype)
    inputs[:-1] = features.T
    return inputs


class Network:
    """The shape of a network, and its passes for given weights.

    Each layer is stored as a matrix of shape (n_out, n_in + 1), biases last.
    Weights may have a leading axis of candidates, which then all run at once.
    """

    def __init__(
        self, sizes: list[int], activation: str, backend: Backend | None = None
    ) -> None:
        self.sizes = sizes
        self.activation = ACTIVATIONS[activation]
        self.backend = backend or Backend()
        self.shapes = [(n_out, n_in + 1) for n_in, n_out in pairwise(sizes)]
        self.starts = [0]
        for n_out, n_in in self.shapes:
            self.starts.append(self.starts[-1] + n_out * n_in)
        self.n_weights = self.starts[-1]
        self.n_hidden_weights = self.starts[-2]
        cells = self.backend.block_cells
        # At least 64 rows, for speed, unless so many would fill the memory.
        self.block_rows = max(
            1, min(64, 2**24 // sum(sizes)), cells // (2 * max(sizes))
        )

    def layers(self, weights: Any) -> list[Any]:
        """Return a view per layer, for as many layers as `weights` covers."""
        return [
            weights[..., start:end].reshape(*weights.shape[:-1], *shape)
            for (start, end), shape in zip(
                pairwise(self.starts), self.shapes, strict=True
            )
            if end <= weights.shape[-1]
        ]

    def forward(self, layers: list[Any], inputs: Any) -> list[Any]:
        """Return each layer's output, of shape (..., n_out, n_rows)."""
        first = layers[0]
        z = (first.reshape(-1, first.shape[-1]) @ inputs).reshape(*first.shape[:-1], -1)
        outputs = [self.activation.apply(self.backend.xp, z)]
        for depth, layer in enumerate(layers[1:], start=2):
            z = layer[..., :-1] @ outputs[-1]
            z += layer[..., -1:]
            is_hidden = depth < len(self.shapes)
            outputs.append(
                self.activation.apply(self.backend.xp, z) if is_hidden else z
            )
        return outputs

    def backward(self, layers: list[Any], outputs: list[Any], seed: Any) -> list[Any]:
        """Return, per layer, `seed` times the output's slope in that layer's sums."""
        deltas = [seed[..., None, :]]
        for layer, below in zip(layers[:0:-1], outputs[-2::-1], strict=True):
            incoming = layer[..., :-1].mT
            # A product with one column is an outer product, which BLAS does slowly.
            delta = (
                incoming * deltas[0] if layer.shape[-2] == 1 else incoming @ deltas[0]
            )
            delta *= self.activation.slope(self.backend.xp, below)
            deltas.insert(0, delta)
        return deltas

    def mean_squared_error(self, weights: Any, examples: Examples) -> float:
        layers, total = self.layers(weights), 0.0
        for block in examples.blocks(self.block_rows):
            residual = self.forward(layers, block.inputs)[-1][0] - block.target
            total += float((block.weight * residual) @ residual)
        return total / float(examples.weight.sum())

    def error_and_gradient(
        self, weights: Any, examples: Examples, block_rows: int | None = None
    ) -> tuple[Any, Any]:
        """Return the weighted sum of squared residuals, and half its gradient."""
        xp = self.backend.xp
        total: Any = 0.0
        layers = self.layers(xp.asarray(weights, dtype=examples.inputs.dtype))
        gradient = xp.zeros_like(weights)
        sums = self.layers(gradient)
        for block in examples.blocks(block_rows or self.block_rows):
            outputs = self.forward(layers, block.inputs)
            residual = outputs[-1][..., 0, :] - block.target
            weighted_residual = block.weight * residual
            total = total + self.backend.get(
                (weighted_residual * residual).sum(axis=-1)
            )
            deltas = self.backward(layers, outputs, weighted_residual)
            first = deltas[0].reshape(-1, block.size) @ block.inputs.T
            sums[0] += first.reshape(sums[0].shape)
            for out, delta, below in zip(sums[1:], deltas[1:], outputs, strict=False):
                out[..., :-1] += delta @ below.mT
                out[..., -1] += delta.sum(axis=-1)
        return total, gradient

    def decay_mask(self) -> np.ndarray:
        """Return 1 for each weight and 0 for each bias."""
        mask = np.ones(self.n_weights)
        for layer in self.layers(mask):
            layer[:, -1] = 0
        return mask

    def initial_weight_limits(self) -> np.ndarray:
        """Return how far from 0 each weight may start without saturating its unit."""
        limits = np.ones(self.n_weights)
        for depth, layer in enumerate(self.layers(limits)):
            gain = self.activation.gain if depth else 1
            layer[:, :-1] = gain / np.sqrt(layer.shape[1])
        return limits

    def coefficients(self, weights: np.ndarray) -> dict[str, list[np.ndarray]]:
        """Return `coefs_` and `intercepts_` in the shapes of `MLPRegressor`'s."""
        layers = self.layers(weights)
        return {
            "coefs_": [layer[..., :-1].mT.copy() for layer in layers],
            "intercepts_": [layer[..., -1].copy() for layer in layers],
        }


class FittedNetwork:
    """Runs `coefs_` and `intercepts_`, which may have a leading axis of networks.

    It works in float64, so that no row's batch sways its value.
    """

    def __init__(
        self, coefs: list[np.ndarray], intercepts: list[np.ndarray], activation: str
    ) -> None:
        self.network = Network([*(coef.shape[-2] for coef in coefs), 1], activation)
        self._layers = [
            np.concatenate([coef.mT, intercept[..., None]], axis=-1)
            for coef, intercept in zip(coefs, intercepts, strict=True)
        ]

    def output(self, features: np.ndarray, block_rows: int | None = None) -> np.ndarray:
        """Return one value per row of `features`, of shape (..., n_rows)."""
        step = block_rows or self.network.block_rows
        blocks = np.split(features, range(step, len(features), step))
        return np.concatenate(
            [self._forward(b)[-1][..., 0, :] for b in blocks], axis=-1
        )

    def output_and_slopes(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the output, and its derivatives of shape (..., n_rows, n_features)."""
        outputs = self._forward(features)
        output = outputs[-1][..., 0, :]
        deltas = self.network.backward(self._layers, outputs, np.ones_like(output))
        return output, deltas[0].mT @ self._layers[0][..., :-1]

    def _forward(self, features: np.ndarray) -> list[np.ndarray]:
        return self.network.forward(self._layers, with_ones(features, float))
