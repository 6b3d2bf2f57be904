"""The estimator that values a home from comparable sales."""

import itertools
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skhouse._base import BaseHouseRegressor, Homes, Sales
from skhouse._compat import Interval, StrOptions
from skhouse._device import resolve_device
from skhouse._docstrings import document
from skhouse._fitting import store_parameters
from skhouse._progress import Progress
from skhouse._trend import (
    Trend,
    fit_trend,
    without_stray_dates,
)
from skhouse.comparables import _doubt as doubt
from skhouse.comparables._appraising import Appraising
from skhouse.comparables._book import Book, holds, join, row_labels, select, twin_labels
from skhouse.comparables._columns import Columns, fit_columns, network_inputs
from skhouse.comparables._learning import (
    automatic_steps,
    calibrate_members,
    fit_helpers,
    plan_members,
)
from skhouse.comparables._neighbours import embedding_axes
from skhouse.comparables._training import Trainer
from skhouse.comparables._valuer import (
    Model,
    Portrait,
    plain_sites,
    portray,
    with_a_column,
)
from skhouse.preprocessing import TableEncoder
from skhouse.preprocessing._cells import check_table, column_names
from skhouse.preprocessing._names import choose_coordinates
from skhouse.preprocessing._prices import check_prices, takes_log
from skhouse.preprocessing._rows import Rows, distinct_rows
from skhouse.preprocessing._scaling import fit_scaling, scale
from skhouse.screening._far_prices import far_from_like_homes

_N_ROUNDS = 10
_BAD_SALE = 8.0  # Deviations from like homes. Fewer would catch real bargains.


