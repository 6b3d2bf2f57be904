"""The estimator that values a home from comparable sales."""

import itertools
import warnings
from collections.abc import Iterator
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from skhouse._core import (
    BaseSalesRegressor,
    Homes,
    PreparationOptions,
    Sales,
    document_regressor,
)
from skhouse._tables import choose_coordinates, distinct_rows, takes_log
from skhouse._utils import (
    AUTO,
    COUNT_OR_ZERO,
    FRACTION,
    POSITIVE,
    Interval,
    Progress,
    given_or,
    resolve_device,
    text_array,
    validate_params,
)
from skhouse.comparables._appraiser import Appraisal, Appraiser
from skhouse.comparables._explanation import comparables_frame
from skhouse.comparables._fitting import AppraiserFit, automatic_steps
from skhouse.comparables._flags import flags
from skhouse.comparables._intervals import value_intervals
from skhouse.comparables._labels import SaleLabels, row_labels, sale_labels
from skhouse.comparables._robust_weights import training_robust_weights
from skhouse.comparables._sales_store import home_keys
from skhouse.comparables._updating import add_sales
from skhouse.preprocessing import TableEncoder, coordinate_values

_N_ROUNDS = 10  # The times that training reports its progress.
_AUTO_TREES = 150
_CELLS_PER_NEIGHBOUR = 4  # In the widest arrays that valuing a home makes.


