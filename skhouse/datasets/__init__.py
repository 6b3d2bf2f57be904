"""Sales tables to start with: one real, one synthetic."""

from skhouse.datasets._ames import load_ames
from skhouse.datasets._macro import make_macro
from skhouse.datasets._read import read_sales
from skhouse.datasets._synthetic import make_sales

__all__ = ["load_ames", "make_macro", "make_sales", "read_sales"]
