"""Parameters, all-or-nothing fits, progress, devices and saved formats."""

from skhouse._utils._compat import (
    BaseSearchCV,
    HasMethods,
    Interval,
    StrOptions,
    boosted_tree_arrays,
    check_feature_names_in,
    check_method_params,
    check_sample_weight,
    safe_indexing,
    svr_arrays,
    svr_from_arrays,
    validate_params,
)
from skhouse._utils._delegation import regressor_has
from skhouse._utils._device import (
    Backend,
    backend_for,
    default_torch_modes,
    resolve_device,
)
from skhouse._utils._docstrings import document
from skhouse._utils._fitting import fit_method
from skhouse._utils._nested_defaults import NestedDefaultsMixin
from skhouse._utils._pandas import text_array
from skhouse._utils._parameters import (
    AUTO,
    COUNT,
    COUNT_OR_ZERO,
    FRACTION,
    NOT_NEGATIVE,
    POSITIVE,
    as_generator,
    given_or,
    layer_sizes,
)
from skhouse._utils._progress import Progress
from skhouse._utils._routing import RegressorRouterMixin
from skhouse._utils._saving import SavedFormatMixin, record
from skhouse._utils._threads import one_blas_thread, threads_for

__all__ = [
    "AUTO",
    "COUNT",
    "COUNT_OR_ZERO",
    "FRACTION",
    "NOT_NEGATIVE",
    "POSITIVE",
    "Backend",
    "BaseSearchCV",
    "HasMethods",
    "Interval",
    "NestedDefaultsMixin",
    "Progress",
    "RegressorRouterMixin",
    "SavedFormatMixin",
    "StrOptions",
    "as_generator",
    "backend_for",
    "boosted_tree_arrays",
    "check_feature_names_in",
    "check_method_params",
    "check_sample_weight",
    "default_torch_modes",
    "document",
    "fit_method",
    "given_or",
    "layer_sizes",
    "one_blas_thread",
    "record",
    "regressor_has",
    "resolve_device",
    "safe_indexing",
    "svr_arrays",
    "svr_from_arrays",
    "text_array",
    "threads_for",
    "validate_params",
]
