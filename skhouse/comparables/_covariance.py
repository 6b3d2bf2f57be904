"""The kernel's covariance for valuing, where no gradient is needed.

It equals `_kernel.covariance` in half the time. Each pair is worked out once,
the groups lie along the last axis so that NumPy's inner loops are long, and all of a
pair's mismatches are one look-up in a table.
"""

import functools
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import as_strided

from skhouse.comparables._kernel import MIN_EXPONENT, MIN_NOISE, log_scales
from skhouse.comparables._neighbours import Sites
from skhouse.comparables._network import EMBEDDING

_SERIAL_CELLS = 2**15 - 1  # For so few, torch starts no threads of its own.


class Covariance:
    """Maps groups of sites, (groups, homes, ...), to (groups, homes, homes)."""

    def __init__(self, kernel: dict[str, np.ndarray]) -> None:
        self._kernel = {name: part.astype(float) for name, part in kernel.items()}
        slopes = -np.exp(self._kernel["log_rates"]) / np.log(2)  # For powers of 2.
        self._slopes, n_matched = slopes[:, :3], slopes.shape[1] - 3
        self._bits = 1 << np.arange(n_matched, dtype=np.uint16)
        patterns = np.arange(2**n_matched) & self._bits[:, None] > 0
        self._by_mismatches = slopes[:, 3:] @ patterns

    def __call__(self, groups: Sites) -> np.ndarray:
        n_groups, size = groups.year.shape
        scales = np.asfortranarray(groups.outputs[..., : EMBEDDING.start])
        log_amplitudes, log_noise = log_scales(self._kernel, scales)
        amplitudes = np.exp(log_amplitudes)
        variance = np.einsum("ghc,ghc->gh", amplitudes, amplitudes)
        variance += np.exp(log_noise) / groups.weight + MIN_NOISE
        shared = np.einsum(
            "c...,c...,c...->...", self._correlations(groups), *_pairs(amplitudes.T)
        )
        cells = np.hstack([variance, shared.reshape(-1, n_groups).T])
        return cells.take(_layout(size).sources, axis=1)

    def _correlations(self, groups: Sites) -> np.ndarray:
        """Return those of each component and pair."""
        exponent = np.einsum("cg,g...->c...", self._slopes, _gaps(groups))
        differs = np.not_equal(*_pairs(groups.matched.T))
        mismatches = np.einsum("m,m...->...", self._bits, differs)
        exponent += self._by_mismatches.take(mismatches, axis=1)
        # NumPy's exponential takes three times as long on most processors.
        powers = torch.from_numpy(exponent)
        for part in powers.view(-1).split(_SERIAL_CELLS):
            part.clamp_(MIN_EXPONENT / np.log(2), 0).exp2_()
        return powers.numpy()


def _gaps(groups: Sites) -> np.ndarray:
    """Return how far apart each pair is in embedding (squared), place and time."""
    n_groups, size = groups.year.shape
    gaps = np.empty((3, size // 2, size, n_groups))
    scratch = gaps[: groups.point.shape[-1]]  # A point has at most three axes.
    offsets = np.subtract(*_pairs(groups.point.T), out=scratch)
    np.sqrt(np.einsum("a...,a...->...", offsets, offsets), out=gaps[1])
    if groups.location_radius.any():
        gaps[1] += np.add(*_pairs(groups.location_radius.T))
    np.abs(np.subtract(*_pairs(groups.year.T), out=gaps[2]), out=gaps[2])

    # The squared distance of two embeddings is their squares less twice their product.
    # Centring each group keeps that difference accurate.
    embedding = groups.outputs[..., EMBEDDING] - groups.outputs[:, -1:, EMBEDDING]
    products = embedding @ embedding.mT
    np.add(*_pairs(products.diagonal(axis1=1, axis2=2).T), out=gaps[0])
    gaps[0] -= 2 * products.reshape(n_groups, -1).T[_layout(size).pair_cells]
    return gaps


def _pairs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return both sides of every pair along the axis before the last, as views.

    With the homes in a ring, each is paired with the next one, the one after, and so
    on for half the ring. That makes a new axis, of the steps around it.
    """
    *others, size, n_groups = values.shape
    ring = np.empty((*others, size + size // 2, n_groups), values.dtype)
    ring[..., :size, :] = values
    ring[..., size:, :] = ring[..., : size // 2, :]
    *outer, per_home, per_group = ring.strides
    ahead = as_strided(
        ring[..., 1:, :],
        (*others, size // 2, size, n_groups),
        (*outer, per_home, per_home, per_group),
    )
    return ring[..., None, :size, :], ahead


class _Layout(NamedTuple):
    pair_cells: np.ndarray  # Where each pair lies in a flattened matrix.
    sources: np.ndarray  # For each cell, its place in the diagonal and then the pairs.


@functools.cache
def _layout(size: int) -> _Layout:
    first, second = (side[..., 0] for side in _pairs(np.arange(size)[:, None]))
    numbers = size + np.arange(second.size).reshape(second.shape)
    sources = np.diag(np.arange(size))
    sources[first, second] = numbers
    sources[second, first] = numbers
    return _Layout(first * size + second, sources)
