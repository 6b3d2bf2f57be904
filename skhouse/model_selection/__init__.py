"""Honest splits, tuning, the comparison of models, and one model per region."""

from skhouse.model_selection._comparison import compare_models
from skhouse.model_selection._date_split import SaleDateSplit
from skhouse.model_selection._named_models import named_models as named_models
from skhouse.model_selection._narrowing import NarrowingSearchCV
from skhouse.model_selection._narrowing import primary_metric_key as primary_metric_key
from skhouse.model_selection._out_of_fold import out_of_fold
from skhouse.model_selection._regional import RegionalRegressor
from skhouse.model_selection._regional import region_model as region_model
from skhouse.model_selection._space import LayerSizes
from skhouse.model_selection._spatial_split import SpatialBlockSplit

# The other names above serve the rest of the package, and are not public.
__all__ = [
    "LayerSizes",
    "NarrowingSearchCV",
    "RegionalRegressor",
    "SaleDateSplit",
    "SpatialBlockSplit",
    "compare_models",
    "out_of_fold",
]
