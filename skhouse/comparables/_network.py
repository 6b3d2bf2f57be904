"""The network that describes a home. Its members run side by side on the first axis.

It is a perceptron with two SiLU layers and a linear skip. Its most useful inputs also
get periodic embeddings, ``sin(frequency * x + phase)`` (Gorishniy and others, 2022).
Per home it gives a base value, and the noise, amplitudes and embedding that the kernel
uses.
"""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import silu

# The columns of the outputs.
BASE = 0
LOG_NOISE = 1
LOG_AMPLITUDES = slice(2, 5)
EMBEDDING = slice(5, None)

DENSE = ("first", "second", "last")
_EMBEDDING_SIZE = 12
_N_OUTPUTS = EMBEDDING.start + _EMBEDDING_SIZE
_N_FREQUENCIES = 4
_FREQUENCY_SCALE = 0.3  # At the start, in cycles per unit of a scaled feature.
_WIDTH = 96
_BLOCK_ROWS = 2048

TOO_LARGE = (
    "Some homes' numbers are too large to compare them with the sales. With "
    'encoder="passthrough", scale the columns.'
)

Weights = dict[str, Tensor]


def initial_network(
    n_members: int, n_inputs: int, n_periodic: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """The first `n_periodic` inputs also get learned sines, to bend sharply along."""

    def layer(n_in: int, n_out: int, gain: float = 1) -> np.ndarray:
        return rng.uniform(-gain, gain, (n_members, n_in, n_out)) / math.sqrt(n_in)

    periodic = n_members, 1, n_periodic, _N_FREQUENCIES
    weights = {
        "gate": np.ones((n_members, 1, n_inputs)),
        "frequency": rng.normal(0, _FREQUENCY_SCALE * math.tau, periodic),
        "phase": rng.uniform(0, math.tau, periodic),
        "first": layer(n_inputs + n_periodic * _N_FREQUENCIES, _WIDTH),
        "first_bias": np.zeros((n_members, 1, _WIDTH)),
        "second": layer(_WIDTH, _WIDTH),
        "second_bias": np.zeros((n_members, 1, _WIDTH)),
        "last": layer(_WIDTH, _N_OUTPUTS, 0.5),
        "last_bias": np.zeros((n_members, 1, _N_OUTPUTS)),
        "skip": layer(n_inputs, _N_OUTPUTS, 0.3),
    }
    # All homes start equally noisy, and alike but for a random map of their inputs.
    weights["last"][..., LOG_NOISE : EMBEDDING.start] = 0
    weights["skip"][..., : EMBEDDING.start] = 0
    return weights


def as_float64(arrays: dict[str, np.ndarray]) -> Weights:
    """Return saved weights as tensors in which no value depends on its batch."""
    return {
        name: torch.from_numpy(np.array(a, dtype=float)) for name, a in arrays.items()
    }


def run_network(weights: Weights, inputs: Tensor) -> Tensor:
    """Map (members, homes, inputs) to (members, homes, outputs)."""
    inputs = inputs * weights["gate"]
    periodic = inputs[..., : weights["frequency"].shape[2], None]
    sines = torch.addcmul(weights["phase"], periodic, weights["frequency"]).sin()
    hidden = torch.cat([inputs, sines.flatten(-2)], dim=-1)
    hidden = silu(torch.baddbmm(weights["first_bias"], hidden, weights["first"]))
    hidden = silu(torch.baddbmm(weights["second_bias"], hidden, weights["second"]))
    return (
        torch.baddbmm(weights["last_bias"], hidden, weights["last"])
        + inputs @ weights["skip"]
    )


@torch.no_grad()
def network_outputs(weights: Weights, inputs: Tensor) -> np.ndarray:
    """Return the members' joint outputs for each home, one per row.

    Their embeddings are joined so that squared distances average.
    """
    parts = []
    for block in inputs.split(_BLOCK_ROWS):
        outputs = run_network(weights, block[None])
        embeddings = outputs[..., EMBEDDING].transpose(0, 1).flatten(1)
        shared = outputs[..., : EMBEDDING.start].mean(dim=0)
        parts.append(torch.cat([shared, embeddings / math.sqrt(len(outputs))], dim=1))
    return torch.cat(parts).cpu().numpy()
