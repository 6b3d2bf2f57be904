"""The base of the three networks: several members that run side by side."""

from abc import abstractmethod

import torch
from torch import Generator, Tensor, nn

from skhouse.deep._member_layers import Head


class EnsembleModule(nn.Module):
    """What the three networks share: members, input noise and a linear skip."""

    head: Head

    def __init__(
        self,
        n_features: int,
        n_members: int,
        linear_skip: bool,
        input_noise: float,
        generator: Generator | None,
    ) -> None:
        super().__init__()
        self.n_members, self.input_noise = n_members, input_noise
        self.n_features, self.generator = n_features, generator
        self.skip = None
        if linear_skip:
            shape = (n_members, 1, n_features)
            device = generator.device if generator else None
            self.skip = nn.Parameter(torch.zeros(shape, device=device))

    @abstractmethod
    def members(self, x: Tensor, noisy: Tensor) -> Tensor:
        """Map (members, features, batch) to one output.

        `noisy` has the noise and the emphasis. Sines are taken of `x` and emphasised
        afterwards, since a factor on `x` would change their frequency.
        """

    def parts(self) -> list[list[nn.Parameter]]:
        """Return the weights, in the groups that may learn at rates of their own."""
        return [list(self.parameters())]

    def add_emphasis(self) -> None:
        """Add the buffer `emphasis`: a factor on each feature, which starts at 1."""
        self.register_buffer(
            "emphasis", self.head.output.bias.new_ones(self.n_features)
        )

    def emphasised(self, x: Tensor) -> Tensor:
        """Multiply (members, features, ...) by each feature's emphasis, if any."""
        emphasis = getattr(self, "emphasis", None)
        return x if emphasis is None else x * emphasis.view(-1, *[1] * (x.ndim - 2))

    def forward(self, X: Tensor) -> Tensor:
        """Map (batch, features) to (batch, 1) or, in training, (batch, members).

        Each member is to be trained on its own error; their mean is the prediction.
        """
        if X.shape[1:] != (self.n_features,):
            raise ValueError(
                f"{type(self).__name__} was built with n_features={self.n_features}, "
                f"but its input has shape {tuple(X.shape)}."
            )
        X = X.to(self.head.output.bias.dtype)  # scikit-learn's scalers give float64.
        noisy = x = X.T.contiguous().expand(self.n_members, -1, -1)
        if self.training and self.input_noise:
            noise = x.new_empty(x.shape)
            noisy = x + noise.normal_(0, self.input_noise, generator=self.generator)
        output = self.members(x, self.emphasised(noisy))
        if self.skip is not None:
            output = torch.baddbmm(output, self.skip, self.emphasised(x))
        output = output[:, 0].T
        return output if self.training else output.mean(dim=1, keepdim=True)
