"""From prices to the target that a model learns, and back.

    target = (log(price) - market level - mean) / std

For a target that is no price the log is left out, and for undated sales the level is.
"""

import numpy as np

from skhouse._core._trend import Trend, fit_trend, level_when_sold, market_level
from skhouse._utils import record
from skhouse.preprocessing import clip_slope, soft_clip

_CLIP_MARGIN = 1.0  # In standard deviations past the training targets' range.


@record
class TargetScale:
    in_logs: bool
    trend: Trend | None
    mean: float
    std: float
    bounds: tuple[float, float]  # The lowest and the highest training target.
    clips: bool  # Whether a model's output levels off past those.

    def to_prices(self, output: np.ndarray, days: np.ndarray | None) -> np.ndarray:
        """Return the prices that a model's output stands for on those days."""
        trend = self.trend
        level = 0.0 if trend is None or days is None else market_level(trend, days)
        return self.exp(self.unstandardise(self.clip(output), level))

    def price_slope(self, output: np.ndarray, days: np.ndarray | None) -> np.ndarray:
        """Return the derivative of `to_prices`."""
        slope = np.full(output.shape, self.std)
        if self.clips:
            slope *= clip_slope(output, *self.bounds, _CLIP_MARGIN)
        return slope * self.to_prices(output, days) if self.in_logs else slope

    def clip(self, output: np.ndarray) -> np.ndarray:
        return soft_clip(output, *self.bounds, _CLIP_MARGIN) if self.clips else output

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


def fit_target_scale(
    prices: np.ndarray,
    weight: np.ndarray,
    days: np.ndarray | None,
    features: np.ndarray,
    is_date_feature: np.ndarray,
    *,
    in_logs: bool,
    clips: bool,
) -> tuple[TargetScale, np.ndarray]:
    """Return the scale, and the sales' targets on it."""
    target, trend = np.log(prices) if in_logs else prices, None
    if days is not None and (dated := np.isfinite(days)).any():
        qualities = features[:, ~is_date_feature][dated]
        trend = fit_trend(days[dated], qualities, target[dated], weight[dated])
        target = target - level_when_sold(trend, days)
    mean = float(np.average(target, weights=weight))
    std = float(np.sqrt(np.average((target - mean) ** 2, weights=weight)))
    target = (target - mean) / (std or 1)
    bounds = float(target.min()), float(target.max())
    return TargetScale(in_logs, trend, mean, std, bounds, clips), target
