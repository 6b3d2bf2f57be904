"""The estimator that values a home from comparable sales."""

import itertools
import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np

from skhouse._core import BaseHouseRegressor, Homes, Sales, market_level
from skhouse._tables import choose_coordinates, column_names, distinct_rows, takes_log
from skhouse._utils import AUTO, POSITIVE, Interval, Progress, document, resolve_device
from skhouse.comparables import _doubt as doubt
from skhouse.comparables._appraising import ComparablesBase
from skhouse.comparables._bad_sales import credit, is_sound
from skhouse.comparables._book import Book, holds, join, row_labels, sale_labels, select
from skhouse.comparables._columns import Columns, fit_columns, network_inputs
from skhouse.comparables._learning import (
    automatic_steps,
    calibrate_members,
    fit_helpers,
    order_inputs,
    plan_members,
)
from skhouse.comparables._market import moved_trend
from skhouse.comparables._neighbours import embedding_axes
from skhouse.comparables._training import Trainer
from skhouse.comparables._valuer import Model, Portrait, plain_sites, portray
from skhouse.preprocessing import TableEncoder, fit_scaling, scale
from skhouse.screening import typical_prices

_N_ROUNDS = 10
_N_TREES = 150
_MAX_FEATURES = 10_000  # The memory grows with their square.


