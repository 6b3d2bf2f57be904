"""Shield the model from torch settings that the caller made for other work."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch

Method = TypeVar("Method", bound=Callable[..., Any])


def own_torch_state(method: Method) -> Method:
    """Run with gradients allowed, and with the CPU as the default device."""

    @functools.wraps(method)
    def shielded(*args: Any, **kwargs: Any) -> Any:
        # A device context slows every operation, so it is entered only where needed.
        is_moved = torch.get_default_device().type != "cpu"
        device = torch.device("cpu") if is_moved else contextlib.nullcontext()
        with torch.inference_mode(False), device:  # This also undoes `no_grad`.
            return method(*args, **kwargs)

    return cast(Method, shielded)
