"""Turn a sales table into a matrix of numbers."""

from skhouse.preprocessing._gaps import Imputer as Imputer
from skhouse.preprocessing._gaps import fit_imputer as fit_imputer
from skhouse.preprocessing._gaps import never_all_missing as never_all_missing
from skhouse.preprocessing._gaps import warn_of_empty_rows as warn_of_empty_rows
from skhouse.preprocessing._leaks import may_be_the_size as may_be_the_size
from skhouse.preprocessing._newness import AGE_RANGE as AGE_RANGE
from skhouse.preprocessing._sales import COPY_DAYS as COPY_DAYS
from skhouse.preprocessing._scaling import Scaling as Scaling
from skhouse.preprocessing._scaling import clip_slope as clip_slope
from skhouse.preprocessing._scaling import fit_scaling as fit_scaling
from skhouse.preprocessing._scaling import medians as medians
from skhouse.preprocessing._scaling import scale as scale
from skhouse.preprocessing._scaling import scale_slope as scale_slope
from skhouse.preprocessing._scaling import soft_clip as soft_clip
from skhouse.preprocessing._table_encoder import TableEncoder
from skhouse.preprocessing._table_encoder import column_schema as column_schema
from skhouse.preprocessing._table_encoder import coordinate_values as coordinate_values
from skhouse.preprocessing._table_encoder import encoder_ages as encoder_ages
from skhouse.preprocessing._table_encoder import encoder_features as encoder_features
from skhouse.preprocessing._table_encoder import encoder_values as encoder_values
from skhouse.preprocessing._table_encoder import fit_distinct_rows as fit_distinct_rows
from skhouse.preprocessing._table_encoder import has_imputer as has_imputer
from skhouse.preprocessing._table_encoder import level_effects as level_effects
from skhouse.preprocessing._table_encoder import new_encoder as new_encoder
from skhouse.preprocessing._table_encoder import value_columns as value_columns

# The other names above serve the rest of the package, and are not public.
__all__ = ["TableEncoder"]
