"""Let a grid reach into a parameter whose None stands for a default estimator."""

from typing import Any, Self


class NestedDefaultsMixin:
    """Take ``encoder__max_one_hot`` in `set_params` while `encoder` is still None.

    `_nested_defaults` maps each such parameter to a call that builds its default.
    """

    _nested_defaults: Any

    def set_params(self, **params: Any) -> Self:
        """Set parameters, also those of an inner estimator left at its default of None.

        Parameters
        ----------
        **params : dict
            Values by name, or by ``<parameter>__<its parameter>``.

        Returns
        -------
        self
        """
        set_params = super().set_params  # type: ignore[misc]
        prefixes = tuple(f"{name}__" for name in self._nested_defaults)
        nested = {
            key: params.pop(key) for key in list(params) if key.startswith(prefixes)
        }
        set_params(**params)  # First, since a default may depend on these.
        for key in nested:
            name = key.partition("__")[0]
            inner = getattr(self, name)
            if inner is None:
                setattr(self, name, self._nested_defaults[name]())
            elif not hasattr(inner, "set_params"):
                raise ValueError(f"{key} cannot be set while {name} is {inner!r}.")
        return set_params(**nested)
