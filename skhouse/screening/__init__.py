"""Find the sales that are not market sales."""

from skhouse.screening._sale_screener import SaleScreener
from skhouse.screening._screened_regressor import ScreenedRegressor

__all__ = ["SaleScreener", "ScreenedRegressor"]
