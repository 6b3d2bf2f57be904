"""The estimator that values a home from comparable sales."""

import itertools
import threading
import warnings
from collections.abc import Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from skhouse._core import (
    BaseSalesRegressor,
    PreparationOptions,
    Sales,
    document_regressor,
)
from skhouse._tables import (
    check_same_order,
    choose_coordinates,
    column_position,
    takes_log,
)
from skhouse._utils import (
    AUTO,
    COUNT_OR_ZERO,
    FRACTION,
    POSITIVE,
    Interval,
    Progress,
    default_torch_modes,
    document,
    given_or,
    resolve_device,
    text_array,
    validate_params,
)
from skhouse.comparables._appraiser import Appraiser
from skhouse.comparables._column_roles import fit_column_roles
from skhouse.comparables._explanation import comparables_frame
from skhouse.comparables._fitting import AppraiserFit, FitSettings, automatic_steps
from skhouse.comparables._flags import flags
from skhouse.comparables._grid import adjustment_grid, warn_of_few_sales
from skhouse.comparables._intervals import value_intervals
from skhouse.comparables._labels import as_index, row_labels
from skhouse.comparables._requests import match_columns
from skhouse.comparables._robust_weights import training_robust_weights
from skhouse.comparables._selection import read_limits
from skhouse.comparables._updating import add_sales, withdraw_sales
from skhouse.comparables._valuing import Request, ValuedBlock, value_table
from skhouse.preprocessing import TableEncoder, coordinate_values

_N_ROUNDS = 10  # The times that training reports its progress.
_AUTO_TREES = 150
# Two changes at once would each start from the same sales, and one would be lost.
_CHANGING_SALES = threading.Lock()
_OPTIONS = {"own_sales": ["boolean"], "past_only": ["boolean"]}

_document_request = document(
    homes="""\
X : frame, dict, list of dicts or array-like
    The homes. Columns are matched by name, extra ones are ignored, and missing ones
    count as gaps.""",
    options="""\
as_of : date or str, default=None
    Value every home on this date, whatever its own.
own_sales : bool, default=False
    Draw on each home's earlier sales. By default none of its sales counts. A home is
    known by its `parcel`, or else by its index label and its content.
past_only : bool, default=False
    Use no comparable dated after the home's date. The base and the trend have still
    seen later sales, so this is no backtest.""",
)


