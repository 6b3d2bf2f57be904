"""What every `fit` in the package has in common."""

import functools
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, TypeVar, cast

import numpy as np

from skhouse._compat import Interval, StrOptions, fit_context

Fit = TypeVar("Fit", bound=Callable[..., Any])

# What parameters commonly may be, for `_parameter_constraints`.
AUTO = StrOptions({"auto"})
COUNT = Interval(Integral, 1, None, closed="left")
COUNT_OR_ZERO = Interval(Integral, 0, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
NOT_NEGATIVE = Interval(Real, 0, None, closed="left")
FRACTION = Interval(Real, 0, 1, closed="neither")


def fit_method(fit: Fit) -> Fit:
    """Validate the parameters, and leave the estimator unfitted unless `fit` ends.

    This relies on every fitted attribute, private or not, ending in an underscore.
    """
    validated = fit_context(prefer_skip_nested_validation=False)(fit)

    @functools.wraps(fit)
    def all_or_nothing(estimator: Any, *args: Any, **kwargs: Any) -> Any:
        _forget(estimator)
        try:
            return validated(estimator, *args, **kwargs)
        except BaseException:
            _forget(estimator)
            raise

    return cast(Fit, all_or_nothing)


def store_parameters(arguments: dict[str, Any]) -> None:
    """Keep the arguments of an ``__init__``, given as its ``locals()``, unchanged.

    scikit-learn reads the parameters off each class's own signature, so a subclass
    must list them all; this spares it from also passing them on one by one.
    """
    for name, value in arguments.items():
        if name != "self":
            setattr(arguments["self"], name, value)


def layer_sizes(name: str, given: Any) -> list[int]:
    """Return a parameter that is one size, or a sequence of them, as a list."""
    sizes = np.atleast_1d(np.array(given, dtype=object)).tolist()
    if not sizes or not all(isinstance(n, int | np.integer) and n > 0 for n in sizes):
        raise ValueError(
            f"{name} must hold one or more positive whole numbers; got {given!r}."
        )
    return [int(size) for size in sizes]


def _forget(estimator: Any) -> None:
    for name in [name for name in vars(estimator) if name.endswith("_")]:
        delattr(estimator, name)
