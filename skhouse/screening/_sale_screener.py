"""The estimator that marks the sales that are not market sales."""

import warnings
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skhouse._tables import (
    check_prices,
    check_table,
    check_weights,
    choose_sale_date,
    class_factors,
    column_names,
    find_price_classes,
    hints_of,
    is_min_max_scaled,
    take_rows,
)
from skhouse._utils import Interval, NestedDefaultsMixin, SavedFormatMixin, fit_method
from skhouse.preprocessing import (
    TableEncoder,
    encoder_values,
    fit_scaling,
    new_encoder,
    scale,
)
from skhouse.screening._repeats import (
    Written,
    bulk_sales,
    duplicates,
    find_deals,
    merge_copies,
    possible_bulk_sales,
    read_as_written,
    shared_deeds,
)
from skhouse.screening._typical_prices import typical_prices

REASONS = (
    "missing price",
    "token price",
    "duplicate",
    "bulk sale",
    "low price",
    "high price",
)
_KEPT, _MISSING, _TOKEN, _DUPLICATE, _BULK, _LOW, _HIGH = range(-1, len(REASONS))
# Of the upper quartile, which is a real price even where most transfers are gifts.
_TOKEN_SHARE = 1 / 200
# However uniform the market, a price within this factor of like homes' is a real one.
_LEAST_FACTOR = 1.5


