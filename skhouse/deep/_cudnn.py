"""Let a seed fix the convolutions on a GPU."""

import contextlib
import threading

from torch.backends import cudnn


class _DeterministicConvolutions(contextlib.ContextDecorator):
    """Make cuDNN choose the same algorithms each time, and only deterministic ones.

    Its flags belong to the process, so the last of overlapping fits restores them.
    """

    def __init__(self) -> None:
        self._lock, self._n_fits = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_fits:
                self._saved = cudnn.deterministic, cudnn.benchmark
                cudnn.deterministic, cudnn.benchmark = True, False
            self._n_fits += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_fits -= 1
            if not self._n_fits:
                cudnn.deterministic, cudnn.benchmark = self._saved


deterministic_convolutions = _DeterministicConvolutions()
