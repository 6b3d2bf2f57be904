"""Sales tables to start with: one real, one synthetic."""

from ._ames import load_ames
from ._synthetic import make_sales

__all__ = ["load_ames", "make_sales"]
