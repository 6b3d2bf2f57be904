"""Offer a wrapper's method only where its regressor has it."""

from collections.abc import Callable
from typing import Any


def regressor_has(*methods: str, fitted: str = "regressor_") -> Callable[[Any], bool]:
    """Return the check for `available_if`. After a fit, the `fitted` copy decides."""

    def check(wrapper: Any) -> bool:
        regressor = getattr(wrapper, fitted, wrapper.regressor)
        return all(hasattr(regressor, method) for method in methods)

    return check
