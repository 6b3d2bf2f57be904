"""Share blocks of rows among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext

import torch

from skhouse._utils import one_blas_thread

_MAX_THREADS = 8  # More would mostly wait for the interpreter's lock.
_MANY_HOMES = 1000


def n_threads(n_tasks: int) -> int:
    """Take as many as torch does, so that `OMP_NUM_THREADS` and joblib limit both."""
    return max(1, min(torch.get_num_threads(), _MAX_THREADS, n_tasks))


def own_threads(n_homes: int) -> AbstractContextManager[None]:
    """Return the context in which to value so many homes."""
    return one_blas_thread() if n_homes >= _MANY_HOMES else nullcontext()


def for_each_block(work: Callable[[slice], None], n_rows: int, size: int) -> None:
    """Call `work` on each block. It should start no threads of its own."""
    size = max(1, size)
    blocks = [slice(start, start + size) for start in range(0, n_rows, size)]
    if (count := n_threads(len(blocks))) == 1:
        for rows in blocks:
            work(rows)
        return
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(work, blocks))  # Raises what a block has raised.
