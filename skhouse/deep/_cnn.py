"""The Madrid paper's baseline: convolutions over the bare row."""

from collections.abc import Sequence

from torch import Generator, Tensor
from torch.nn import functional

from skhouse.deep._docstrings import document_module
from skhouse.deep._ensemble import EnsembleModule
from skhouse.deep._member_layers import Convolutions, Head


@document_module
class CNN(EnsembleModule):
    """Two convolutions along the features, a max-pool over pairs, and dense layers.

    Parameters
    ----------
    {n_features}
    hidden_layer_sizes : sequence of int, default=(64,)
        Units in each dense layer.
    n_filters : int, default=16
        Channels of each convolution.
    kernel_size : int, default=3
        Neighbouring features that a filter sees.
    {ensemble}

    Examples
    --------
    >>> import torch
    >>> CNN(5).eval()(torch.zeros(8, 5)).shape
    torch.Size([8, 1])
    """

    def __init__(
        self,
        n_features: int,
        hidden_layer_sizes: Sequence[int] = (64,),
        *,
        n_filters: int = 16,
        kernel_size: int = 3,
        activation: str = "relu",
        dropout: float = 0.0,
        n_members: int = 1,
        linear_skip: bool = True,
        input_noise: float = 0.0,
        generator: Generator | None = None,
    ) -> None:
        super().__init__(n_features, n_members, linear_skip, input_noise, generator)
        shape = n_filters, [kernel_size], generator
        self.first = Convolutions(n_members, 1, *shape)
        self.second = Convolutions(n_members, n_filters, *shape)
        sizes = [n_filters * ((n_features + 1) // 2), *hidden_layer_sizes]
        self.head = Head(n_members, sizes, activation, dropout, generator)

    def members(self, x: Tensor, noisy: Tensor) -> Tensor:
        maps = self.second(self.first(noisy[:, None]))
        pooled = functional.max_pool2d(maps, (2, 1), ceil_mode=True)
        return self.head(pooled.flatten(1, 2))
