"""Where a model computes."""

import contextlib
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np


def resolve_device(device: str) -> str:
    """Return "cpu" or a CUDA device's name. Only a GPU request imports torch."""
    if device == "cpu":
        return device
    if not re.fullmatch(r"auto|cuda(:[0-9]+)?", device):
        raise ValueError(f'device must be "cpu", "cuda" or "auto"; got {device!r}.')
    import torch

    if torch.cuda.is_available():
        return "cuda" if device == "auto" else device
    if device == "auto":
        return "cpu"
    raise ValueError(
        f"device={device!r} needs a GPU, but torch {torch.__version__} finds none. "
        'Use device="cpu" or "auto".'
    )


@contextlib.contextmanager
def default_torch_modes() -> Iterator[None]:
    """Undo `no_grad`, `inference_mode` and `set_default_device`, in this thread."""
    import torch

    # A device context slows every operation, so enter it only where it is needed.
    on_cpu = torch.empty(0).is_cpu  # In torch 2.4, get_default_device can fail.
    with (
        contextlib.nullcontext() if on_cpu else torch.device("cpu"),
        torch.inference_mode(False),
    ):
        yield


class Backend(NamedTuple):
    """NumPy or torch, for code written in the calls that the two share."""

    xp: ModuleType = np
    device: str = "cpu"

    def put(self, array: Any) -> Any:
        """Return `array` as contiguous float32 on the device."""
        packed = np.require(array, np.float32, ["C", "W"])
        return self.xp.asarray(packed, device=self.device)

    def get(self, array: Any) -> np.ndarray:
        """Return an array of the device as NumPy float64."""
        return np.asarray(array if self.xp is np else array.cpu().numpy(), dtype=float)

    @property
    def block_cells(self) -> int:
        """Floats to work on at once: what stays in a CPU's cache, or fills a GPU."""
        return 2**18 if self.device == "cpu" else 2**27


def backend_for(device: str) -> Backend:
    """Return NumPy for the CPU, where it beats torch on small networks."""
    device = resolve_device(device)
    if device == "cpu":
        return Backend()
    import torch

    return Backend(torch, device)
