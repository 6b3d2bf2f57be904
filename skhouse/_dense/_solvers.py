"""Gradient methods that refine a network's weights.

Each lowers ``sum of weighted squared residuals + alpha * sum of squared weights``, and
yields after every step, so that stopping and progress are written once, by the caller.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from skhouse._dense._curvature import Curvature
from skhouse._dense._decay import WeightDecay
from skhouse._dense._network import Examples, Network

_STEPS_PER_ALPHA = 4
_CURVATURE_ROWS = 2000, 16_000
_CURVATURE_CELLS = 2**26
_DAMPING_PER_ROW = 3e-3  # At the start. It halves after a good step.
_MIN_DAMPING, _MAX_DAMPING = 1e-6, 1e10
_MAX_USUAL_ALPHA, _USUAL_ALPHA_PER_ROW = 3.0, 1 / 100
_ALPHA_GROWTH = 1.25  # Per epoch, from a deep network's low start to the usual value.


class Step(NamedTuple):
    weights: Any
    error: float  # The mean squared error on the training rows.
    alpha: float
    is_last: bool = False


def levenberg_marquardt(
    network: Network,
    weights: Any,
    examples: Examples,
    alpha: float | None,
    damping: float | None = None,
) -> Iterator[Step]:
    """Take damped Gauss-Newton steps; an `alpha` of None is learned on the way."""
    n = examples.size
    damping = _DAMPING_PER_ROW * n if damping is None else damping
    decay = WeightDecay(
        network, examples, _first_alpha(network, n) if alpha is None else alpha
    )
    error, gradient = network.error_and_gradient(weights, examples)
    for count, sample in enumerate(_curvature_samples(network, examples), start=1):
        curvature = Curvature(network, weights, sample, n, decay.axes)
        if alpha is None and count % _STEPS_PER_ALPHA == 0:
            # The first steps say too little of which inputs matter.
            decay.learn(weights, error, curvature.eigenvalues, count > _STEPS_PER_ALPHA)
            curvature.set_input_axes(decay.axes)
        loss_gradient, loss = (
            gradient + decay.rates * weights,
            error + decay.penalty(weights),
        )
        while damping < _MAX_DAMPING:
            diagonal = decay.rates + damping * decay.strength
            trial = weights - curvature.solve(
                diagonal, decay.alpha + damping, loss_gradient
            )
            trial_error, trial_gradient = network.error_and_gradient(trial, examples)
            if trial_error + decay.penalty(trial) < loss:
                weights, error, gradient = trial, trial_error, trial_gradient
                damping = max(damping / 2, _MIN_DAMPING)
                break
            damping *= 4
        yield Step(
            weights, float(error / n), decay.alpha, is_last=damping >= _MAX_DAMPING
        )


def gradient_descent(
    network: Network,
    weights: Any,
    examples: Examples,
    alpha: float | None,
    rate: float,
    batch_size: int,
    rng: np.random.Generator,
) -> Iterator[Step]:
    """Step straight down the gradient, as the papers do; one epoch per yield."""
    for current_alpha, decay in _decays(network, examples.size, alpha):
        for batch in _batches(examples, batch_size, rng):
            _, gradient = network.error_and_gradient(weights, batch)
            weights = weights - rate * (gradient / batch_size + decay * weights)
        yield Step(
            weights, network.mean_squared_error(weights, examples), current_alpha
        )


def adam(
    network: Network,
    weights: Any,
    examples: Examples,
    alpha: float | None,
    rate: float,
    batch_size: int,
    rng: np.random.Generator,
) -> Iterator[Step]:
    """Run Adam (Kingma and Ba, 2015); one epoch per yield."""
    xp = network.backend.xp
    mean, square, count = xp.zeros_like(weights), xp.zeros_like(weights), 0
    for current_alpha, decay in _decays(network, examples.size, alpha):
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
        yield Step(
            visited / (count - count_before), total / examples.size, current_alpha
        )


def _usual_alpha(network: Network, n_rows: int) -> float:
    alpha = min(_MAX_USUAL_ALPHA, _USUAL_ALPHA_PER_ROW * n_rows)
    return alpha / network.activation.gain**2


def _first_alpha(network: Network, n_rows: int) -> float:
    """Return where an automatic decay starts.

    Little signal gets through many random layers. The usual decay would pull them all
    to zero, where they have no gradient, before they had found it.
    """
    n_extra_layers = len(network.sizes[1:-1]) - 2
    return _usual_alpha(network, n_rows) / 10 ** min(max(n_extra_layers, 0), 3)


def _decays(
    network: Network, n_rows: int, given: float | None
) -> Iterator[tuple[float, Any]]:
    """Yield each epoch's alpha, and the share of each weight that it pulls off."""
    alpha = _first_alpha(network, n_rows) if given is None else given
    last = _usual_alpha(network, n_rows) if given is None else given
    mask = network.decay_mask()
    while alpha < last:
        yield alpha, network.backend.put(alpha / n_rows * mask)
        alpha *= _ALPHA_GROWTH
    yield from itertools.repeat((last, network.backend.put(last / n_rows * mask)))


def _curvature_samples(network: Network, examples: Examples) -> Iterator[Examples]:
    """Yield equal parts of the rows, in turn and without end.

    The curvature only shapes the steps. The gradient and the error, which decide where
    they end, always use every row.
    """
    rows = int(np.clip(4 * network.n_weights, *_CURVATURE_ROWS))
    rows = min(rows, _CURVATURE_CELLS // sum(network.sizes[1:]))
    n_samples = max(1, examples.size // rows)
    samples = examples.blocks(examples.size // n_samples)
    return itertools.cycle(itertools.islice(samples, n_samples))


def _batches(
    examples: Examples, size: int, rng: np.random.Generator
) -> Iterator[Examples]:
    if size < examples.size:
        examples = examples.take(rng.permutation(examples.size))
    return examples.blocks(size)
