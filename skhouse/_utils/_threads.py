"""Keep scikit-learn's boosted trees on one thread where more would slow them."""

import contextlib
import functools
from typing import Any

from threadpoolctl import ThreadpoolController

_MANY_CELLS = 2_000_000


def threads_for(n_cells: int) -> contextlib.AbstractContextManager[Any]:
    """Return the context in which to grow or read trees on a table of that size.

    They wake their threads several times per node, which on a small table costs ten
    times the work itself. OpenMP's limit belongs to the calling thread alone.
    """
    return (
        _openmp().limit(limits=1) if n_cells < _MANY_CELLS else contextlib.nullcontext()
    )


@functools.cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")
