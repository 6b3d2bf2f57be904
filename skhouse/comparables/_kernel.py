"""How strongly two sales' residuals go together, and the loss that trains it.

Residuals from the base are a Gaussian process. For homes i and j, with the network's
embeddings e and amplitudes a, the covariance is a sum over three components c:

    a[i, c] a[j, c] exp(-rates[c] @ (|e[i] - e[j]|**2, distance, years, mismatches...))

Each sale adds noise of its own on the diagonal. The leave-one-out residuals have the
closed form of Rasmussen and Williams (2006), section 5.4.2.
"""

from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from skhouse.comparables._network import (
    BASE,
    EMBEDDING,
    LOG_AMPLITUDES,
    LOG_NOISE,
    Weights,
)

MIN_NOISE = 1e-3  # Keeps thousands of sales at one point from being singular.
MIN_EXPONENT = -30  # Keeps far pairs out of the slow denormal range.
_LOG_BOUNDS = -5, 2  # On what the network adds to a log amplitude or to the log noise.

Array = TypeVar("Array", Tensor, np.ndarray)


class SiteBatch(NamedTuple):
    """The `Sites` of groups of homes to relate to each other: (batch, homes, ...)."""

    outputs: Tensor
    point: Tensor
    location_radius: Tensor
    year: Tensor
    matched: Tensor
    weight: Tensor


def initial_kernel(n_matched: int) -> dict[str, np.ndarray]:
    """Start three components at the scale of a building, a street and a district."""
    length_scales, mismatches = (0.08, 0.6, 4.5), (0.2, 0.05, 0.02)
    # Per component, the rate of decay with embedding, distance, time and each mismatch.
    rates = [
        [0.5, 1 / length_scale, 0.1] + [mismatch] * n_matched
        for length_scale, mismatch in zip(length_scales, mismatches, strict=True)
    ]
    return {
        "log_rates": np.log(rates),
        "log_amplitudes": np.full(3, -1.7),
        "log_noise": np.array(-1.3),
        "log_freedom": np.array(1.5),
    }


def log_scales(kernel: dict[str, Array], outputs: Array) -> tuple[Array, Array]:
    """Return the logs of each home's three amplitudes, and of its noise's variance."""
    return (
        outputs[..., LOG_AMPLITUDES].clip(*_LOG_BOUNDS) + kernel["log_amplitudes"],
        2 * (outputs[..., LOG_NOISE].clip(*_LOG_BOUNDS) + kernel["log_noise"]),
    )


def covariance(kernel: Weights, batch: SiteBatch) -> Tensor:
    """Return the covariance of each batch's residuals, noise included."""
    outputs, point, location_radius, year, matched, weight = batch
    gaps = outputs.new_empty(2 + matched.shape[-1], *year.shape, year.shape[1])
    distance = torch.cdist(point, point, compute_mode="donot_use_mm_for_euclid_dist")
    torch.add(
        distance.add_(location_radius[:, None]),
        location_radius[:, :, None],
        out=gaps[0],
    )
    torch.sub(year[:, :, None], year[:, None], out=gaps[1]).abs_()
    matched = matched.permute(2, 0, 1).contiguous()
    torch.ne(matched[..., None], matched[..., None, :], out=gaps[2:])
    gaps.diagonal(dim1=-2, dim2=-1).zero_()
    rates = kernel["log_rates"].exp()
    exponent = (-rates[:, 1:] @ gaps.flatten(1)).view(-1, *gaps.shape[1:])

    # The squared distance of two embeddings is their two squares less twice their
    # product. Centring the batch keeps that difference accurate in float32.
    embedding = outputs[..., EMBEDDING] - outputs[:, :1, EMBEDDING].detach()
    embedding_rate = rates[:, 0, None, None]
    amplitudes, log_noise = log_scales(kernel, outputs)
    own = amplitudes.permute(2, 0, 1) - embedding_rate * embedding.square().sum(dim=-1)
    own = own.contiguous()
    exponent = exponent.addcmul(2 * embedding_rate[..., None], embedding @ embedding.mT)
    exponent.add_(own[..., None]).add_(own[..., None, :])
    exponent.detach().clamp_(min=MIN_EXPONENT)
    shared = exponent.exp_().sum(dim=0)
    return shared + torch.diag_embed(log_noise.exp() / weight + MIN_NOISE)


def leave_one_out_loss(kernel: Weights, batch: SiteBatch, target: Tensor) -> Tensor:
    """Return the Student-t loss of valuing each sale from the others in its batch."""
    precision = torch.linalg.inv_ex(covariance(kernel, batch)).inverse
    own_precision = precision.diagonal(dim1=-2, dim2=-1)
    scaled_residual = precision @ (target - batch.outputs[..., BASE])[..., None]
    degrees_of_freedom = 2 + kernel["log_freedom"].exp()
    log_term = torch.log1p(
        scaled_residual[..., 0] ** 2 / (own_precision * degrees_of_freedom)
    )
    losses = (degrees_of_freedom + 1) / 2 * log_term - own_precision.log() / 2
    constant = (
        (degrees_of_freedom / 2).lgamma()
        - ((degrees_of_freedom + 1) / 2).lgamma()
        + degrees_of_freedom.log() / 2
    )
    return (losses * batch.weight).sum() / batch.weight.sum() + constant