@document()
class ComparablesRegressor(Appraising):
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
        Training steps of 384 sales each. "auto" is about 15 epochs, but at least 250
        steps and, for a large table, little over 1,000.
    n_trees : int, default=200
        Rounds of the boosted trees that sharpen the base.
    learning_rate : float, default=0.01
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
        "n_members": [StrOptions({"auto"}), Interval(Integral, 1, 10, closed="both")],
        "max_iter": [StrOptions({"auto"}), Interval(Integral, 1, 10**5, closed="both")],
        "n_trees": [Interval(Integral, 1, None, closed="left")],
        "learning_rate": [Interval(Real, 0, None, closed="neither")],
        "device": [str],
    }

    coordinates: Any
    n_members: int | str
    max_iter: int | str
    n_trees: int
    learning_rate: float
    device: str

    def __init__(
        self,
        coordinates: Any = "auto",
        *,
        n_neighbors: int = 32,
        n_members: int | str = "auto",
        max_iter: int | str = "auto",
        n_trees: int = 200,
        learning_rate: float = 0.01,
        encoder: TableEncoder | str | None = None,
        log_target: bool | str = "auto",
        date: str | int | None = "auto",
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        store_parameters(locals())

    def update(self, X: Any, y: Any) -> Self:
        """Add new sales as comparables and move the market level on, without training.

        Sales that the model holds already, under whatever label, are skipped. So are
        prices far from their home's value.

        Parameters
        ----------
        X : frame or array-like of shape (n_sales, n_columns)
            The columns seen in `fit`.
        y : array-like of shape (n_sales,)
            Their prices.

        Returns
        -------
        self
        """
        check_is_fitted(self)
        X = check_table(self, X, reset=False)
        prices = check_prices(y, len(X))
        takes_log(self.log_target_, prices)
        homes = Homes.concatenate(list(self._read_homes(X)))
        rows = distinct_rows(
            homes.values[:, : self.n_features_in_], prices, np.ones(len(X))
        )
        new = np.flatnonzero(~holds(self._book_, rows.key, prices[rows.first]))
        if new.size == 0:
            return self
        homes = homes.take(rows.first[new])
        if homes.days is not None:
            days = without_stray_dates(np.append(self._book_["day"], homes.days))
            homes = homes._replace(days=days[self.n_sales_ :])

        judged = self._judge(homes)
        labels = select(_labels(row_labels(X), rows), new)
        entries = self._entries(
            judged.portrait,
            homes,
            prices[rows.first[new]],
            labels,
            self._model_["columns"]["areas"],
        )
        level = self._level(entries["day"])
        miss = self._fitted_scale(entries["price"]) - self._unscaled(
            judged.valuation.value, level
        )
        entries["market"] = level + miss
        months = np.abs(self._months_outside(entries["day"]))
        doubts = np.hypot(
            self._target_spread_ * judged.spread,
            self._market_doubt(months, entries["price"]),
        )
        sound = np.abs(miss - _common_move(miss)) <= _BAD_SALE * doubts

        book = join(self._book_, select(entries, sound))
        self._trend_, self._book_ = self._moved_trend(book), book
        self._index_book()
        return self

    def _new_encoder(self, X: Any) -> TableEncoder | None:
        encoder = super()._new_encoder(X)
        if self.coordinates == "auto" or self.encoder == "passthrough":
            return encoder
        return (encoder or TableEncoder()).set_params(coordinates=self.coordinates)

    def _learn_table(
        self, X: Any, prices: np.ndarray, weight: np.ndarray
    ) -> tuple[Homes, Rows]:
        homes, rows = super()._learn_table(X, prices, weight)
        counted = np.flatnonzero(weight)
        # `_fit_model` sees positions only; it takes these and drops the attribute.
        self._table_ = prices, counted, rows, _labels(row_labels(X)[counted], rows)
        return homes, rows

    def _plausible(
        self, homes: Homes, prices: np.ndarray, weight: np.ndarray
    ) -> np.ndarray:
        plausible = super()._plausible(homes, prices, weight)
        features = homes.features[plausible]
        features = scale(fit_scaling(features), features)
        target = np.log(prices[plausible]) if prices.min() > 0 else prices[plausible]
        plausible[plausible] = ~far_from_like_homes(
            features, target, weight[plausible], _BAD_SALE
        )
        return plausible

    def _fit_model(
        self, sales: Sales, rng: np.random.Generator, progress: Progress
    ) -> None:
        device, n = resolve_device(self.device), len(sales.target)
        prices, counted, rows, labels = self._table_
        del self._table_
        labels = select(labels, rows.inverse[counted.searchsorted(sales.position)])
        columns = self._find_columns(sales.homes)
        self._training_days_ = self._known_days()
        n_steps = (
            automatic_steps(n) if isinstance(self.max_iter, str) else int(self.max_iter)
        )
        progress.start(min(_N_ROUNDS, n_steps))

        plan = plan_members(n, self.n_members, rng)
        helpers = [
            fit_helpers(sales, seen, int(self.n_trees), rng) for seen in plan.seen
        ]
        self._norms_ = doubt.fit_norms(
            columns,
            sales.homes,
            None if self.date_ is None else self._date_column(),
            lambda features: helpers[0][1].predict(with_a_column(features)),
        )
        last_day = self._known_days()[1]
        sites = plain_sites(columns, sales.homes, last_day) | {"weight": sales.weight}
        inputs = sales.homes.features[:, network_inputs(columns)]
        trainer = Trainer(inputs, sites, sales.target, plan.seen, rng, device)

        def state() -> dict[str, Any]:
            network, kernel = trainer.learned()
            model = Model(
                columns=columns, network=network, kernel=kernel, helpers=helpers
            )
            portrait = portray(model, sales.homes, last_day)
            book = self._entries(
                portrait, sales.homes, prices[sales.position], labels, columns["areas"]
            )
            book["sites"]["weight"] = sales.weight
            residual = sales.target - portrait.base
            book["market"] = self._level(book["day"]) + self._target_spread_ * (
                residual - residual.mean()
            )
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
        areas: list[int],
    ) -> Book:
        return Book(
            sites=portrait.sites
            | {"description": portrait.sites["description"].astype(np.float32)},
            base=portrait.base,
            price=prices,
            day=self._sale_days(homes),
            market=np.zeros(len(prices)),
            areas=homes.values[:, areas].astype(np.int32),
            key=self._keys(homes),
            label=labels["label"],
            twin_label=labels["twin_label"],
        )

    def _moved_trend(self, book: Book) -> Trend | None:
        dated = np.isfinite(book["day"])
        if self._trend_ is None:
            return None
        days, market, weight = (
            book["day"][dated],
            book["market"][dated],
            book["sites"]["weight"][dated],
        )
        trend = fit_trend(days, np.empty((len(days), 0)), market, weight)
        trend["levels"] += np.average(market, weights=weight)
        return trend


def _labels(labels: pd.Index, rows: Rows) -> dict[str, np.ndarray]:
    return {
        "label": labels.to_numpy()[rows.first],
        "twin_label": twin_labels(labels, rows.first, rows.inverse),
    }


def _common_move(misses: np.ndarray) -> float:
    """Return how far a whole batch lies from its values; a handful cannot tell."""
    return float(np.median(misses)) if len(misses) >= 20 else 0.0
