"""A regressor's skorch callbacks: their names, their parameters and their needs."""

import copy
from collections import Counter
from typing import Any, Self

from sklearn.base import BaseEstimator
from skorch.callbacks import BatchScoring, Callback, EpochScoring

from skhouse.deep._controller import LossBalancer

_PREFIX = "callbacks__"

NamedCallbacks = list[tuple[str, Any]]


class SkorchCallbacksMixin(BaseEstimator):
    """Reach each of `callbacks` as ``callbacks__<name>__<parameter>``, as in skorch.

    Neither `set_params` nor a fit changes the objects that the user handed over.
    """

    callbacks: Any

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; if `deep`, those of the encoder and callbacks too."""
        params = super().get_params(deep)
        for name, callback in _named(self.callbacks) if deep else []:
            params[_PREFIX + name] = callback
            if isinstance(callback, Callback):
                for key, value in callback.get_params(deep=False).items():
                    params[f"{_PREFIX}{name}__{key}"] = value
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, such as ``callbacks__EarlyStopping__patience``."""
        nested = {k: params.pop(k) for k in list(params) if k.startswith(_PREFIX)}
        super().set_params(**params)
        if not nested:
            return self
        callbacks = dict(_uniquely_named(self.callbacks))
        for key in sorted(nested):  # A whole callback comes before its parameters.
            name, _, parameter = key.removeprefix(_PREFIX).partition("__")
            if name not in callbacks or (parameter and callbacks[name] is None):
                names = [n for n, found in callbacks.items() if found is not None]
                raise ValueError(
                    f"{key} names no callback of this {type(self).__name__}, whose "
                    f"callbacks are {names}."
                )
            if parameter:
                callbacks[name] = _copy(callbacks[name])
                callbacks[name].set_params(**{parameter: nested[key]})
            else:
                callbacks[name] = nested[key]
        self.callbacks = list(callbacks.items())
        return self

    def _callbacks_for_fit(self) -> NamedCallbacks:
        named = _uniquely_named(self.callbacks)
        return [(name, _copy(found)) for name, found in named if found is not None]


def needs_validation(callback: Callback) -> bool:
    """Tell whether a callback reads the held-out sales, or may do so."""
    if isinstance(callback, EpochScoring | BatchScoring):
        return not callback.on_train
    monitor = getattr(callback, "monitor", None)
    return callable(monitor) or str(monitor).startswith("valid")


def _named(callbacks: Any) -> NamedCallbacks:
    """Name callbacks by their class, with _1, _2 and so on for several of one."""
    if not isinstance(callbacks, list | tuple):
        return []
    classes = [c if isinstance(c, type) else type(c) for c in callbacks]
    counts, seen, named = Counter(classes), Counter[type](), []
    for item, cls in zip(callbacks, classes, strict=True):
        if isinstance(item, tuple | list) and len(item) == 2:
            named.append((str(item[0]), item[1]))
        else:
            seen[cls] += 1
            suffix = f"_{seen[cls]}" if counts[cls] > 1 else ""
            named.append((cls.__name__ + suffix, item))
    return named


def _uniquely_named(callbacks: Any) -> NamedCallbacks:
    named = _named(callbacks)
    if len(dict(named)) < len(named):
        names = [name for name, _ in named]
        raise ValueError(f"Each of callbacks needs a name of its own; got {names}.")
    return named


def _copy(callback: Any) -> Callback:
    if isinstance(callback, type) and issubclass(callback, Callback):
        callback = callback()
    if not isinstance(callback, Callback):
        raise TypeError(
            "callbacks must hold skorch's callbacks, or pairs of a name and one; got "
            f"{callback!r}. scikit-learn's callbacks go to set_callbacks."
        )
    if isinstance(callback, LossBalancer):
        raise ValueError(
            'Leave LossBalancer out of callbacks: loss="adaptive" brings its own.'
        )
    # Not a deep copy: an open file, a logger or a sink must stay the user's own.
    return copy.copy(callback)
