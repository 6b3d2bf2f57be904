"""Share blocks of rows among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext

import torch

from skhouse._utils import one_blas_thread

_MAX_THREADS = 8  # More would mostly wait for the interpreter's lock.
_MANY_HOMES = 1000


def own_threads(n_homes: int) -> AbstractContextManager[None]:
    """Return the context in which to value so many homes."""
    return one_blas_thread() if n_homes >= _MANY_HOMES else nullcontext()


def for_each_block(work: Callable[[slice], None], n_rows: int, size: int) -> None:
    """Call `work` on each block. It should start no threads, and be safe to repeat."""
    size = max(1, size)
    blocks = [slice(start, start + size) for start in range(0, n_rows, size)]
    # As many as torch takes, so that OMP_NUM_THREADS and joblib limit both.
    n_threads = min(torch.get_num_threads(), _MAX_THREADS, len(blocks))
    if n_threads <= 1:
        list(map(work, blocks))
        return
    with ThreadPoolExecutor(n_threads) as pool:
        try:
            results = pool.map(work, blocks)
        except RuntimeError:  # A pool refuses work once the main thread has ended.
            results = map(work, blocks)
        list(results)
