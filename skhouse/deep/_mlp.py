"""A dense network of any depth."""

from collections.abc import Sequence

import torch
from torch import Generator, Tensor

from skhouse.deep._docstrings import document_module
from skhouse.deep._ensemble import EnsembleModule
from skhouse.deep._member_layers import Head, PeriodicEmbedding


@document_module
class DeepMLP(EnsembleModule):
    """A dense network over scaled features and learned sines of them.

    Parameters
    ----------
    {n_features}
    hidden_layer_sizes : sequence of int, default=(128, 128)
        Units in each hidden layer.
    {periodic}
    {ensemble}

    Examples
    --------
    >>> DeepMLP(5, n_members=3).eval()(torch.zeros(8, 5)).shape
    torch.Size([8, 1])
    """

    def __init__(
        self,
        n_features: int,
        hidden_layer_sizes: Sequence[int] = (128, 128),
        *,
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
        self.waves = None  # The name is a key of saved state dicts.
        if n_frequencies:
            self.waves = PeriodicEmbedding(
                n_members, n_features, n_frequencies, frequency_scale, generator
            )
        sizes = [n_features * (1 + n_frequencies), *hidden_layer_sizes]
        self.head = Head(n_members, sizes, activation, dropout, generator)

    def members(self, x: Tensor, noisy: Tensor) -> Tensor:
        if self.waves is not None:
            waves = self.emphasised(self.waves(x))
            noisy = torch.cat([noisy, waves.flatten(1, 2)], dim=1)
        return self.head(noisy)
