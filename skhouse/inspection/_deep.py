"""The gradient of a deep dense network; apart, because importing torch is slow."""

import numpy as np
import torch

from skhouse._core import Homes
from skhouse.deep import DeepMLPRegressor, as_blocks


@torch.inference_mode(False)  # This also undoes a caller's no_grad.
def member_slopes(
    model: DeepMLPRegressor, homes: Homes, apart: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the outputs and their slopes, of each member or of the members' mean.

    The shapes are (n_outputs, n) and (n_outputs, n, n_features).
    """
    module = model._fitted_module().train(apart)  # Evaluation averages the members.
    outputs, slopes = [], []
    for block in as_blocks(homes):
        output = module(block.requires_grad_()).T
        each = [torch.autograd.grad(x.sum(), block, retain_graph=True) for x in output]
        outputs.append(output.detach())
        slopes.append(torch.stack([slope for (slope,) in each]))
    return torch.cat(outputs, dim=1).numpy(), torch.cat(slopes, dim=1).numpy()
