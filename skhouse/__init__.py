"""scikit-learn estimators for house prices."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skhouse.comparables import ComparablesRegressor
    from skhouse.deep import BGRUCNNRegressor, CNNRegressor, DeepMLPRegressor
    from skhouse.macro import MacroDNNRegressor, MacroSVRRegressor
    from skhouse.model_selection import RegionalRegressor
    from skhouse.shallow import (
        BPRegressor,
        GABPRegressor,
        LionSwarmBPRegressor,
        PSOBPRegressor,
        SeagullBPRegressor,
    )

__version__ = "0.2.0"

__all__ = [
    "BGRUCNNRegressor",
    "BPRegressor",
    "CNNRegressor",
    "ComparablesRegressor",
    "DeepMLPRegressor",
    "GABPRegressor",
    "LionSwarmBPRegressor",
    "MacroDNNRegressor",
    "MacroSVRRegressor",
    "PSOBPRegressor",
    "RegionalRegressor",
    "SeagullBPRegressor",
]

# Searched in this order on first use, so that nobody waits for torch in vain.
_REGRESSOR_MODULES = ("shallow", "macro", "model_selection", "deep", "comparables")
_MODULES = (
    *("datasets", "feature_selection", "index", "inspection", "metrics"),
    *("optimize", "plotting", "preprocessing", "report", "screening"),
    *_REGRESSOR_MODULES,
)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"skhouse.{name}")
    if name in __all__:
        for module in map(__getattr__, _REGRESSOR_MODULES):
            if name in module.__all__:
                return getattr(module, name)
    raise AttributeError(f"module 'skhouse' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES, "__version__"])