@document()
class ComparablesRegressor(ComparablesBase):
    """Value a home from the sales most like it, and say how sure that value is.

    The value is a base from the home's own features, plus a weighted sum of what the
    nearest sales fetched above their bases. A kernel over distance, time and a learned
    embedding sets the weights.

    Parameters
    ----------
    coordinates : "auto", pair of str or int, or None, default="auto"
        The two columns that place a home, in degrees (latitude first) or projected.
        "auto" finds latitude and longitude by name. With none, comparables are found
        by area codes and features.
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
        **BaseHouseRegressor._parameter_constraints,
        "coordinates": TableEncoder._parameter_constraints["coordinates"],
        "n_neighbors": [Interval(Integral, 1, 256, closed="both")],
        "n_members": [AUTO, Interval(Integral, 1, 10, closed="both")],
        "max_iter": [AUTO, Interval(Integral, 1, 10**5, closed="both")],
        "n_trees": [AUTO, Interval(Integral, 1, 10**5, closed="both")],
        "learning_rate": [POSITIVE],
        "device": [str],
    }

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
        X = self._checked(X)
        prices = self._check_prices(y, len(X))
        takes_log(self.log_target_, prices)
        homes = Homes.concatenate(list(self._read_homes(X)))
        content = homes.values[:, : self.n_features_in_]
        rows = distinct_rows(content, prices, np.ones(len(X)))
        new = ~holds(self._book_, rows.key, prices[rows.first])
        ignored = np.zeros_like(new)
        if new.any():
            given = row_labels(X, self._n_rows_given_)
            labels = select(sale_labels(given, rows.first, rows.inverse), new)
            first = rows.first[new]
            ignored[new] = ~self._add_sales(homes.take(first), prices[first], labels)
        self._n_rows_given_ += len(X)
        self.ignored_sales_ = np.flatnonzero(ignored[rows.inverse])
        if len(self.ignored_sales_) > max(len(X) / 2, 10):
            warnings.warn(
                f"{len(self.ignored_sales_)} of the {len(X)} prices are far from their "
                "homes' values and were left out. Are they in the unit used in fit?",
                stacklevel=2,
            )
        return self

    def _add_sales(
        self, homes: Homes, prices: np.ndarray, labels: dict[str, np.ndarray]
    ) -> np.ndarray:
        """Enter the sound ones among some new sales in the book, and mark them."""
        judged = self._judge(homes)
        entries = self._entries(
            judged.portrait, homes, prices, labels, self._model_["columns"]
        )
        # As in `predict`, a missing date means the last one known.
        entries["level_day"] = days = self._home_days(homes)
        miss = self._fitted_scale(prices) - self._unscaled(
            judged.valuation.value, self._level(days)
        )
        spread = self._target_spread_ * judged.spread
        doubts = np.hypot(
            spread, self._market_doubt(np.abs(self._months_outside(days)), prices)
        )
        sound = is_sound(miss, doubts, self.log_target_)
        entries["sites"]["weight"] = credit(miss, doubts)
        if self._trend_ is not None and self._training_trend_ is not None:
            entries["surprise"] = (
                miss + self._level(days) - market_level(self._training_trend_, days)
            )
            entries["certainty"] = (
                entries["sites"]["weight"] / np.maximum(spread, 1e-9) ** 2
            )
        self._book_ = book = join(self._book_, select(entries, sound))
        if self._training_trend_ is not None:
            unit = 1.0 if self.log_target_ else abs(self._target_mean_)
            self._trend_ = moved_trend(
                self._training_trend_,
                book["day"],
                book["surprise"],
                book["certainty"],
                unit,
            )
        self._index_book()
        return sound

    def _new_encoder(self, X: Any) -> TableEncoder | None:
        encoder = super()._new_encoder(X)
        if self.coordinates == "auto" or self.encoder == "passthrough":
            return encoder
        return (encoder or TableEncoder()).set_params(coordinates=self.coordinates)

    def _credit(
        self, homes: Homes, prices: np.ndarray, weight: np.ndarray
    ) -> np.ndarray:
        if (n_features := homes.features.shape[1]) > _MAX_FEATURES:
            raise ValueError(
                f"ComparablesRegressor takes at most {_MAX_FEATURES:,} features; the "
                f"table has {n_features:,}. Select some first."
            )
        believed = super()._credit(homes, prices, weight)
        rows = believed > 0
        features = homes.features[rows]
        features = scale(fit_scaling(features), features)
        in_logs = prices.min() > 0
        target = np.log(prices[rows]) if in_logs else prices[rows]
        typical, deviation = typical_prices(features, target, weight[rows])
        miss = target - typical
        believed[rows] = is_sound(miss, deviation, in_logs) * credit(miss, deviation)
        return believed

    def _fit_model(
        self, sales: Sales, rng: np.random.Generator, progress: Progress
    ) -> None:
        device, n = resolve_device(self.device), len(sales.target)
        origin = sales.origin
        assert origin is not None
        self._n_rows_given_ = len(origin.table)
        labels = sale_labels(row_labels(origin.table), origin.row, origin.sale)
        columns = self._find_columns(sales.homes)
        self._training_trend_ = self._trend_
        n_steps = (
            automatic_steps(n) if isinstance(self.max_iter, str) else int(self.max_iter)
        )
        progress.start(min(_N_ROUNDS, n_steps))

        plan = plan_members(n, self.n_members, rng)
        n_trees = _N_TREES if isinstance(self.n_trees, str) else int(self.n_trees)
        helpers = [fit_helpers(sales, seen, n_trees, rng) for seen in plan.seen]
        self._norms_ = doubt.fit_norms(
            columns,
            sales.homes,
            None if self.date_ is None else self._date_column(),
            helpers[0][1].predict,
        )
        last_day = self._known_days()[1]
        sites = plain_sites(columns, sales.homes, last_day) | {"weight": sales.weight}
        features = sales.homes.features
        inputs, n_waved = order_inputs(network_inputs(columns), features, helpers[0][1])
        trainer = Trainer(
            features[:, inputs], n_waved, sites, sales.target, plan.seen, rng, device
        )

        def state() -> dict[str, Any]:
            network, kernel = trainer.learned()
            model = Model(
                columns=columns,
                inputs=inputs,
                network=network,
                kernel=kernel,
                helpers=helpers,
            )
            portrait = portray(model, sales.homes, last_day)
            book = self._entries(portrait, sales.homes, origin.price, labels, columns)
            book["sites"]["weight"] = sales.weight * origin.credit
            calibration = calibrate_members(
                model,
                portrait,
                self._norms_,
                sales,
                plan,
                int(self.n_neighbors),
                last_day,
            )
            axes = embedding_axes(portrait.sites["description"], kernel["log_rates"])
            fitted = {
                "_model_": model,
                "_book_": book,
                "_axes_": axes,
                "_calibration_": calibration,
            }
            return fitted | {"_valuer_": self._new_valuer(model, axes, book)}

        self.loss_curve_: list[float] = []
        self.n_iter_ = 0
        losses = trainer.steps(n_steps, float(self.learning_rate))
        rounds = np.array_split(range(n_steps), min(_N_ROUNDS, n_steps))
        for number in progress.steps("round", len(rounds)):
            self.loss_curve_.append(
                float(np.mean(list(itertools.islice(losses, len(rounds[number])))))
            )
            self.n_iter_ += len(rounds[number])
            progress.report(self.loss_curve_[-1], state)
        self.__dict__.update(state())

    def _find_columns(self, homes: Homes) -> Columns:
        names = column_names(self)
        if self.encoder_ is None:
            self.coordinates_ = choose_coordinates(
                self.coordinates, dict.fromkeys(names, "number")
            )
        else:
            self.coordinates_ = self.encoder_.coordinates_
        return fit_columns(
            names,
            self.encoder_,
            [names.index(name) for name in self.coordinates_ or ()],
            homes,
        )

    def _entries(
        self,
        portrait: Portrait,
        homes: Homes,
        prices: np.ndarray,
        labels: dict[str, np.ndarray],
        columns: Columns,
    ) -> Book:
        return Book(
            sites=portrait.sites
            | {"description": portrait.sites["description"].astype(np.float32)},
            base=portrait.base,
            price=prices,
            day=self._sale_days(homes),
            level_day=self._sale_days(homes),
            surprise=np.zeros(len(prices), np.float32),
            certainty=np.zeros(len(prices), np.float32),
            areas=homes.values[:, columns["areas"]].astype(np.int32),
            key=self._keys(homes),
            label=labels["label"],
            twin_label=labels["twin_label"],
        )
