"""Train network and kernel together, on blocks of neighbouring sales."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from skhouse.comparables._kernel import SiteBatch, initial_kernel, leave_one_out_loss
from skhouse.comparables._neighbours import Sites, build_tree, embedding_axes, nearest
from skhouse.comparables._network import (
    DENSE,
    initial_network,
    network_outputs,
    run_network,
)

BLOCK_SIZE = 32
BLOCKS_PER_STEP = 12
# These were tuned on validation splits of the benchmark tables.
_INPUT_NOISE = 0.04  # The standard deviation of the noise added to scaled features.
_DECAY_TIMES_SALES = 6000
_MAX_DECAY = 20
_MAX_DECAY_PER_SALE = 1 / 5
_KERNEL_RATE_FACTOR = 5  # The kernel's learning rate, over the network's.
_WARM_UP = 0.2  # The share of the steps in which the learning rate rises.


class TrainedWeights(NamedTuple):
    network: dict[str, np.ndarray]
    kernel: dict[str, np.ndarray]


class Trainer:
    """One run of training. Member i learns from the sales in ``seen[i]`` alone."""

    def __init__(
        self,
        inputs: np.ndarray,
        n_periodic: int,
        sites: Sites,
        target: np.ndarray,
        seen: list[np.ndarray],
        rng: np.random.Generator,
        device: str,
    ) -> None:
        self._sites, self._seen, self._rng, self._device = sites, seen, rng, device
        self._inputs, self._target = self._tensor(inputs), self._tensor(target)
        self._fixed = [self._tensor(getattr(sites, n)) for n in SiteBatch._fields[1:]]
        self._network, self._kernel = (
            {
                name: self._tensor(value).requires_grad_()
                for name, value in start.items()
            }
            for start in (
                initial_network(len(seen), inputs.shape[1], n_periodic, rng),
                initial_kernel(sites.matched.shape[1]),
            )
        )

    def steps(self, n_steps: int, learning_rate: float) -> Iterator[float]:
        """Take the steps one by one, yielding each one's loss."""
        dense = [self._network[name] for name in DENSE]
        others = [value for name, value in self._network.items() if name not in DENSE]
        kernel = list(self._kernel.values())
        n_sales = len(self._target)
        # Cap the weight decay, or it flattens a fit on very few rows.
        most = min(_MAX_DECAY_PER_SALE * n_sales, _MAX_DECAY)
        decay = min(_DECAY_TIMES_SALES / n_sales, most)
        groups: list[dict] = [
            {"params": dense, "weight_decay": decay},
            {"params": others},
            {"params": kernel},
        ]
        optimizer = torch.optim.AdamW(
            groups,
            learning_rate,
            weight_decay=0,
            fused=True,
        )
        weights = dense + others + kernel
        generator = torch.Generator(self._device).manual_seed(
            int(self._rng.integers(2**62))
        )
        for step, blocks in enumerate(self._blocks(n_steps)):
            rate = learning_rate * _one_cycle((step + 0.5) / n_steps)
            with torch.enable_grad():
                loss = self._loss(blocks, generator)
            if not loss.isfinite():
                raise ValueError(
                    f"Training diverged at step {step + 1}. Lower learning_rate or, "
                    'with encoder="passthrough", scale the columns.'
                )
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
            factors = 1, 1, _KERNEL_RATE_FACTOR
            for group, factor in zip(optimizer.param_groups, factors, strict=True):
                group["lr"] = rate * factor
            optimizer.step()
            optimizer.zero_grad()
            yield loss.item()

    def trained_weights(self) -> TrainedWeights:
        network, kernel = (
            {name: value.detach().cpu().numpy().copy() for name, value in part.items()}
            for part in (self._network, self._kernel)
        )
        return TrainedWeights(network, kernel)

    def _loss(self, blocks: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
        def take(part: torch.Tensor) -> torch.Tensor:
            return part.index_select(0, blocks.view(-1)).unflatten(0, blocks.shape)

        inputs = take(self._inputs).unflatten(0, (len(self._seen), -1)).flatten(1, 2)
        inputs += torch.empty_like(inputs).normal_(0, _INPUT_NOISE, generator=generator)
        outputs = run_network(self._network, inputs).view(*blocks.shape, -1)
        batch = SiteBatch(outputs, *(take(part) for part in self._fixed))
        return leave_one_out_loss(self._kernel, batch, take(self._target))

    def _blocks(self, n_steps: int) -> Iterator[torch.Tensor]:
        """Yield each step's rows, (members * blocks, block size).

        Neighbours go by place and time, and from half-way by the embedding too.
        """
        size = min(BLOCK_SIZE, *map(len, self._seen))
        per_step = min(BLOCKS_PER_STEP, 1 + len(self._target) // size)
        for count, by_embedding in (
            (n_steps // 2, False),
            (n_steps - n_steps // 2, True),
        ):
            space = self._search_space(by_embedding)
            members = []
            for rows in self._seen:
                centres = space[self._rng.choice(rows, count * per_step)]
                found, _ = nearest(build_tree(space[rows]), centres, size)
                members.append(rows[found].reshape(count, per_step, size))
            yield from torch.tensor(
                np.concatenate(members, axis=1), device=self._device
            )

    def _search_space(self, by_embedding: bool) -> np.ndarray:
        sites = replace(
            self._sites, outputs=network_outputs(self._network, self._inputs)
        )
        axes = embedding_axes(sites.outputs, self.trained_weights().kernel["log_rates"])
        # A trace of the embedding parts the sales that share a point and a date.
        return sites.search_space(axes if by_embedding else 1e-3 * axes)

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.tensor(np.require(array, np.float32, "C"), device=self._device)


def _one_cycle(done: float) -> float:
    """Rise for a fifth of the run and then fall to 0, along half cosines."""
    height = min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
    return float(np.sin(height * np.pi / 2) ** 2)
