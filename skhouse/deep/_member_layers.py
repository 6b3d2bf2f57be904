"""Layers that run several independent networks, the *members*, in one operation.

Tensors are laid out as (members, features, batch). With the batch last, a layer is one
matrix product per member, and a slice of features is contiguous.
"""

import itertools
from collections.abc import Callable, Sequence

import torch
from torch import Generator, Tensor, nn
from torch.nn import functional

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "silu": functional.silu,
    "gelu": functional.gelu,
    "elu": functional.elu,
    "tanh": torch.tanh,
    "logistic": torch.sigmoid,
    "identity": torch.positive,
}


def uniform(
    shape: Sequence[int], fan_in: int, generator: Generator | None
) -> nn.Parameter:
    """Return weights that start as torch's own do, but drawn from `generator`."""
    bound = fan_in**-0.5
    weights = torch.empty(shape, device=generator.device if generator else None)
    return nn.Parameter(weights.uniform_(-bound, bound, generator=generator))


def drop(x: Tensor, share: float, generator: Generator | None) -> Tensor:
    """Apply dropout; torch's own can only draw from the global generator."""
    draws = torch.empty_like(x).uniform_(generator=generator)
    return x * draws.ge_(share).div_(1 - share)


class Dense(nn.Module):
    """A linear layer per member."""

    def __init__(
        self, n_members: int, n_in: int, n_out: int, generator: Generator | None
    ) -> None:
        super().__init__()
        self.weight = uniform((n_members, n_out, n_in), n_in, generator)
        self.bias = uniform((n_members, n_out, 1), n_in, generator)

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, self.weight, x)


class Convolutions(nn.Module):
    """Same-padded convolutions of several widths, side by side, then ReLU."""

    def __init__(
        self,
        n_members: int,
        n_in: int,
        n_filters: int,
        widths: Sequence[int],
        generator: Generator | None,
    ) -> None:
        super().__init__()
        self.reach = max(widths) // 2
        self.weight = nn.ParameterList(
            uniform((n_members, n_filters, n_in, width), n_in * width, generator)
            for width in widths
        )
        self.bias = uniform((n_members * n_filters * len(widths),), n_in, generator)

    def forward(self, x: Tensor) -> Tensor:
        """Convolve (members, channels, steps, batch) along its steps."""
        # Padded to one width, all branches of all members are a single call.
        branches = [
            functional.pad(w, (self.reach - (width - 1) // 2, self.reach - width // 2))
            for w in self.weight
            for width in w.shape[-1:]
        ]
        output = functional.conv2d(
            x.flatten(0, 1)[None],
            torch.cat(branches, dim=1).flatten(0, 1)[..., None],
            self.bias,
            padding=(self.reach, 0),
            groups=len(x),
        )
        return output.relu_().view(len(x), -1, *x.shape[2:])


class Head(nn.Module):
    """Hidden layers, each followed by dropout, then one output."""

    def __init__(
        self,
        n_members: int,
        sizes: Sequence[int],
        activation: str,
        dropout: float,
        generator: Generator | None,
    ) -> None:
        super().__init__()
        if activation not in ACTIVATIONS:
            raise ValueError(
                f"activation must be one of {list(ACTIVATIONS)}; got {activation!r}."
            )
        if not 0 <= dropout < 1:
            raise ValueError(f"dropout must be at least 0 and under 1; got {dropout}.")
        self.activation = ACTIVATIONS[activation]
        self.dropout, self.generator = dropout, generator
        self.hidden = nn.ModuleList(
            Dense(n_members, n_in, n_out, generator)
            for n_in, n_out in itertools.pairwise(sizes)
        )
        self.output = Dense(n_members, sizes[-1], 1, generator)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.hidden:
            x = self.activation(layer(x))
            if self.training and self.dropout:
                x = drop(x, self.dropout, self.generator)
        return self.output(x)


class PeriodicEmbedding(nn.Module):
    """Sines of each feature at learned frequencies: (members, features, n, batch).

    They let a small network bend sharply along one input, as a tree does by splitting
    (Gorishniy and others, 2022).
    """

    def __init__(
        self,
        n_members: int,
        n_features: int,
        n_frequencies: int,
        frequency_scale: float | Sequence[float],
        generator: Generator | None,
    ) -> None:
        super().__init__()
        shape = (n_members, n_features, n_frequencies, 1)
        self.phase = uniform(shape, 1, generator)
        self.frequency = uniform(shape, 1, generator)
        if self.phase.is_meta:  # There are no values to set.
            return
        with torch.no_grad():
            spread = self.phase.new_tensor(frequency_scale).view(-1, 1, 1)
            self.phase.mul_(torch.pi)
            self.frequency.normal_(generator=generator).mul_(2 * torch.pi * spread)

    def forward(self, x: Tensor) -> Tensor:
        return torch.addcmul(self.phase, self.frequency, x[:, :, None]).sin()
