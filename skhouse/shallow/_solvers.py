"""Gradient methods that refine a network's weights.

Each lowers ``sum of weighted squared residuals + alpha * sum of squared weights``, and
yields after every step, so that stopping and progress are written once, by the caller.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from skhouse.shallow._curvature import Curvature
from skhouse.shallow._decay import Decay
from skhouse.shallow._network import Examples, Network

_STEPS_PER_ALPHA = 4
_CURVATURE_ROWS = 2000, 16_000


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
    n = examples.size
    decay = Decay(
        network, examples, default_alpha(network, n) if alpha is None else alpha
    )
    error, gradient = network.error_and_gradient(weights, examples)
    for count, sample in enumerate(_curvature_samples(network, examples), start=1):
        curvature = Curvature(network, weights, sample, n, decay.axes)
        if alpha is None and count % _STEPS_PER_ALPHA == 0:
            # The first steps say too little of which inputs matter.
            decay.learn(weights, error, curvature.eigenvalues, count > _STEPS_PER_ALPHA)
            curvature = Curvature(network, weights, sample, n, decay.axes)
        pull, loss = gradient + decay.rates * weights, error + decay.penalty(weights)
        while damping < 1e10:
            diagonal = decay.rates + damping * decay.strength
            trial = weights - curvature.solve(diagonal, decay.alpha + damping, pull)
            trial_error, trial_gradient = network.error_and_gradient(trial, examples)
            if trial_error + decay.penalty(trial) < loss:
                weights, error, gradient = trial, trial_error, trial_gradient
                damping = max(damping / 2, 1e-6)
                break
            damping *= 4
        yield Step(weights, float(error / n), decay.alpha, is_last=damping >= 1e10)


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
            total += float(error)
        # The epoch's mean weights are free of most of the noise of single batches.
        yield Step(visited / (count - count_before), total / examples.size, alpha)


def _curvature_samples(network: Network, examples: Examples) -> Iterator[Examples]:
    """Yield equal parts of the rows, in turn and without end.

    The curvature only shapes the steps. The gradient and the error, which decide where
    they end, always use every row.
    """
    rows = int(np.clip(4 * network.n_weights, *_CURVATURE_ROWS))
    n_samples = max(1, examples.size // rows)
    samples = examples.blocks(examples.size // n_samples)
    return itertools.cycle(itertools.islice(samples, n_samples))


def _batches(
    examples: Examples, size: int, rng: np.random.Generator
) -> Iterator[Examples]:
    if size < examples.size:
        examples = examples.take(rng.permutation(examples.size))
    return examples.blocks(size)
