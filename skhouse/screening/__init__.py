"""Find the sales that are not market sales."""

from skhouse.screening._far_prices import typical_prices as typical_prices
from skhouse.screening._sale_screener import SaleScreener
from skhouse.screening._screened_regressor import ScreenedRegressor

# The other names above serve the rest of the package, and are not public.
__all__ = ["SaleScreener", "ScreenedRegressor"]