class SaleScreener(SavedFormatMixin, NestedDefaultsMixin, BaseEstimator):
    """Mark the sales that are not market sales, and say why.

    Those are missing and token prices, duplicates, one price repeated over a bulk
    deal or a deed's rows, and prices far from those of like homes. A home is judged
    against its own kind, so a mansion at a mansion's price stays.

    Parameters
    ----------
    threshold : float, default=4.5
        How many robust deviations of log price from like homes count as far. Higher
        marks fewer; ``np.inf`` marks none as low or high.
    encoder : TableEncoder, default=None
        How to read the table; None is ``TableEncoder()``.
    date : str, int or None, default="auto"
        The sale date's column, by which bulk deals are recognised. "auto" takes the
        only date column, or the one plainly named as the sale's.

    Attributes
    ----------
    report_ : DataFrame
        One row per marked sale, under its label if `X` was a pandas frame: its
        `position` in `X`, the `reason`, its `price` and, if the price was judged
        against like homes, their `typical_price`.
    date_ : str or None
        The column taken as the sale date.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if they all had one.

    See Also
    --------
    ScreenedRegressor : Screen the training rows alone, inside cross-validation.

    Examples
    --------
    >>> from skhouse.datasets import make_sales
    >>> X, y = make_sales(500, return_X_y=True, random_state=0)
    >>> y[3], y[7], y[9] = 1, None, 10 * y[9]
    >>> screener = SaleScreener()
    >>> int((screener.fit_predict(X, y) == 1).sum())
    497
    >>> screener.report_["reason"].to_dict()
    {3: 'token price', 7: 'missing price', 9: 'high price'}
    """

    _parameter_constraints: dict = {
        "threshold": [Interval(Real, 0, np.inf, closed="right")],
        "encoder": [TableEncoder, None],
        "date": [str, Integral, None],
    }
    _nested_defaults = {"encoder": TableEncoder}

    def __init__(
        self,
        *,
        threshold: float = 4.5,
        encoder: TableEncoder | None = None,
        date: str | int | None = "auto",
    ) -> None:
        self.threshold = threshold
        self.encoder = encoder
        self.date = date

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Screen the sales `X`, sold at prices `y`, and keep the `report_`."""
        self._screen(X, y, sample_weight)
        return self

    def fit_predict(self, X: Any, y: Any, sample_weight: Any = None) -> np.ndarray:
        """Return 1 for each market sale and -1 for any other.

        Parameters
        ----------
        X : frame or array-like of shape (n_sales, n_columns)
            The homes as they are.
        y : array-like of shape (n_sales,)
            Their prices, not their logs, as numbers or text; some may be zero or
            missing.
        sample_weight : array-like of shape (n_sales,), default=None
            How much each sale counts in valuing the others. A row with no weight is
            marked for a missing price alone.

        Returns
        -------
        ndarray of shape (n_sales,)
        """
        return np.where(self._screen(X, y, sample_weight)[0], 1, -1)

    @property
    def report_(self) -> pd.DataFrame:
        check_is_fitted(self)
        report = pd.DataFrame(self._marked_, index=self._labels_)
        return report.assign(reason=pd.Categorical.from_codes(report.reason, REASONS))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags

    @fit_method
    def _screen(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return which rows are market sales, and every row's price as a number."""
        X = check_table(self, X, reset=True)
        prices = self._read_prices(y, len(X))
        weight = check_weights(sample_weight, len(X))
        reason = np.where(np.isnan(prices), _MISSING, _KEPT)
        typical = np.full(len(X), np.nan)
        self.date_: str | None = None

        stated = (reason == _KEPT) & (weight > 0)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            # The encoder will warn of any unreadable cell.
            table = read_as_written(X, column_names(self), hints_of(self.encoder))
        factor = np.ones(len(X))
        is_shifted = _is_signed(prices[stated]) or is_min_max_scaled(prices[stated])
        if are_prices := not is_shifted:
            # A class apart, such as garages, is judged at the level of the other homes.
            homes = np.delete(table.values[stated], table.dates, axis=1)
            factor[stated] = class_factors(
                find_price_classes(prices[stated], homes), homes
            )
            is_token = _are_tokens((prices / factor)[stated])
            reason[stated] = np.where(is_token, _TOKEN, _KEPT)
        if (priced := np.flatnonzero(stated & (reason == _KEPT))).size:
            rows = merge_copies(table.take(priced), prices[priced], weight[priced])
            first = priced[rows.first]
            reasons, typical_price = self._judge(
                take_rows(X, first),
                table.take(first),
                prices[first],
                factor[first],
                rows.weight,
                are_prices,
            )
            typical[priced] = typical_price[rows.inverse]
            reason[priced] = np.where(
                duplicates(rows), _DUPLICATE, reasons[rows.inverse]
            )

        marked = np.flatnonzero(reason != _KEPT)
        labels = X.index[marked] if isinstance(X, pd.DataFrame) else marked
        self._labels_ = np.array(labels)
        self._marked_ = {
            "position": marked,
            "reason": reason[marked],
            "price": prices[marked],
            "typical_price": typical[marked],
        }
        return reason == _KEPT, prices

    def _judge(
        self,
        X: Any,
        table: Written,
        prices: np.ndarray,
        factor: np.ndarray,
        weight: np.ndarray,
        are_prices: bool,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each distinct sale's reason, and the typical price of like homes."""
        target = np.log(prices / factor) if are_prices else prices
        least = np.log(_LEAST_FACTOR) if are_prices else 0

        def compare(features: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, ...]:
            scaled = scale(fit_scaling(features), features)
            typical, deviation = typical_prices(scaled, target, weight)
            residual = target - typical
            far = np.abs(residual) > np.maximum(self.threshold * deviation, least)
            return residual, deviation, far

        encoder = new_encoder(self.encoder, self.date, column_names(self))
        encoder.set_output(transform="default")
        residual, deviation, far = compare(
            encoder.fit_transform(X, prices, weight), weight
        )
        self.date_ = choose_sale_date(self.date, encoder.column_kinds_)
        with warnings.catch_warnings():
            # The first reading has already warned of any unreadable cell.
            warnings.simplefilter("ignore", UserWarning)
            days = self._days(encoder, X)
            deals, in_deed = find_deals(prices, days), shared_deeds(table, prices, days)
            # Suspects have raised the effects of their streets, and the homes of one
            # deal have vouched for each other: value them all again without these.
            suspect = far | in_deed | possible_bulk_sales(deals, residual / deviation)
            if 0 < suspect.mean() < 0.5:
                weight = np.where(suspect, 0, weight)
                features = encoder.fit_transform(X, prices, weight)
                residual, deviation, far = compare(features, weight)

        bulk = (in_deed | bulk_sales(deals, residual, deviation)) & are_prices
        reason = np.select([bulk, ~far, residual < 0], [_BULK, _KEPT, _LOW], _HIGH)
        typical = np.where(np.isinf(deviation), np.nan, target - residual)
        return reason, factor * np.exp(typical) if are_prices else typical

    def _read_prices(self, y: Any, n_rows: int) -> np.ndarray:
        decimal = None if self.encoder is None else self.encoder.decimal
        return check_prices(y, n_rows, decimal, allow_missing=True)

    def _days(self, encoder: TableEncoder, X: Any) -> np.ndarray | None:
        if self.date_ is None:
            return None
        return encoder_values(encoder, X)[:, column_names(self).index(self.date_)]


def _is_signed(y: np.ndarray) -> bool:
    """Tell a standardised target or a residual from prices with -1 for "unknown"."""
    negative = y[y < 0]
    return bool(negative.size > 0.1 * y.size and np.ptp(negative) > 0)


def _are_tokens(prices: np.ndarray) -> np.ndarray:
    positive = prices[prices > 0]
    usual = np.quantile(positive, 0.75, method="lower") if positive.size else 0
    return prices <= _TOKEN_SHARE * usual
