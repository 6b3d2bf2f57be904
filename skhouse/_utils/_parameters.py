"""What parameters commonly may be, for `_parameter_constraints`."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from skhouse._utils._compat import Interval, StrOptions

AUTO = StrOptions({"auto"})
COUNT = Interval(Integral, 1, None, closed="left")
COUNT_OR_ZERO = Interval(Integral, 0, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
NOT_NEGATIVE = Interval(Real, 0, None, closed="left")
FRACTION = Interval(Real, 0, 1, closed="neither")


def layer_sizes(name: str, given: Any) -> list[int]:
    """Return a parameter that is one size, or a sequence of them, as a list."""
    sizes = np.atleast_1d(np.array(given, dtype=object)).tolist()
    if not sizes or not all(isinstance(n, int | np.integer) and n > 0 for n in sizes):
        raise ValueError(
            f"{name} must hold one or more positive whole numbers; got {given!r}."
        )
    return [int(size) for size in sizes]


def given_or(value: Any, automatic: Any) -> Any:
    """Return a parameter's value or, if that is "auto", the automatic one."""
    return automatic if value == "auto" else value


def as_generator(random_state: Any) -> np.random.Generator:
    """Return a generator for a `random_state`. One of a `RandomState` draws from it."""
    # From NumPy 2.2 on, `default_rng` does this itself.
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state._bit_generator
    return np.random.default_rng(random_state)
