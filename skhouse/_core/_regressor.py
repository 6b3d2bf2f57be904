"""The `fit` and `predict` that every regressor shares."""

from abc import ABCMeta, abstractmethod
from collections.abc import Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.callback import CallbackSupportMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skhouse._core._encoding import PreparationOptions
from skhouse._core._preparation import Sales, prepare_sales
from skhouse._core._reader import Homes
from skhouse._tables import check_prices, check_table, check_weights, column_names
from skhouse._utils import (
    AUTO,
    NestedDefaultsMixin,
    Progress,
    SavedFormatMixin,
    StrOptions,
    as_generator,
    fit_method,
    resolve_device,
)
from skhouse.preprocessing import TableEncoder


class PriceRegressorMixin(NestedDefaultsMixin, RegressorMixin):
    """A regressor whose prices may be text, in the notation of its `encoder`."""

    _nested_defaults = {"encoder": TableEncoder}
    encoder: Any

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the R² of the prices predicted for `X`; `y` is read as in `fit`."""
        estimate = self.predict(X)
        prices = self._check_prices(y, len(estimate))
        return r2_score(prices, estimate, sample_weight=sample_weight)

    def _check_prices(self, y: Any, n_rows: int) -> np.ndarray:
        return check_prices(y, n_rows, getattr(self.encoder, "decimal", None))


class BaseSalesRegressor(
    SavedFormatMixin,
    CallbackSupportMixin,
    PriceRegressorMixin,
    BaseEstimator,
    metaclass=ABCMeta,
):
    """Prepare the sales in `fit`, and hand them to `_fit_model`.

    A subclass stores the five parameters below. It keeps what it learns as arrays,
    builtins and records, in attributes whose names end in an underscore.
    """

    _parameter_constraints: dict = {
        "encoder": [TableEncoder, StrOptions({"passthrough"}), None],
        "log_target": [AUTO, "boolean"],
        "date": [str, Integral, None],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    encoder: TableEncoder | str | None
    log_target: bool | str
    date: str | int | None
    random_state: int | np.random.RandomState | None
    verbose: int

    @abstractmethod
    def _fit_model(
        self, sales: Sales, rng: np.random.Generator, progress: Progress
    ) -> None:
        """Learn `sales.target`, calling `progress.start` before the first step."""

    def _preparation_options(self) -> PreparationOptions:
        """Return how to prepare the sales. Few models need to change that."""
        return PreparationOptions(
            self.encoder,
            self.log_target,
            self.date,
            monotonic_cst=getattr(self, "monotonic_cst", None),
        )

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn prices from a table of sales.

        Parameters
        ----------
        X : frame or array-like of shape (n_sales, n_columns)
            The homes as they are: numbers, booleans, categories, dates and gaps.
        y : array-like of shape (n_sales,)
            Their prices, in any unit.
        sample_weight : array-like of shape (n_sales,), default=None
            How much each sale counts; 2 is the same as listing it twice.

        Returns
        -------
        self
        """
        # Reading a large table first would delay the news of a missing GPU.
        resolve_device(getattr(self, "device", "cpu"))
        X = check_table(self, X, reset=True)
        sales = prepare_sales(
            X,
            column_names(self),
            self._check_prices(y, len(X)),
            check_weights(sample_weight, len(X)),
            self._preparation_options(),
        )
        self._reader_, self._target_scale_ = sales.reader, sales.target_scale
        self.ignored_sales_ = sales.origin.ignored_rows
        progress = Progress(self, X, y, sample_weight)
        self._fit_model(sales, as_generator(self.random_state), progress)
        progress.finish()
        return self

    @property
    def encoder_(self) -> TableEncoder | None:
        check_is_fitted(self)
        return self._reader_.encoder

    @property
    def date_(self) -> str | None:
        check_is_fitted(self)
        column = self._reader_.date_column
        return None if column is None else self._reader_.column_names[column]

    @property
    def log_target_(self) -> bool:
        check_is_fitted(self)
        return self._target_scale_.in_logs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.encoder != "passthrough"
        tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _check_homes(self, X: Any) -> Any:
        check_is_fitted(self)
        return check_table(self, X, reset=False)


class BaseHouseRegressor(BaseSalesRegressor):
    """A regressor whose model, `_predict_model`, maps homes to the prepared target."""

    @abstractmethod
    def _predict_model(self, homes: Homes) -> np.ndarray:
        """Return one float64 per home, on the scale of `Sales.target`."""

    def predict(self, X: Any) -> np.ndarray:
        """Return each home's typical price, in the unit of the prices seen in `fit`.

        Parameters
        ----------
        X : frame or array-like of shape (n_homes, n_columns)
            The columns seen in `fit`, in the same order.

        Returns
        -------
        ndarray of shape (n_homes,)
        """
        return np.concatenate(
            [
                self._target_scale_.to_prices(self._predict_model(homes), homes)
                for homes in read_homes(self, X)
            ]
        )


def read_homes(regressor: BaseSalesRegressor, X: Any) -> Iterator[Homes]:
    """Yield the rows of a table in blocks, as a fitted regressor reads them."""
    X = regressor._check_homes(X)
    return regressor._reader_.read(X)
