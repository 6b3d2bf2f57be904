"""The Madrid paper's fused feature embedding: tokens, a GRU, then convolutions."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
import torch
from torch import Generator, Tensor, nn

from skhouse.deep._docstrings import document_module
from skhouse.deep._ensemble import EnsembleModule
from skhouse.deep._gru import BidirectionalGRU
from skhouse.deep._member_layers import (
    Convolutions,
    Dense,
    Head,
    PeriodicEmbedding,
    drop,
    uniform,
)


class Tokens(nn.Module):
    """One vector per column: a linear map of its features and their sines."""

    membership: Tensor | None

    def __init__(
        self,
        n_members: int,
        columns: Sequence[Hashable],
        size: int,
        n_frequencies: int,
        frequency_scale: float | Sequence[float],
        generator: Generator | None,
    ) -> None:
        super().__init__()
        n_features, n_in = len(columns), 1 + n_frequencies
        places = {column: place for place, column in enumerate(dict.fromkeys(columns))}
        self.n_tokens = len(places)
        self.waves = PeriodicEmbedding(
            n_members, n_features, n_frequencies, frequency_scale, generator
        )
        self.weight = uniform((n_members, n_features, size, n_in), n_in, generator)
        self.bias = uniform((n_members, size, self.n_tokens, 1), n_in, generator)
        # A product sums a column's features in a fixed order; on a GPU index_add
        # does not, and the same seed would give different fits.
        membership = None
        if self.n_tokens < n_features:
            tokens = np.eye(self.n_tokens)[:, [places[column] for column in columns]]
            membership = self.bias.new_tensor(np.ascontiguousarray(tokens))
        self.register_buffer("membership", membership, persistent=False)

    def forward(
        self,
        x: Tensor,
        noisy: Tensor,
        emphasised: Callable[[Tensor], Tensor] = torch.positive,
    ) -> Tensor:
        """Map (members, features, batch) to (members, size, tokens, batch)."""
        waves = emphasised(self.waves(x))
        vectors = self.weight @ torch.cat([noisy[:, :, None], waves], dim=2)
        if self.membership is not None:
            summed = self.membership.expand(len(x), -1, -1) @ vectors.flatten(2)
            vectors = summed.unflatten(2, vectors.shape[2:])
        return vectors.transpose(1, 2).contiguous() + self.bias


@document_module
class BGRUCNN(EnsembleModule):
    """Read a row's columns as a sequence, by a bidirectional GRU and convolutions.

    Parameters
    ----------
    {n_features}
    hidden_layer_sizes : sequence of int, default=(64,)
        Units in each dense layer after the convolutions.
    columns : sequence of shape (n_features,), default=None
        A label per feature; those that share one form one token. By default each
        feature is a token.
    {fusion}
    {periodic}
    {ensemble}

    Examples
    --------
    >>> network = BGRUCNN(4, columns=["area", "title", "title", "title"])
    >>> network.tokens.n_tokens
    2
    >>> network.eval()(torch.zeros(8, 4)).shape
    torch.Size([8, 1])
    """

    def __init__(
        self,
        n_features: int,
        hidden_layer_sizes: Sequence[int] = (64,),
        *,
        columns: Sequence[Hashable] | None = None,
        token_size: int = 8,
        gru_size: int = 4,
        n_filters: int = 4,
        kernel_sizes: Sequence[int] = (1, 3, 5),
        n_frequencies: int = 4,
        frequency_scale: float | Sequence[float] = 0.3,
        activation: str = "relu",
        dropout: float = 0.0,
        n_members: int = 1,
        linear_skip: bool = True,
        input_noise: float = 0.0,
        generator: Generator | None = None,
    ) -> None:
        super().__init__(n_features, n_members, linear_skip, input_noise, generator)
        columns = range(n_features) if columns is None else columns
        if len(columns) != n_features:
            raise ValueError(
                f"columns must label each of the {n_features} features; "
                f"it has {len(columns)} labels."
            )
        self.tokens = Tokens(
            n_members, columns, token_size, n_frequencies, frequency_scale, generator
        )
        self.gru = BidirectionalGRU(n_members, token_size, gru_size, generator)
        self.fuse = Dense(n_members, token_size + 2 * gru_size, token_size, generator)
        self.convolutions = Convolutions(
            n_members, token_size, n_filters, kernel_sizes, generator
        )
        n_maps = self.tokens.n_tokens * n_filters * len(kernel_sizes)
        sizes = [n_maps, *hidden_layer_sizes]
        self.head = Head(n_members, sizes, activation, dropout, generator)

    def parts(self) -> list[list[nn.Parameter]]:
        """Return the weights of the B-GRU with its tokens, and those of the rest."""
        gru = nn.ModuleList([self.tokens, self.gru, self.fuse])
        cnn = nn.ModuleList([self.convolutions, self.head])
        skip = self.parameters(recurse=False)
        return [list(gru.parameters()), [*cnn.parameters(), *skip]]

    def members(self, x: Tensor, noisy: Tensor) -> Tensor:
        tokens = self.tokens(x, noisy, self.emphasised)
        states = self.gru(tokens)
        if self.training and (share := self.head.dropout):
            states = [drop(state, share, self.generator) for state in states]
        in_context = torch.cat([tokens, *states], dim=1)
        fused = tokens + self.fuse(in_context.flatten(2)).view_as(tokens)
        return self.head(self.convolutions(fused).flatten(1, 2))
