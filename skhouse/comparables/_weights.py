"""The weights of simple kriging, kept from being negative."""

import numpy as np
import torch

from skhouse.comparables._network import TOO_LARGE

# What the comparables leave to the base, at least; an explanation divides by it.
_MIN_BASE_WEIGHT = 0.005
_N_SOLVES = 3  # Each one drops the sales that the last gave a negative weight.


def kriging_weights(
    joint: np.ndarray, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weigh the `allowed` sales of each covariance matrix, whose last row is a home's.

    Returns their weights, and the home's variance.
    """
    weights = np.empty(allowed.shape)
    # No valuer can defend a negative weight, and dropping them costs no accuracy.
    unsettled, system = np.arange(len(joint)), joint.copy()
    for _ in range(_N_SOLVES):
        # A sale that is left out is made independent of all else.
        home, sale = np.nonzero(~allowed)
        system[home, sale] = system[home, :, sale] = 0
        system[home, sale, sale] = 1
        weights[unsettled] = found = _regress_last(system) * allowed
        has_negative = (found < 0).any(axis=1)
        if not has_negative.any():
            break
        unsettled, system = unsettled[has_negative], system[has_negative]
        allowed = found[has_negative] > 0
    weights = np.maximum(weights, 0)
    total = weights.sum(axis=1, keepdims=True)
    weights /= np.maximum(total / (1 - _MIN_BASE_WEIGHT), 1)
    error = np.column_stack([-weights, np.ones(len(joint))])
    return weights, np.vecdot(error, (joint @ error[..., None])[..., 0])


def _regress_last(covariance: np.ndarray) -> np.ndarray:
    """Return the slopes of each matrix's last variable on its others.

    They are in the last row of the inverse of its Cholesky factor, which takes half
    the time of a general solve. NumPy has no solver for triangular matrices.
    """
    try:
        factor = torch.from_numpy(np.linalg.cholesky(covariance))
    except np.linalg.LinAlgError as error:
        raise ValueError(TOO_LARGE) from error
    last = factor.new_zeros(*factor.shape[:2], 1)
    last[:, -1] = 1
    row = torch.linalg.solve_triangular(factor.mT, last, upper=True).numpy()[..., 0]
    return -row[:, :-1] / row[:, -1:]
