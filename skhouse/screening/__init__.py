"""Find the sales that are not market sales."""

from skhouse.screening._sale_hashes import sale_hashes as sale_hashes
from skhouse.screening._sale_screener import SaleScreener
from skhouse.screening._screened_regressor import ScreenedRegressor
from skhouse.screening._typical_prices import typical_prices as typical_prices

# The other names above serve the rest of the package, and are not public.
__all__ = ["SaleScreener", "ScreenedRegressor"]
