"""The gradient of a deep dense network; apart, because importing torch is slow."""

import numpy as np
import torch

from skhouse._base import Homes
from skhouse.deep import DeepMLP, DeepMLPRegressor
from skhouse.deep._regressor import _PREDICT_ROWS, _with_a_feature


@torch.inference_mode(False)  # This also undoes a caller's no_grad.
def member_slopes(
    model: DeepMLPRegressor, homes: Homes, apart: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the outputs and their slopes, of each member or of the members' mean.

    The shapes are (n_outputs, n) and (n_outputs, n, n_features).
    """
    # Only in training does the module keep its members apart, so take the chance out.
    arguments: dict = model._arguments_ | {"dropout": 0.0, "input_noise": 0.0}
    module = DeepMLP(**arguments, generator=torch.Generator()).double().train(apart)
    module.load_state_dict(
        {name: torch.tensor(w) for name, w in model.weights_.items()}
    )
    features = np.array(_with_a_feature(homes).features, dtype=float, order="C")
    outputs, slopes = [], []
    for block in torch.tensor(features, requires_grad=True).split(_PREDICT_ROWS):
        output = module(block).T
        each = [torch.autograd.grad(x.sum(), block, retain_graph=True) for x in output]
        outputs.append(output.detach())
        slopes.append(torch.stack([slope for (slope,) in each]))
    return torch.cat(outputs, dim=1).numpy(), torch.cat(slopes, dim=1).numpy()
