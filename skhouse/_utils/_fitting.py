"""The decorator that every `fit` in the package has."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from skhouse._utils._compat import fit_context

Fit = TypeVar("Fit", bound=Callable[..., Any])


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


def _forget(estimator: Any) -> None:
    for name in [name for name in vars(estimator) if name.endswith("_")]:
        delattr(estimator, name)