@document_regressor()
class ComparablesRegressor(BaseSalesRegressor):
    """Value a home from the sales most like it, and say how sure that value is.

    The value is a base from the home's own features, plus a weighted sum of what the
    nearest sales fetched above their bases. A kernel over distance, time and a learned
    embedding sets the weights.

    Parameters
    ----------
    coordinates : "auto", pair of str or int, or None, default="auto"
        The two columns that place a home, in degrees (latitude first) or projected.
        "auto" finds them by name, or in a column of points. With none, comparables
        are found by area codes and features.
    n_neighbors : int, default=32
        The sales weighed for each home, at most 256.
    n_members : int or "auto", default="auto"
        Models averaged, at most 10. "auto" is 3 under 5,000 sales and otherwise 1.
    max_iter : int or "auto", default="auto"
        Training steps of 384 sales each. "auto" is about 10 epochs, but at least 150
        steps and, for a large table, 700 and one for every 500 sales.
    n_trees : int or "auto", default="auto"
        Rounds of the boosted trees that sharpen each member's base, at most 100,000.
        "auto" is 150.
    learning_rate : float, default=0.02
        The peak step size of the network.
    {device}
    {common}

    Attributes
    ----------
    coordinates_ : tuple of str or None
        The names of the coordinate columns.
    distance_unit_ : {"km", "projected"} or None
        That of the distances to comparables; None without coordinates.
    n_sales_ : int
        The distinct sales held as comparables.
    loss_curve_ : list of float
        The leave-one-out loss in each tenth of the training.
    n_iter_ : int
        Training steps taken.
    {common_fitted}

    Notes
    -----
    A fitted model holds its sales' labels, prices, dates and places. Guard it as you
    would the table.

    Examples
    --------
    >>> from skhouse.datasets import make_sales
    >>> X, y = make_sales(600, return_X_y=True, random_state=0)
    >>> model = ComparablesRegressor(max_iter=50, n_trees=20).fit(X[:500], y[:500])
    >>> list(model.appraise(X[500:]))
    ['value', 'low', 'high', 'fsd', 'flag']
    >>> len(model.comparables(X[500:501], n=3))
    4
    """

    _parameter_constraints: dict = {
        **BaseSalesRegressor._parameter_constraints,
        "coordinates": TableEncoder._parameter_constraints["coordinates"],
        "n_neighbors": [Interval(Integral, 1, 256, closed="both")],
        "n_members": [AUTO, Interval(Integral, 1, 10, closed="both")],
        "max_iter": [AUTO, Interval(Integral, 1, 10**5, closed="both")],
        "n_trees": [AUTO, Interval(Integral, 1, 10**5, closed="both")],
        "learning_rate": [POSITIVE],
        "device": [str],
    }

    _appraiser_: Appraiser

    def __init__(
        self,
        coordinates: Any = "auto",
        *,
        n_neighbors: int = 32,
        n_members: int | str = "auto",
        max_iter: int | str = "auto",
        n_trees: int | str = "auto",
        learning_rate: float = 0.02,
        encoder: TableEncoder | str | None = None,
        log_target: bool | str = "auto",
        date: str | int | None = "auto",
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.coordinates = coordinates
        self.n_neighbors = n_neighbors
        self.n_members = n_members
        self.max_iter = max_iter
        self.n_trees = n_trees
        self.learning_rate = learning_rate
        self.encoder = encoder
        self.log_target = log_target
        self.date = date
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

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
        blocks = self._read(self._check_homes(X))
        appraiser, n_neighbors = self._appraiser_, int(self.n_neighbors)
        return np.concatenate(
            [appraiser.predict(homes, n_neighbors) for homes in blocks]
        )

    @validate_params({"confidence": [FRACTION]}, prefer_skip_nested_validation=True)
    def predict_interval(self, X: Any, confidence: float = 0.9) -> np.ndarray:
        """Return the range in which each home's price falls with that confidence.

        Parameters
        ----------
        X : frame or array-like of shape (n_homes, n_columns)
        confidence : float, default=0.9

        Returns
        -------
        ndarray of shape (n_homes, 2)
            The lower and the upper bound.
        """
        blocks, bounds = self._read(self._check_homes(X)), []
        for homes in blocks:
            appraisal = self._appraiser_.appraise(homes, int(self.n_neighbors))
            found = value_intervals(self._appraiser_, appraisal, confidence)
            bounds.append(np.column_stack([found["low"], found["high"]]))
        return np.vstack(bounds)

    @validate_params(
        {"confidence": [FRACTION], "past_only": ["boolean"]},
        prefer_skip_nested_validation=True,
    )
    def appraise(
        self, X: Any, confidence: float = 0.9, *, past_only: bool = False
    ) -> pd.DataFrame:
        """Return each home's value, how sure it is, and any reason to distrust it.

        A training sale, known by its index label and its content, is not its own
        comparable. The model has still learned from it: for a value out of sample,
        use `skhouse.model_selection.out_of_fold`.

        Parameters
        ----------
        X : frame or array-like of shape (n_homes, n_columns)
        confidence : float, default=0.9
            That of the interval.
        past_only : bool, default=False
            Use no comparable dated after the home's date. The base and the trend
            have still seen later sales, so this is no backtest.

        Returns
        -------
        DataFrame on the index of `X`
            `value`; `low` and `high`, its interval; `fsd`, the standard deviation of
            its log price, so that 0.1 is about 10%; and `flag`, missing unless the
            home cannot be valued well.
        """
        parts = []
        for appraiser, appraisal, labels in self._appraise_table(X, past_only):
            part = pd.DataFrame(
                value_intervals(appraiser, appraisal, confidence), labels
            )
            part["flag"] = text_array(flags(appraiser, appraisal))
            parts.append(part)
        return pd.concat(parts)

    @validate_params(
        {"n": [COUNT_OR_ZERO, None], "past_only": ["boolean"]},
        prefer_skip_nested_validation=True,
    )
    def comparables(
        self, X: Any, n: int | None = 5, *, past_only: bool = False
    ) -> pd.DataFrame:
        """Return the sales behind each value that `appraise` gives, heaviest first.

        A home's weights sum to 1, and its log value is the weighted sum of its log
        adjusted prices. Its last row stands for the remaining sales and the base.

        Parameters
        ----------
        X : frame or array-like of shape (n_homes, n_columns)
        n : int or None, default=5
            Sales to show per home. With None, all that have any weight are shown,
            and the last row is the base alone.
        past_only : bool, default=False
            Use no comparable dated after the home's date. The base and the trend
            have still seen later sales, so this is no backtest.

        Returns
        -------
        DataFrame with the index of `X`, repeated
            `sale`, the comparable's index label, missing in the last row; `count`,
            the sales that the row stands for; `price`; `date`; `distance`, in
            kilometres or the projected unit; `time_adjustment` and
            `feature_adjustment`, in log price; `adjusted_price`; and `weight`.
        """
        blocks = self._appraise_table(X, past_only)
        return pd.concat([comparables_frame(*block, n) for block in blocks])

    def update(self, X: Any, y: Any) -> Self:
        """Add new sales as comparables and move the market level on, without training.

        Sales that the model holds already, under whatever label, are skipped. Prices
        far from their home's value are left out and listed in `ignored_sales_`. The
        level moves on to the tenth latest sale, so it needs dates, and ten new sales.

        Parameters
        ----------
        X : frame or array-like of shape (n_sales, n_columns)
            The columns seen in `fit`. Rows without an index are numbered on from
            those given before.
        y : array-like of shape (n_sales,)
            Their prices.

        Returns
        -------
        self
        """
        X = self._check_homes(X)
        prices = self._check_prices(y, len(X))
        takes_log(self.log_target_, prices)  # Refuses zeros among prices.
        homes = Homes.concatenate(list(self._read(X)))
        content = homes.values[:, : self.n_features_in_]
        rows = distinct_rows(content, prices, np.ones(len(X)))
        new = ~self._appraiser_.store.holds(rows.key, prices[rows.first])
        ignored = np.zeros_like(new)
        if new.any():
            given = row_labels(X, self._n_rows_given_)
            label, duplicate_label = sale_labels(given, rows.first, rows.inverse)
            self._appraiser_, is_added = add_sales(
                self._appraiser_,
                homes.take(rows.first[new]),
                prices[rows.first[new]],
                SaleLabels(label[new], duplicate_label[new]),
                int(self.n_neighbors),
            )
            ignored[new] = ~is_added
        self._n_rows_given_ += len(X)
        self.ignored_sales_ = np.flatnonzero(ignored[rows.inverse])
        if len(self.ignored_sales_) > max(len(X) / 2, 10):
            warnings.warn(
                f"{len(self.ignored_sales_)} of the {len(X)} prices are far from their "
                "homes' values and were left out. Are they in the unit used in fit?",
                stacklevel=2,
            )
        return self

    @property
    def n_sales_(self) -> int:
        return len(self._appraiser_.store.price)

    @property
    def distance_unit_(self) -> str | None:
        if (projection := self._appraiser_.ensemble.roles.projection) is None:
            return None
        return "km" if projection.in_degrees else "projected"

    def _preparation_options(self) -> PreparationOptions:
        encoder = self.encoder
        if self.coordinates != "auto" and not isinstance(encoder, str):
            encoder = TableEncoder() if encoder is None else clone(encoder)
            encoder.set_params(coordinates=self.coordinates)
        return PreparationOptions(
            encoder, self.log_target, self.date, robust_weights=training_robust_weights
        )

    def _fit_model(
        self, sales: Sales, rng: np.random.Generator, progress: Progress
    ) -> None:
        reader = sales.reader
        self._n_rows_given_ = len(sales.origin.table)
        if reader.encoder is None:
            self.coordinates_ = choose_coordinates(
                self.coordinates, reader.column_kinds
            )
            pair = [reader.column_names.index(name) for name in self.coordinates_ or ()]
        else:
            self.coordinates_ = reader.encoder.coordinates_
            pair = coordinate_values(reader.encoder)
        n_steps = automatic_steps(len(sales.target))
        n_steps = int(given_or(self.max_iter, n_steps))
        rounds = np.array_split(range(n_steps), min(_N_ROUNDS, n_steps))
        progress.start(len(rounds))

        fit = AppraiserFit(
            sales,
            pair,
            self.n_members,
            int(given_or(self.n_trees, _AUTO_TREES)),
            rng,
            resolve_device(self.device),
        )
        appraiser = partial(fit.appraiser, int(self.n_neighbors))
        losses = fit.trainer.steps(n_steps, float(self.learning_rate))
        self.loss_curve_: list[float] = []
        self.n_iter_ = 0
        for number in progress.steps("round", len(rounds)):
            round_losses = list(itertools.islice(losses, len(rounds[number])))
            self.loss_curve_.append(float(np.mean(round_losses)))
            self.n_iter_ += len(round_losses)
            progress.report(self.loss_curve_[-1], lambda: {"_appraiser_": appraiser()})
        self._appraiser_ = appraiser()

    def _read(self, X: Any) -> Iterator[Homes]:
        cells_per_home = _CELLS_PER_NEIGHBOUR * int(self.n_neighbors)
        return self._reader_.read(X, cells_per_home, self._appraiser_.fill_locations)

    def _appraise_table(
        self, X: Any, past_only: bool
    ) -> Iterator[tuple[Appraiser, Appraisal, pd.Index]]:
        """Appraise each block of homes without their own sales, and label it."""
        X = self._check_homes(X)
        appraiser, labels = self._appraiser_, row_labels(X)
        if past_only and appraiser.training_trend is None:
            raise ValueError("past_only=True needs sale dates, but the model has none.")
        for homes in self._read(X):
            own, labels = labels[: len(homes.values)], labels[len(homes.values) :]
            is_allowed = appraiser.store.comparable_filter(
                home_keys(appraiser.ensemble.roles, homes),
                own.to_numpy(),
                appraiser.market.valuation_days(homes) if past_only else None,
            )
            appraisal = appraiser.appraise(homes, int(self.n_neighbors), is_allowed)
            yield appraiser, appraisal, own
