"""From prices to the target that a model learns, and back.

    target = (log(price / class factor) - market level - mean) / std

For a target that is no price the log is left out, and for undated sales the level is.
The factor is 1, but for a class of sales at another order of price, such as garages.
"""

from dataclasses import field

import numpy as np

from skhouse._core._reader import Homes
from skhouse._core._trend import Trend, fit_trend, level_when_sold, market_level
from skhouse._tables import PriceClass, class_factors, find_price_classes
from skhouse._utils import record
from skhouse.preprocessing import clip_slope, soft_clip

_MAX_FACTOR = 2.5  # How far a price may go past those of the training sales.


@record
class TargetScale:
    in_logs: bool
    trend: Trend | None
    mean: float
    std: float
    bounds: tuple[float, float]  # The lowest and the highest training target.
    clips: bool  # Whether a model's output levels off past those,
    margin: float = 1.0  # and how far past them.
    classes: list[PriceClass] = field(default_factory=list)

    @property
    def log_std(self) -> float:
        """About what one unit of the target is in log price."""
        return self.std / (1 if self.in_logs else abs(self.mean) or 1)

    def to_prices(self, output: np.ndarray, homes: Homes) -> np.ndarray:
        """Return the prices that a model's output for those homes stands for."""
        trend, days = self.trend, homes.days
        level = 0.0 if trend is None or days is None else market_level(trend, days)
        return self.exp(self.unstandardise(self.complete(output, homes), level))

    def complete(self, output: np.ndarray, homes: Homes) -> np.ndarray:
        """Add to a model's output what it was not asked to learn, and level it off."""
        return self.clip(_with_gains(output, homes)) + self.class_offsets(homes)

    def class_offsets(self, homes: Homes) -> np.ndarray | float:
        if not self.classes:
            return 0.0
        return np.log(class_factors(self.classes, homes.values)) / (self.std or 1)

    def price_slope(self, output: np.ndarray, homes: Homes) -> np.ndarray:
        """Return the derivative of `to_prices`."""
        slope = np.full(output.shape, self.std)
        if self.clips:
            slope *= clip_slope(_with_gains(output, homes), *self.bounds, self.margin)
        return slope * self.to_prices(output, homes) if self.in_logs else slope

    def clip(self, output: np.ndarray) -> np.ndarray:
        return soft_clip(output, *self.bounds, self.margin) if self.clips else output

    def unstandardise(
        self, output: np.ndarray, level: np.ndarray | float
    ) -> np.ndarray:
        """Return the (log) price that a model's output stands for at a market level."""
        return self.mean + self.std * output + level

    def log(self, prices: np.ndarray) -> np.ndarray:
        """Return the log of prices or, if the fit is not in logs, the prices."""
        return np.log(prices) if self.in_logs else prices

    def exp(self, log_prices: np.ndarray) -> np.ndarray:
        """Undo `log`."""
        return np.exp(log_prices) if self.in_logs else log_prices


def _with_gains(output: np.ndarray, homes: Homes) -> np.ndarray:
    return output + homes.size_gain + homes.monotone_effect


def fit_target_scale(
    prices: np.ndarray,
    weight: np.ndarray,
    homes: Homes,
    qualities: np.ndarray,
    *,
    in_logs: bool,
    clips: bool,
    constrained: list[int],
) -> tuple[TargetScale, np.ndarray]:
    """Return the scale, and the sales' targets on it.

    `qualities` are the scaled features by which the trend compares like with like.
    The columns `constrained` mark no class: its factor would be a step up and down.
    """
    target, days, trend, classes = prices, homes.days, None, []
    if in_logs:
        labels = homes.values
        if constrained:
            labels = labels.copy()
            labels[:, constrained] = np.nan
        classes = find_price_classes(prices, labels)
        target = np.log(prices / class_factors(classes, homes.values))
    if days is not None and (dated := np.isfinite(days)).any():
        trend = fit_trend(
            days[dated], qualities[dated], target[dated], weight[dated], in_logs=in_logs
        )
        target = target - level_when_sold(trend, days)
    mean = float(np.average(target, weights=weight))
    std = float(np.sqrt(np.average((target - mean) ** 2, weights=weight)))
    target = (target - mean) / (std or 1)
    bounds = float(target.min()), float(target.max())
    margin = max(1.0, float(np.log(_MAX_FACTOR)) / (std or 1)) if in_logs else 1.0
    return TargetScale(
        in_logs, trend, mean, std, bounds, clips, margin, classes
    ), target
