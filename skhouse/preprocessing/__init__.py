"""Turn a sales table into a matrix of numbers."""

from skhouse.preprocessing._scaling import clip_slope as clip_slope
from skhouse.preprocessing._scaling import fit_scaling as fit_scaling
from skhouse.preprocessing._scaling import medians as medians
from skhouse.preprocessing._scaling import scale as scale
from skhouse.preprocessing._scaling import scale_slope as scale_slope
from skhouse.preprocessing._scaling import soft_clip as soft_clip
from skhouse.preprocessing._table_encoder import TableEncoder
from skhouse.preprocessing._table_encoder import new_encoder as new_encoder

# The other names above serve the rest of the package, and are not public.
__all__ = ["TableEncoder"]
