"""The questions that a fitted comparables model answers."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skhouse._core import BaseHouseRegressor, Homes, Trend, level_when_sold
from skhouse._tables import FIRST_LEVEL, check_table, content_keys
from skhouse._utils import COUNT_OR_ZERO, FRACTION, validate_params
from skhouse.comparables import _doubt as doubt
from skhouse.comparables._book import Book, comparable_filter, is_same_row, row_labels
from skhouse.comparables._columns import network_inputs
from skhouse.comparables._explanation import Evidence, comparables_frame
from skhouse.comparables._learning import MAX_HELD_OUT
from skhouse.comparables._map import locate
from skhouse.comparables._market import market_deviation, months_outside
from skhouse.comparables._valuer import (
    Filter,
    Model,
    Portrait,
    Valuation,
    Valuer,
    portray,
)


class Judgement(NamedTuple):
    homes: Homes
    portrait: Portrait
    valuation: Valuation
    oddities: doubt.Oddities
    spread: np.ndarray


class ComparablesBase(BaseHouseRegressor):
    """The half of `ComparablesRegressor` that uses what the other half has learned."""

    n_neighbors: int
    _model_: Model
    _book_: Book
    _axes_: np.ndarray
    _norms_: doubt.Norms
    _calibration_: doubt.Calibration
    _training_trend_: Trend | None  # `update` moves `_trend_` on from this one.

    @property
    def n_sales_(self) -> int:
        return len(self._book_["price"])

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
        blocks = self._read_homes(self._checked(X))
        ranges = [self._value_range(self._judge(homes), confidence) for homes in blocks]
        return np.vstack(
            [np.column_stack([part["low"], part["high"]]) for part in ranges]
        )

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
        for labels, judged in self._judge_table(X, past_only):
            part = pd.DataFrame(self._value_range(judged, confidence), index=labels)
            part["flag"] = pd.array(self._flags(judged), dtype="str")
            parts.append(part)
        return pd.concat(parts)

    @validate_params(
        {
            "n": [COUNT_OR_ZERO, None],
            "past_only": ["boolean"],
        },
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
        parts = []
        for labels, judged in self._judge_table(X, past_only):
            value = self._unscaled(
                judged.valuation.value, self._level(self._home_days(judged.homes))
            )
            parts.append(
                comparables_frame(
                    labels, value, self._evidence(labels, judged), n, self.log_target_
                )
            )
        return pd.concat(parts)

    def __getstate__(self) -> dict[str, Any]:
        # The search trees are not plain data, and take moments to rebuild.
        return {k: v for k, v in super().__getstate__().items() if k != "_valuer_"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_book_" in state:
            # The first format gave the network its inputs in the table's order.
            allowed = network_inputs(self._model_["columns"])
            self._model_.setdefault("inputs", np.flatnonzero(allowed))
            self._index_book()

    def _predict_model(self, homes: Homes) -> np.ndarray:
        return self._value(homes)[1].value

    def _cells_per_home(self) -> int:
        return max(super()._cells_per_home(), 4 * int(self.n_neighbors))

    def _level_off(self, output: np.ndarray) -> np.ndarray:
        return output  # `_value` levels the base off, so that explanations add up.

    def _completed(self, values: np.ndarray) -> np.ndarray:
        """Let coordinates stand in for unknown area codes, and the other way round."""
        values = self._with_date_held(values, self._training_trend_)
        columns, book = self._model_["columns"], self._book_
        if columns["map"] is None or not columns["areas"]:
            return values
        points = locate(columns["map"], values)
        placed = np.isfinite(points[:, 0])
        for place, j in enumerate(columns["areas"]):
            rows = np.flatnonzero(placed & (values[:, j] < FIRST_LEVEL))
            if rows.size:
                values[rows, j] = book["areas"][
                    self._valuer_.nearest_on_map(points[rows]), place
                ]
        area = values[~placed, columns["areas"][0]].astype(np.intp)
        values[np.ix_(~placed, columns["map"]["columns"])] = columns[
            "area_coordinates"
        ][area]
        return values

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        return check_table(self, X, reset=False)

    def _judge_table(
        self, X: Any, past_only: bool
    ) -> Iterator[tuple[pd.Index, Judgement]]:
        X = self._checked(X)
        if past_only and self._trend_ is None:
            raise ValueError("past_only=True needs sale dates, but the model has none.")
        start, labels = 0, row_labels(X)
        for homes in self._read_homes(X):
            own, start = (
                labels[start : start + len(homes.values)],
                start + len(homes.values),
            )
            days = self._home_days(homes) if past_only else None
            allowed = comparable_filter(
                self._book_, self._keys(homes), own.to_numpy(), days
            )
            yield own, self._judge(homes, allowed)

    def _value(
        self, homes: Homes, is_allowed: Filter | None = None
    ) -> tuple[Portrait, Valuation]:
        portrait = portray(self._model_, homes, self._known_days()[1])
        level_off = super()._level_off
        portrait = portrait._replace(
            base=level_off(portrait.base), plain=level_off(portrait.plain)
        )
        on_map = self._model_["columns"]["map"] is not None
        return portrait, self._valuer_.value(
            portrait, int(self.n_neighbors), on_map, is_allowed
        )

    def _judge(self, homes: Homes, is_allowed: Filter | None = None) -> Judgement:
        portrait, valuation = self._value(homes, is_allowed)
        oddities = doubt.find_oddities(self._norms_, self._model_["columns"], homes)
        spread = doubt.spread(self._norms_, oddities, portrait, valuation)
        return Judgement(homes, portrait, valuation, oddities, spread)

    def _value_range(
        self, judged: Judgement, confidence: float
    ) -> dict[str, np.ndarray]:
        held_out, needed = (
            len(self._calibration_["scores"]),
            doubt.n_scores_needed(confidence),
        )
        if held_out < needed:
            n_members = len(self._model_["helpers"])
            raise ValueError(
                f"A confidence of {confidence:g} needs {needed:,} held-out sales, but "
                f"the model has {held_out:,}. Each of its n_members={n_members} holds "
                f"out a tenth of the sales, up to {MAX_HELD_OUT:,}: fit on at least "
                f"{10 * -(-needed // n_members):,} sales, or ask for less confidence."
            )
        days = self._home_days(judged.homes)
        centre = self._unscaled(judged.valuation.value, self._level(days))
        value = np.exp(centre) if self.log_target_ else centre
        months = np.abs(self._months_outside(days))
        spreads = self._target_spread_ * judged.spread * doubt.ageing(months)
        market = self._market_doubt(months, value)
        width = doubt.half_width(self._calibration_, spreads, market, confidence)
        fsd = doubt.deviation(self._calibration_, spreads, market)
        if self.log_target_:
            return {
                "value": value,
                "low": value / np.exp(width),
                "high": value * np.exp(width),
                "fsd": fsd,
            }
        with np.errstate(divide="ignore", invalid="ignore"):
            return {
                "value": value,
                "low": value - width,
                "high": value + width,
                "fsd": fsd / np.abs(value),
            }

    def _flags(self, judged: Judgement) -> list[str | None]:
        months = self._months_outside(self._home_days(judged.homes))
        unplaced = judged.portrait.sites["blur"] > 0
        return doubt.flags(
            self._norms_,
            self._calibration_,
            self._model_["columns"],
            judged.oddities,
            judged.valuation,
            unplaced,
            months,
        )

    def _evidence(self, labels: pd.Index, judged: Judgement) -> Evidence:
        book, sites, valuation = self._book_, judged.portrait.sites, judged.valuation
        sales, frame = valuation.sales, self._model_["columns"]["map"]
        is_own = is_same_row(
            book["key"][sales],
            book["label"][sales],
            self._keys(judged.homes),
            labels.to_numpy(),
        )
        placed = sites["blur"][:, None] + book["sites"]["blur"][sales] == 0
        level = self._level(self._home_days(judged.homes))
        return Evidence(
            label=np.where(is_own, book["twin_label"][sales], book["label"][sales]),
            price=book["price"][sales],
            day=book["day"][sales],
            distance=np.where(
                placed,
                valuation.distances * (frame["unit"] if frame else np.nan),
                np.nan,
            ),
            time_adjustment=level[:, None] - self._level(book["level_day"][sales]),
            feature_adjustment=self._target_spread_
            * (valuation.base[:, None] - book["base"][sales]),
            weight=valuation.weights,
            filled=valuation.filled,
        )

    def _keys(self, homes: Homes) -> np.ndarray:
        # Later columns are derived, and those of text differ between fit and predict.
        return content_keys(homes.values[:, : self.n_features_in_])

    def _index_book(self) -> None:
        self._valuer_ = self._new_valuer(self._model_, self._axes_, self._book_)

    def _new_valuer(self, model: Model, axes: np.ndarray, book: Book) -> Valuer:
        expected = self._unscaled(book["base"], self._level(book["level_day"]))
        residuals = (self._fitted_scale(book["price"]) - expected) / (
            self._target_spread_ or 1
        )
        return Valuer(model["kernel"], axes, book["sites"], residuals)

    def _level(self, days: np.ndarray) -> np.ndarray:
        """Return the market's level; for an undated sale, its mean of 0."""
        if self._trend_ is None:
            return np.zeros(days.shape)
        return level_when_sold(self._trend_, days)

    def _known_days(self) -> tuple[float, float]:
        trend = self._trend_
        return (0.0, 0.0) if trend is None else (trend["first_day"], trend["last_day"])

    def _sale_days(self, homes: Homes) -> np.ndarray:
        if self._trend_ is None or homes.days is None:
            return np.full(len(homes.values), np.nan)
        return homes.days.copy()

    def _home_days(self, homes: Homes) -> np.ndarray:
        return np.nan_to_num(self._sale_days(homes), nan=self._known_days()[1])

    def _months_outside(self, days: np.ndarray) -> np.ndarray:
        return months_outside(days, self._known_days())

    def _market_doubt(self, months: np.ndarray, prices: np.ndarray) -> np.ndarray:
        return market_deviation(months) * (1 if self.log_target_ else np.abs(prices))
