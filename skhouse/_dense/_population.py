"""Score a whole population of networks in a few matrix products."""

from typing import Any

import numpy as np

from skhouse._dense._network import Examples, Network

_N_PRUNINGS = 16  # Times in a pass that hopeless candidates are dropped.
_MAX_PART_ROWS = 2**16
_MAX_CELLS = 2**25  # In one array, over the candidates that are scored together.
_RIDGE = 1e-3  # Per sale. Keeps near-identical units from cancelling out.


def population_errors(
    network: Network, candidates: np.ndarray, examples: Examples, to_beat: np.ndarray
) -> np.ndarray:
    """Return each candidate's mean squared error.

    Scoring stops for one whose error is already past `to_beat`; what is returned
    for it is then too low, but still past `to_beat`.
    """
    mass = float(examples.weight.sum())
    errors, running = np.zeros(len(candidates)), np.arange(len(candidates))
    part_rows = min(1024 * (1 + examples.size // (1024 * _N_PRUNINGS)), _MAX_PART_ROWS)
    most = max(1, _MAX_CELLS // max(part_rows, 64 * sum(network.sizes[1:])))
    for part in examples.blocks(part_rows):
        for group in np.split(running, range(most, len(running), most)):
            errors[group] += _squared_errors(network, candidates[group], part) / mass
        running = running[errors[running] < to_beat[running]]
        if running.size == 0:
            break
    return errors


def _squared_errors(
    network: Network, candidates: np.ndarray, examples: Examples
) -> np.ndarray:
    backend, width = network.backend, max(network.sizes[1:])
    # Copied, or every block would copy the strided first layer anew.
    layers = [backend.put(layer) for layer in network.layers(candidates)]
    # Rows in whole vector registers make the products a third faster.
    rows = min(64, network.block_rows)
    rows *= max(1, backend.block_cells // (64 * len(candidates) * width))
    outputs = [
        network.forward(layers, b.inputs)[-1][:, 0] for b in examples.blocks(rows)
    ]
    residual = backend.xp.concatenate(outputs, axis=1)
    residual -= examples.target
    residual *= residual
    return backend.get(residual @ examples.weight)


def solve_outputs(
    network: Network, candidates: np.ndarray, examples: Examples
) -> tuple[np.ndarray, np.ndarray]:
    """Give each candidate's hidden layers an output layer by ridge regression.

    Returns the mean squared errors, and the output weights with the bias last.
    """
    backend, width = network.backend, network.sizes[-2]
    rows = min(examples.size, network.block_rows)
    group = max(1, backend.block_cells // (rows * max(network.sizes[1:])))
    parts = [
        _moments(network, candidates[start : start + group], examples, rows)
        for start in range(0, len(candidates), group)
    ]
    products, sums = (
        backend.get(backend.xp.concatenate(part)) for part in zip(*parts, strict=True)
    )
    weight, target = backend.get(examples.weight), backend.get(examples.target)
    mass = weight.sum()
    target_mean = weight @ target / mass
    means = sums[..., 0] / mass
    covariance = products / mass - means[:, :, None] * means[:, None, :]
    with_target = sums[..., 1] / mass - means * target_mean
    slopes = np.linalg.solve(
        covariance + _RIDGE * np.eye(width), with_target[..., None]
    )[..., 0]
    variance = weight @ (target - target_mean) ** 2 / mass
    errors = variance - (slopes * (with_target + _RIDGE * slopes)).sum(axis=1)
    biases = target_mean - (slopes * means).sum(axis=1)
    return np.maximum(errors, 0), np.column_stack([slopes, biases])


def _moments(
    network: Network, candidates: np.ndarray, examples: Examples, rows: int
) -> tuple[Any, Any]:
    """Sum the last hidden layer's products with itself, 1 and the target."""
    xp = network.backend.xp
    layers = network.layers(network.backend.put(candidates))
    products: Any = 0
    sums: Any = 0
    for block in examples.blocks(rows):
        hidden = network.forward(layers, block.inputs)[-1]  # (candidates, width, rows)
        weighted = hidden * block.weight
        products = products + weighted @ hidden.mT
        sums = sums + hidden @ xp.stack([block.weight, block.weight * block.target]).T
    return products, sums
