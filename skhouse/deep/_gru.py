"""A bidirectional GRU for short, narrow sequences.

At these sizes torch's own spends its time on dispatching some sixty operations per
step. Here both directions and all members share six forwards and three backwards.
"""

from typing import Any

import torch
from torch import Generator, Tensor, nn

from skhouse.deep._member_layers import Dense


class BidirectionalGRU(nn.Module):
    """The equations of `torch.nn.GRU`, with gates in its order: reset, update, new."""

    def __init__(
        self, n_members: int, n_in: int, size: int, generator: Generator | None
    ) -> None:
        super().__init__()
        # Member m reads forwards with weights 2m and backwards with 2m + 1.
        self.input = Dense(2 * n_members, n_in, 3 * size, generator)
        self.recurrent = Dense(2 * n_members, size, 3 * size, generator)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return both directions' states, as `x`: (members, channels, steps, batch)."""
        both = torch.stack([x, x.flip(2)], dim=1).flatten(0, 1)
        inputs = self.input(both.flatten(2)).unflatten(2, x.shape[2:])
        states = _Recurrence.apply(inputs, self.recurrent.weight, self.recurrent.bias)
        forwards, backwards = states.unflatten(0, (-1, 2)).unbind(1)
        return forwards, backwards.flip(2)


class _Recurrence(torch.autograd.Function):
    """From projected inputs (n, 3 * size, steps, batch) to states (n, size, ...)."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        n, _, n_steps, batch = inputs.shape
        size = weight.shape[2]
        inputs = inputs.permute(2, 0, 1, 3)  # (steps, n, 3 * size, batch)
        states = inputs.new_zeros(n_steps + 1, n, size, batch)
        news = torch.empty_like(states[1:])
        # Each step turns its slice into reset gate, update gate and recalled state.
        gates = bias.expand(inputs.shape).contiguous()
        gates[:, :, : 2 * size] += inputs[:, :, : 2 * size]
        resets, updates, recalled = gates.split(size, dim=2)
        sigmoids, given = gates[:, :, : 2 * size], inputs[:, :, 2 * size :]
        steps = gates, sigmoids, resets, updates, recalled, given, news, states[1:]
        state = states[0]
        for gate, both, reset, update, recall, x, new, out in zip(*steps, strict=True):
            gate.baddbmm_(weight, state)
            both.sigmoid_()
            torch.addcmul(x, reset, recall, out=new).tanh_()
            state = torch.lerp(new, state, update, out=out)
        ctx.save_for_backward(weight, gates, news, states)
        return states[1:].permute(1, 2, 0, 3)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        weight, gates, news, states = ctx.saved_tensors
        n_steps, n, size, batch = news.shape
        resets, updates, recalled = gates.split(size, dim=2)
        # How each state moves with its step's three recurrent products. This needs
        # no loop, and leaves the loop only the chain from one state to the last.
        slopes = torch.empty_like(gates)
        by_reset, by_update, by_recalled = slopes.split(size, dim=2)
        fresh = 1 - updates
        by_new = fresh * (1 - news * news)
        torch.mul(by_new, resets, out=by_recalled)
        torch.mul(by_recalled * recalled, 1 - resets, out=by_reset)
        torch.mul(states[1:] - news, fresh, out=by_update)

        totals = torch.zeros_like(states)
        totals[1:] = gradient.permute(2, 0, 1, 3)
        by_gate = slopes.view(n_steps, n, 3, size, batch)
        steps = slopes, by_gate, updates, totals[1:], totals[1:, :, None], totals[:-1]
        back = weight.mT
        for slope, split, update, total, each, last in reversed(
            list(zip(*steps, strict=True))
        ):
            split.mul_(each)
            last.addcmul_(total, update).baddbmm_(back, slope)

        of_weight = (slopes @ states[:-1].mT).sum(dim=0)
        of_bias = slopes.sum(dim=(0, 3))[..., None]
        torch.mul(by_new, totals[1:], out=by_recalled)
        return slopes.permute(1, 2, 0, 3), of_weight, of_bias
