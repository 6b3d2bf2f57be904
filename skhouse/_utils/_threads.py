"""Keep compiled libraries on one thread where more would slow the work.

The limit of most OpenMP runtimes belongs to the thread that sets it. That of Visual
C++, on Windows, holds for the whole process, and so does that of BLAS.
"""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

from threadpoolctl import ThreadpoolController

_MANY_CELLS = 2_000_000
_PER_THREAD, _PER_PROCESS = ["libgomp", "libiomp", "libomp"], ["vcomp"]
_LOOKUP_LOCK = threading.Lock()


class _SharedLimit:
    """A process-wide limit that the first thread in sets, and the last one out lifts.

    If each restored what it found, the later of two would leave the limit on for good.
    """

    def __init__(self, runtimes: ThreadpoolController) -> None:
        self._runtimes, self._lock, self._n_users = runtimes, threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_users:
                self._limiter = self._runtimes.limit(limits=1)
            self._n_users += 1

    def __exit__(self, *error: Any) -> None:
        with self._lock:
            self._n_users -= 1
            if not self._n_users:
                self._limiter.restore_original_limits()


@contextlib.contextmanager
def threads_for(n_cells: int) -> Iterator[None]:
    """Return the context in which to grow or read trees on a table of that size.

    They wake their threads several times per node, which on a small table costs ten
    times the work itself.
    """
    if n_cells >= _MANY_CELLS:
        yield
        return
    with _LOOKUP_LOCK:  # Or two threads could each make a shared limit.
        per_thread, shared_limit = _openmp()
    with per_thread.limit(limits=1), shared_limit:
        yield


def one_blas_thread() -> contextlib.AbstractContextManager[None]:
    """Return the context for work that alternates between BLAS and other threads.

    After each product, idle BLAS threads keep their cores busy for a while.
    """
    with _LOOKUP_LOCK:
        return _blas_limit()


@functools.cache
def _blas_limit() -> _SharedLimit:
    return _SharedLimit(ThreadpoolController().select(user_api="blas"))


@functools.cache
def _openmp() -> tuple[ThreadpoolController, _SharedLimit]:
    loaded = ThreadpoolController()
    shared_limit = _SharedLimit(loaded.select(prefix=_PER_PROCESS))
    return loaded.select(prefix=_PER_THREAD), shared_limit