@document_regressor()
class ComparablesRegressor(BaseSalesRegressor):
    """Value a home from the sales most like it, and say how sure that value is.

    The value is a base from the home's own features, plus a weighted sum of what the
    nearest sales fetched above their bases. A kernel over distance, time and a learned
    embedding sets the weights. With up to 4,000 sales, the result is averaged with that
    of a Gaussian process.

    Parameters
    ----------
    coordinates : "auto", pair of str or int, or None, default="auto"
        The two columns that place a home, in degrees (latitude first) or projected.
        "auto" finds them by name, or in a column of points. With none, comparables
        are found by area codes and features.
    n_neighbors : int, default=32
        The sales weighed for each home, at most 256.
    n_members : int or "auto", default="auto"
        Models averaged, at most 10. "auto" is 3 up to 15,000 sales, 2 up to 22,500,
        and otherwise 1.
    max_iter : int or "auto", default="auto"
        Training steps of 384 sales each. "auto" is about 10 epochs, but at least 150
        steps and, for a large table, 700 and one for every 500 sales.
    n_trees : int or "auto", default="auto"
        Rounds of the boosted trees that sharpen each member's base, at most 100,000.
        "auto" is 150.
    learning_rate : float, default=0.02
        The peak step size of the network.
    parcel : str, int or None, default=None
        The column that identifies a home. It is no feature. With it, `predict` draws
        on a home's own earlier sales, and never on its later ones.
    {monotone}
    equity : bool, default=False
        Remove price-related bias, if held-out sales show any, by stretching the values.
    {device}
    {common}

    Attributes
    ----------
    coordinates_ : tuple of str or None
        The names of the coordinate columns.
    distance_unit_ : {"km", "projected"} or None
        That of the distances to comparables; None without coordinates.
    parcel_ : str or None
        The name of the parcel's column.
    stretch_ : float
        The factor on the spread of the log values; 1 unless `equity` needs more.
    n_sales_ : int
        The distinct sales held as comparables.
    loss_curve_ : list of float
        The leave-one-out loss in each tenth of the training.
    n_iter_ : int
        Training steps taken.
    {common_fitted}

    Notes
    -----
    A fitted model holds its sales' labels, prices and columns. Guard it as you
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
        "parcel": [str, Integral, None],
        "monotonic_cst": [dict, "array-like", None],
        "equity": ["boolean"],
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
        parcel: str | int | None = None,
        monotonic_cst: Any = None,
        equity: bool = False,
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
        self.parcel = parcel
        self.monotonic_cst = monotonic_cst
        self.equity = equity
        self.encoder = encoder
        self.log_target = log_target
        self.date = date
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    @default_torch_modes()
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
        return np.concatenate([block.prices() for block in self._value(X, None)])

    @validate_params({"confidence": [FRACTION]}, prefer_skip_nested_validation=True)
    @default_torch_modes()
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
        bounds = []
        for block in self._value(X, None):
            found = value_intervals(block.appraiser, block.appraisal(), confidence)
            bounds.append(np.column_stack([found["low"], found["high"]]))
        return np.vstack(bounds)

    @validate_params(
        {"confidence": [FRACTION], **_OPTIONS}, prefer_skip_nested_validation=True
    )
    @default_torch_modes()
    @_document_request
    def appraise(
        self,
        X: Any,
        confidence: float = 0.9,
        *,
        as_of: Any = None,
        own_sales: bool = False,
        past_only: bool = False,
    ) -> pd.DataFrame:
        """Return each home's value, how sure it is, and any reason to distrust it.

        Parameters
        ----------
        {homes}
        confidence : float, default=0.9
            That of the interval.
        {options}

        Returns
        -------
        DataFrame on the index of `X`
            `value`; `low` and `high`, its interval; `fsd`, the standard deviation of
            its log price, so that 0.1 is about 10%; and `flag`, missing unless the
            home cannot be valued well.
        """
        (X, absent), parts = self._match(X, as_of), []
        for block in self._value(X, Request(as_of, own_sales, past_only)):
            appraiser, appraisal = block.appraiser, block.appraisal()
            columns = value_intervals(appraiser, appraisal, confidence)
            columns["flag"] = text_array(flags(appraiser, appraisal, absent))
            parts.append(pd.DataFrame(columns, block.labels))
        return pd.concat(parts)

    @validate_params(
        {"n": [COUNT_OR_ZERO, None], **_OPTIONS}, prefer_skip_nested_validation=True
    )
    @default_torch_modes()
    @_document_request
    def comparables(
        self,
        X: Any,
        n: int | None = 5,
        *,
        as_of: Any = None,
        own_sales: bool = False,
        past_only: bool = False,
    ) -> pd.DataFrame:
        """Return the sales behind each value that `appraise` gives, heaviest first.

        A home's weights sum to 1, and its log value is the weighted sum of its log
        adjusted prices. Its last row stands for the remaining sales and the models.

        Parameters
        ----------
        {homes}
        n : int or None, default=5
            Sales to show per home. With None, all that have any weight are shown,
            and the last row is the models alone.
        {options}

        Returns
        -------
        DataFrame with the index of `X`, repeated
            `sale`, the comparable's index label, missing in the last row; `count`,
            the sales that the row stands for; `price`; `date`; `distance`, in
            kilometres or the projected unit; `time_adjustment` and
            `feature_adjustment`, in log price; `adjusted_price`; and `weight`.
        """
        X = self._match_and_warn(X, as_of)
        blocks = self._value(X, Request(as_of, own_sales, past_only))
        return pd.concat([comparables_frame(block, n) for block in blocks])

    @validate_params(
        {
            "n": [Interval(Integral, 1, 100, closed="both")],
            "within": [dict, None],
            **_OPTIONS,
        },
        prefer_skip_nested_validation=True,
    )
    @default_torch_modes()
    @_document_request
    def adjustments(
        self,
        X: Any,
        n: int = 5,
        *,
        within: dict | None = None,
        as_of: Any = None,
        own_sales: bool = False,
        past_only: bool = False,
    ) -> pd.DataFrame:
        """Return the appraiser's grid: the sales that need the least adjusting.

        Parameters
        ----------
        {homes}
        n : int, default=5
            Sales to show per home, at most 100. A warning tells if fewer pass.
        within : dict, default=None
            How far a sale may differ, by column: for a number a share of the home's
            own, for a date months, and for a category 0, the same level. "distance"
            is in `distance_unit_`.
        {options}

        Returns
        -------
        DataFrame with the index of `X`, repeated
            A row for each home, `sale` and `column` that differs: the cells of the
            `subject` and the `comparable`, and the `amount` in money. The date's line
            holds all of time's effect, and "location" is both coordinates. Each row
            repeats the sale's `rank`, `price`, `distance`, `adjusted_price` and
            `weight`, and the `indicated_value` that the home's shown sales give.
        """
        X = self._match_and_warn(X, as_of)
        self._appraiser_.store.described_cells("adjustments")
        limits = read_limits(within, self._appraiser_, self._reader_)
        blocks = self._value(X, Request(as_of, own_sales, past_only))
        grids, counts = zip(
            *(adjustment_grid(b, n, limits) for b in blocks), strict=True
        )
        warn_of_few_sales(pd.concat(counts), n)
        return pd.concat(grids)

    def sales(self) -> pd.DataFrame:
        """Return the columns of the sales that the model holds, on their labels.

        They are as the model read them. An ignored column is empty, but for `parcel`.
        Free text, and a label that only one training sale had, read "(not kept)".
        """
        check_is_fitted(self)
        store, kinds = self._appraiser_.store, self._reader_.column_kinds
        cells, sales = store.described_cells("sales()"), store.rows.sale
        columns = {
            name: cells.column(j, kind, sales)
            for j, (name, kind) in enumerate(kinds.items())
        }
        frame = pd.DataFrame(columns, as_index(store.rows.label))
        has_names = hasattr(self, "feature_names_in_")
        return frame if has_names else frame.set_axis(range(len(kinds)), axis=1)

    @default_torch_modes()
    def update(self, X: Any, y: Any) -> Self:
        """Add new sales as comparables and move the market level on, without training.

        A new price for the same home and date replaces the old one. Sales that the
        model holds already are skipped. Prices far from their home's value are left
        out and listed in `ignored_sales_`. The level moves on to the tenth latest
        sale, so it needs dates, and ten new sales. A move that no market could make in
        the time raises an error. An error or an interrupt changes nothing.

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
        check_same_order(X, y)
        takes_log(self.log_target_, prices)  # Refuses zeros among prices.
        with _CHANGING_SALES:
            labels = row_labels(X, self._n_rows_given_)
            appraiser, is_ignored = add_sales(
                self._appraiser_,
                self._reader_,
                X,
                prices,
                labels,
                int(self.n_neighbors),
            )
            if (n_ignored := np.count_nonzero(is_ignored)) > max(len(X) / 2, 10):
                warnings.warn(
                    f"{n_ignored} of the {len(X)} prices are far from their homes' "
                    "values and were left out. Are they in the unit used in fit?",
                    stacklevel=2,
                )
            # In one step, which neither Ctrl-C nor another thread can come between.
            self.__dict__.update(
                _appraiser_=appraiser,
                _n_rows_given_=self._n_rows_given_ + len(X),
                ignored_sales_=np.flatnonzero(is_ignored),
            )
        return self

    @default_torch_modes()
    def withdraw(self, labels: Any) -> Self:
        """Remove sales, such as those found not to be at arm's length.

        Parameters
        ----------
        labels : label or list of labels
            Their index labels. If one is unknown, or several sales have it, this
            raises an error and removes nothing.

        Returns
        -------
        self
        """
        check_is_fitted(self)
        is_one = isinstance(labels, tuple) or not pd.api.types.is_list_like(labels)
        labels = [labels] if is_one else list(labels)
        with _CHANGING_SALES:
            self._appraiser_ = withdraw_sales(
                self._appraiser_, self._reader_, labels, int(self.n_neighbors)
            )
        return self

    @property
    def parcel_(self) -> str | None:
        roles = self._appraiser_.ensemble.roles
        return None if roles.parcel is None else roles.names[roles.parcel]

    @property
    def stretch_(self) -> float:
        return 1 + self._appraiser_.stretch

    @property
    def n_sales_(self) -> int:
        return len(self._appraiser_.store)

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
        return (
            super()
            ._preparation_options()
            ._replace(
                encoder=encoder,
                robust_weights=training_robust_weights,
                parcel=self.parcel,
            )
        )

    @default_torch_modes()
    def _fit_model(
        self, sales: Sales, rng: np.random.Generator, progress: Progress
    ) -> None:
        reader = sales.reader
        if self.equity and not sales.target_scale.in_logs:
            raise ValueError("equity=True needs positive prices, fitted in logs.")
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

        parcel = self.parcel
        if parcel is not None:
            parcel = column_position(parcel, reader.column_names, "parcel")
        settings = FitSettings(
            n_neighbors=int(self.n_neighbors),
            n_members=self.n_members,
            n_trees=int(given_or(self.n_trees, _AUTO_TREES)),
            n_steps=n_steps,
            equity=bool(self.equity),
            device=resolve_device(self.device),
        )
        roles = fit_column_roles(reader, pair, parcel, sales.homes.values)
        fit = AppraiserFit(sales, roles, settings, rng)
        losses = fit.trainer.steps(n_steps, float(self.learning_rate))
        self.loss_curve_: list[float] = []
        self.n_iter_ = 0
        for number in progress.steps("round", len(rounds)):
            round_losses = list(itertools.islice(losses, len(rounds[number])))
            self.loss_curve_.append(float(np.mean(round_losses)))
            self.n_iter_ += len(round_losses)
            progress.report(
                self.loss_curve_[-1], lambda: {"_appraiser_": fit.appraiser()}
            )
        self._appraiser_ = fit.appraiser()

    def _value(self, X: Any, request: Request | None) -> Iterator[ValuedBlock]:
        X = self._check_homes(X)
        return value_table(
            self._appraiser_, self._reader_, X, int(self.n_neighbors), request
        )

    def _match(self, X: Any, as_of: Any) -> tuple[Any, list[int]]:
        """Return `X` with the columns of `fit`, and those of use that it lacked."""
        check_is_fitted(self)
        if not hasattr(self, "feature_names_in_"):
            return X, []
        reader = self._reader_
        X, absent = match_columns(X, reader.column_names)
        unused = [] if as_of is None else list(reader.time_columns)
        kinds = reader.column_kinds
        unused += [
            j
            for j, name in enumerate(kinds)
            if kinds[name] == "ignored" and name != self.parcel_
        ]
        return X, [j for j in absent if j not in unused]

    def _match_and_warn(self, X: Any, as_of: Any) -> Any:
        X, absent = self._match(X, as_of)
        if names := [self._reader_.column_names[j] for j in absent]:
            warnings.warn(
                f"X lacks the columns {names}; they count as gaps.", stacklevel=2
            )
        return X
