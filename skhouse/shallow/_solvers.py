"""Gradient methods that refine a network's weights.

Each lowers ``sum of weighted squared residuals + alpha * sum of squared weights``, and
yields after every step, so that stopping and progress are written once, by the caller.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from skhouse.shallow._network import Examples, Network

_STEPS_PER_ALPHA = 4
_JACOBIAN_ROWS = 2048


class Step(NamedTuple):
    weights: Any
    error: float  # The mean squared error on the training rows.
    alpha: float
    is_last: bool = False


def default_alpha(network: Network, n_rows: int) -> float:
    return min(3.0, n_rows / 100) / network.activation.gain**2


def levenberg_marquardt(
    network: Network,
    weights: Any,
    examples: Examples,
    alpha: float | None,
    damping: float,
) -> Iterator[Step]:
    """Take damped Gauss-Newton steps; an `alpha` of None is learned on the way."""
    backend, n = network.backend, examples.size
    mask = backend.put(network.decay_mask())
    learns_alpha, alpha = (
        alpha is None,
        default_alpha(network, n) if alpha is None else alpha,
    )
    error, gradient = network.error_and_gradient(weights, examples)
    curvatures = _Curvature(network, examples)
    for count in itertools.count(1):
        curvature = curvatures.at(weights)
        size = float((mask * weights) @ weights)
        if learns_alpha and count % _STEPS_PER_ALPHA == 0:
            inverse = backend.xp.linalg.inv(
                _damped(network, curvature, alpha * mask + 1e-2)
            )
            variances = backend.get(inverse.diagonal() * mask)
            alpha = _evidence_alpha(alpha, variances, error, size, n)
        pull = backend.double(gradient + alpha * mask * weights)
        while damping < 1e10:
            system = _damped(network, curvature, alpha * mask + damping)
            trial = weights - backend.single(backend.xp.linalg.solve(system, pull))
            trial_error, trial_gradient = network.error_and_gradient(trial, examples)
            if (
                trial_error + alpha * float((mask * trial) @ trial)
                < error + alpha * size
            ):
                weights, error, gradient = trial, trial_error, trial_gradient
                damping = max(damping / 2, 1e-6)
                break
            damping *= 4
        yield Step(weights, error / n, alpha, is_last=damping >= 1e10)


def gradient_descent(
    network: Network,
    weights: Any,
    examples: Examples,
    alpha: float,
    rate: float,
    batch_size: int,
    rng: np.random.Generator,
) -> Iterator[Step]:
    """Step straight down the gradient, as the papers do; one epoch per yield."""
    decay = network.backend.put(alpha / examples.size * network.decay_mask())
    while True:
        for batch in _batches(examples, batch_size, rng):
            _, gradient = network.error_and_gradient(weights, batch)
            weights = weights - rate * (gradient / batch_size + decay * weights)
        yield Step(weights, network.mean_squared_error(weights, examples), alpha)


def adam(
    network: Network,
    weights: Any,
    examples: Examples,
    alpha: float,
    rate: float,
    batch_size: int,
    rng: np.random.Generator,
) -> Iterator[Step]:
    """Run Adam (Kingma and Ba, 2015); one epoch per yield."""
    xp = network.backend.xp
    decay = network.backend.put(alpha / examples.size * network.decay_mask())
    mean, square, count = xp.zeros_like(weights), xp.zeros_like(weights), 0
    while True:
        total, visited, count_before = 0.0, xp.zeros_like(weights), count
        for batch in _batches(examples, batch_size, rng):
            error, gradient = network.error_and_gradient(weights, batch)
            gradient = gradient / batch_size + decay * weights
            count += 1
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient * gradient - square)
            unbiased_rate = rate * (1 - 0.999**count) ** 0.5 / (1 - 0.9**count)
            weights = weights - unbiased_rate * mean / (xp.sqrt(square) + 1e-8)
            visited += weights
            total += error
        # The epoch's mean weights are free of most of the noise of single batches.
        yield Step(visited / (count - count_before), total / examples.size, alpha)


class _Curvature:
    """J'J; on a large table, a running mean over samples of the rows.

    It only shapes the steps. The gradient and the error, which decide where they
    end, always use every row.
    """

    def __init__(self, network: Network, examples: Examples) -> None:
        n_samples = max(1, examples.size // max(1000, 4 * network.n_weights))
        samples = examples.blocks(examples.size // n_samples)
        self._samples = itertools.cycle(itertools.islice(samples, n_samples))
        self._network, self._n_rows = network, examples.size
        self._mean: Any = None

    def at(self, weights: Any) -> Any:
        sample = next(self._samples)
        blocks = sample.blocks(_JACOBIAN_ROWS)
        jacobians = (self._network.jacobian(weights, block) for block in blocks)
        fresh: Any = sum(jacobian @ jacobian.T for jacobian in jacobians)
        if sample.size < self._n_rows:
            fresh *= self._n_rows / sample.size
            if self._mean is not None:
                fresh += 0.3 * (self._mean - fresh)
            self._mean = fresh
        return fresh


def _damped(network: Network, curvature: Any, addition: Any) -> Any:
    system = network.backend.double(curvature)
    diagonal = system.reshape(-1)[:: len(system) + 1]
    diagonal += addition
    # Rounded to float32, J'J of a large table can be slightly indefinite.
    diagonal *= 1 + 1e-6
    return system


def _evidence_alpha(
    alpha: float, variances: np.ndarray, error: float, size: float, n: int
) -> float:
    """Re-estimate the weight decay as noise variance over weight variance.

    This is MacKay's (1992) rule, doubled: as it stands it overfitted small tables.
    """
    determined = np.clip(np.count_nonzero(variances) - alpha * variances.sum(), 1, None)
    noise = error / max(n - determined, 1)
    wanted = 2 * noise * determined / max(size, 1e-12)
    # One wild estimate must not crush the weights before they have found the signal.
    return float(np.clip(wanted, max(alpha / 10, 1e-5), min(alpha * 4, 1e5)))


def _batches(
    examples: Examples, size: int, rng: np.random.Generator
) -> Iterator[Examples]:
    if size < examples.size:
        examples = examples.take(rng.permutation(examples.size))
    return examples.blocks(size)
