"""Sales tables to start with: one real, one synthetic."""

from skhouse.datasets._ames import load_ames
from skhouse.datasets._synthetic import make_sales

__all__ = ["load_ames", "make_sales"]
