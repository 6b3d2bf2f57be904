"""Muon (Jordan and others, 2024) for the dense layers, and Adam for all other weights.

A weight matrix moves along its Nesterov momentum, with the singular values brought near
1 by Newton-Schulz steps. torch's own Muon takes no stack of members' matrices.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

MIN_WIDTH = 32
_STEP_SIZE = 0.2  # The root mean square of a move, over the rate: about Adam's.
_N_ITERATIONS, _COEFFICIENTS = 4, (3.4445, -4.775, 2.0315)


class Muon(torch.optim.AdamW):
    """Adam, but for stacks of matrices with at least `MIN_WIDTH` rows and columns."""

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None if closure is None else closure()
        gradients = {}
        for group in self.param_groups:
            for weights in filter(_is_matrix_to_move, group["params"]):
                self._move(weights, group["lr"], group["betas"][0])
                gradients[weights], weights.grad = weights.grad, None  # Adam skips it.
        super().step()
        for weights, gradient in gradients.items():
            weights.grad = gradient
        return loss

    @torch.no_grad()
    def _move(self, weights: Any, rate: float, decay: float) -> None:
        state = self.state[weights]
        if not state:  # Adam loads no state that lacks a step.
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weights))
        momentum = state["momentum"].lerp_(weights.grad, 1 - decay)
        direction = orthogonalised(weights.grad.lerp(momentum, decay))
        weights.sub_(direction, alpha=rate * _STEP_SIZE * max(weights.shape[1:]) ** 0.5)


def orthogonalised(matrices: Tensor) -> Tensor:
    """Return (members, rows, columns) with each one's singular values near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    a, b, c = _COEFFICIENTS
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(_N_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a
        )
    return x


def _is_matrix_to_move(weights: Tensor) -> bool:
    is_matrix = weights.ndim == 3 and min(weights.shape[1:]) >= MIN_WIDTH
    return is_matrix and weights.grad is not None
