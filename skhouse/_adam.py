"""torch's fused Adam, without its `Optimizer` class.

The first use of that class imports torch's compiler, which adds most of a second to
each new process, and so to each worker of a search.
"""

from typing import Any

import torch
from torch.optim.adam import adam


class Adam:
    """AdamW, with as much of an optimiser's interface as our training loops use.

    Each of the `groups` has its "params", and may have a "weight_decay".
    """

    def __init__(
        self, groups: list[dict[str, Any]], lr: float, square_memory: float = 0.999
    ) -> None:
        self._square_memory = square_memory
        self.param_groups: list[dict[str, Any]] = [
            {"lr": lr, "weight_decay": 0} | group for group in groups
        ]
        for group in self.param_groups:
            group["means"] = [torch.zeros_like(w) for w in group["params"]]
            group["squares"] = [torch.zeros_like(w) for w in group["params"]]
            group["counts"] = [w.new_zeros(()) for w in group["params"]]

    @torch.no_grad()
    def step(self) -> None:
        """Move the weights, which are float32 and must all have a gradient."""
        for group in self.param_groups:
            adam(
                group["params"],
                [weights.grad for weights in group["params"]],
                group["means"],
                group["squares"],
                [],
                group["counts"],
                fused=True,
                decoupled_weight_decay=True,
                amsgrad=False,
                beta1=0.9,
                beta2=self._square_memory,
                lr=group["lr"],
                weight_decay=group["weight_decay"],
                eps=1e-8,
                maximize=False,
            )
