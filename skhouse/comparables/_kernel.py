"""How strongly two sales' residuals go together, and the weights that follow."""

from typing import NamedTuple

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

# What the comparables leave to the base, at least; an explanation divides by it.
_LEAST_BASE_WEIGHT = 0.005
_LEAST_NOISE = 1e-3  # Keeps thousands of sales at one point from being singular.


class Group(NamedTuple):
    """Batches of homes to relate to each other, each (batch, homes, ...)."""

    description: Tensor
    point: Tensor
    blur: Tensor
    year: Tensor
    matched: Tensor
    weight: Tensor


def start_kernel(n_matched: int) -> dict[str, np.ndarray]:
    """Start three components at the reach of a building, a street and a district."""
    reaches, mismatches = (0.08, 0.6, 4.5), (0.2, 0.05, 0.02)
    # Per component, the rate of decay with embedding, distance, time and each mismatch.
    rates = [
        [0.5, 1 / reach, 0.1] + [mismatch] * n_matched
        for reach, mismatch in zip(reaches, mismatches, strict=True)
    ]
    return {
        "log_rates": np.log(rates),
        "log_amplitudes": np.full(3, -1.7),
        "log_noise": np.array(-1.3),
        "log_freedom": np.array(1.5),
    }


def covariance(kernel: Weights, group: Group) -> Tensor:
    """Return the covariance of each batch's residuals, noise included."""
    description, point, blur, year, matched, weight = group
    gaps = description.new_empty(2 + matched.shape[-1], *year.shape, year.shape[1])
    distance = torch.cdist(point, point, compute_mode="donot_use_mm_for_euclid_dist")
    torch.add(distance.add_(blur[:, None]), blur[:, :, None], out=gaps[0])
    torch.sub(year[:, :, None], year[:, None], out=gaps[1]).abs_()
    matched = matched.permute(2, 0, 1).contiguous()
    torch.ne(matched[..., None], matched[..., None, :], out=gaps[2:])
    gaps.diagonal(dim1=-2, dim2=-1).zero_()
    rates = kernel["log_rates"].exp()
    exponent = (-rates[:, 1:] @ gaps.flatten(1)).view(-1, *gaps.shape[1:])

    # The squared distance of two embeddings is their two squares less twice their
    # product. Centring the batch keeps that difference accurate in float32.
    embedding = description[..., EMBEDDING] - description[:, :1, EMBEDDING].detach()
    by_kind = rates[:, 0, None, None]
    amplitudes = (
        description[..., LOG_AMPLITUDES].clamp(-5, 2) + kernel["log_amplitudes"]
    )
    own = amplitudes.permute(2, 0, 1) - by_kind * embedding.square().sum(dim=-1)
    own = own.contiguous()
    exponent = exponent.addcmul(2 * by_kind[..., None], embedding @ embedding.mT)
    exponent.add_(own[..., None]).add_(own[..., None, :])
    exponent.detach().clamp_(min=-30)  # Keeps far pairs out of the slow denormal range.
    shared = exponent.exp_().sum(dim=0)
    noise = (2 * (description[..., LOG_NOISE].clamp(-5, 2) + kernel["log_noise"])).exp()
    return shared + torch.diag_embed(noise / weight + _LEAST_NOISE)


def leave_one_out_loss(kernel: Weights, group: Group, target: Tensor) -> Tensor:
    """Return the Student-t loss of valuing each sale from the others in its batch."""
    precision = torch.linalg.inv_ex(covariance(kernel, group)).inverse
    certainty = precision.diagonal(dim1=-2, dim2=-1)
    pull = precision @ (target - group.description[..., BASE])[..., None]
    freedom = 2 + kernel["log_freedom"].exp()
    surprise = torch.log1p(pull[..., 0] ** 2 / (certainty * freedom))
    losses = (freedom + 1) / 2 * surprise - certainty.log() / 2
    constant = (freedom / 2).lgamma() - ((freedom + 1) / 2).lgamma() + freedom.log() / 2
    return (losses * group.weight).sum() / group.weight.sum() + constant


def kriging(kernel: Weights, group: Group, allowed: Tensor) -> tuple[Tensor, Tensor]:
    """Weigh the `allowed` sales that follow the home at the head of each batch.

    Returns their weights, which are never negative, and the home's variance.
    """
    joint = covariance(kernel, group)
    among, toward = joint[:, 1:, 1:], joint[:, 0, 1:]
    # No valuer can defend a negative weight, and dropping them costs no accuracy.
    system = among.clone()
    for _ in range(3):
        # A sale that is left out gets the equation "its weight is 0".
        active = allowed.to(joint.dtype)
        system.mul_(active[:, :, None]).diagonal(dim1=-2, dim2=-1).add_(1 - active)
        weights = torch.linalg.solve(system, toward * active) * active
        allowed = weights > 0
    weights = weights.clamp(min=0)
    total = weights.sum(dim=1, keepdim=True)
    weights /= (total / (1 - _LEAST_BASE_WEIGHT)).clamp(min=1)
    spread = (among @ weights[..., None])[..., 0]
    return weights, joint[:, 0, 0] + (weights * (spread - 2 * toward)).sum(dim=1)
