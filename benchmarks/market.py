"""The market level in the year after a cut date: its error, and its intervals."""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import ndtri

from benchmarks.macro import read_series
from benchmarks.running import print_table
from benchmarks.tasks import read_table
from skhouse import ComparablesRegressor
from skhouse._core import (
    DAYS_PER_MONTH,
    PreparationOptions,
    TargetScale,
    describe_qualities,
    encode_sales,
    market_level,
    within_period_slopes,
)
from skhouse._core._trend import fit_trend
from skhouse._tables import plausible_sales
from skhouse.comparables._market import Market
from skhouse.preprocessing import fit_scaling, scale

LONG_TABLES = [
    *("king_county_long", "seattle", "singapore_full", "ames"),
    *("lucas", "sydney", "wimbledon"),
]
SHORT_TABLES = ["seoul", "king_county"]
N_CUTS = 10
TUNING_SHARE = 0.4  # Of a long table's period. The reported cut dates come after it.
AHEAD = DAYS_PER_MONTH * np.arange(1, 13)
CONFIDENCE = 0.9
N_SIMULATED = 150
MAX_HOMES = 3000


def like_for_like(data, table):
    """Return the sales' days, and their log prices less the effects of the homes."""
    X, y = read_table(data, table)
    prices, weight = y.to_numpy(float), np.ones(len(y))
    encoded = encode_sales(X, list(X), prices, weight, PreparationOptions())
    sales, is_quality, _ = describe_qualities(X, prices, weight, encoded)
    prices, homes = prices[sales.row], sales.homes
    kept = plausible_sales(prices, homes.values) & np.isfinite(homes.days)
    days, target = homes.days[kept], np.log(prices[kept])
    features = homes.features[kept][:, is_quality]
    features = scale(fit_scaling(features), features)
    month = ((days - days.min()) / DAYS_PER_MONTH).astype(int)
    slopes = within_period_slopes(month, features, target, np.ones(len(days)))
    return days, target - features @ slopes


def trend_of(days, target):
    return fit_trend(days, np.empty((len(days), 0)), target, np.ones(len(days)))


def split_day(days):
    return days.min() + TUNING_SHARE * np.ptp(days)


def reported_cuts(days):
    return np.linspace(split_day(days), days.max() - AHEAD[-1], N_CUTS)


def cut_table(days, target, cuts):
    """Yield the sales up to each cut, and the level that all the sales show after it.

    That level is on the scale of `target`, and NaN past the last sale.
    """
    final = trend_of(days, target)
    for cut in cuts:
        past = days <= cut
        later = days[past].max() + AHEAD
        level = target.mean() + market_level(final, later)
        yield days[past], target[past], np.where(later <= days.max(), level, np.nan)


def early_cuts(days, target):
    cuts = np.arange(days.min() + AHEAD[5], days.max() - AHEAD[2], AHEAD[2])
    return cut_table(days, target, cuts)


def simulate_sales(levels, rng):
    """Return sales from all but the last year of monthly levels, and that year."""
    n_months = len(levels) - len(AHEAD)
    months = rng.uniform(0, n_months - 1, n_months * rng.choice([15, 50, 200]))
    season = rng.choice([0, 0.01, 0.02]) * np.sin(
        np.arange(len(levels)) * np.pi / 6 + rng.uniform(0, 2 * np.pi)
    )
    known = DAYS_PER_MONTH * np.arange(len(levels)), levels + season
    days = DAYS_PER_MONTH * months
    target = np.interp(days, *known) + rng.normal(0, 0.15, len(days))
    return days, target, np.interp(days.max() + AHEAD, *known)


def stretches(levels, rng):
    """Yield sales from stretches of an index. A city swings more than its country."""
    for _ in range(N_SIMULATED):
        length = rng.integers(12, 120) + len(AHEAD)
        start = rng.integers(len(levels) - length)
        yield simulate_sales(rng.uniform(1, 1.5) * levels[start : start + length], rng)


def random_markets(yearly_growth, rng):
    """Yield sales from markets whose growth wanders around a mean in that range."""
    for _ in range(N_SIMULATED):
        persistence = rng.uniform(0.85, 0.97)
        shocks = rng.normal(0, rng.uniform(0.002, 0.008), 300)
        swings = lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], shocks)
        growth = np.log1p(rng.uniform(*yearly_growth)) / 12 + swings
        length = rng.integers(12, 120) + len(AHEAD)
        yield simulate_sales(growth[-length:].cumsum(), rng)


def tuning_cases(data, tables):
    """Return markets that share no sale with the years that the report scores."""
    rng, early = np.random.default_rng(0), []
    for name, (days, target) in tables.items():
        kept = days <= (split_day(days) if name in LONG_TABLES else np.inf)
        early += early_cuts(days[kept], target[kept])
    indices = {name: np.log(read_series(data, name)[1]) for name in ("us", "korea")}
    return {
        "early parts and short tables": early,
        **{name: list(stretches(y.to_numpy(), rng)) for name, y in indices.items()},
        "random markets": list(random_markets((-0.02, 0.1), rng)),
        "50% inflation": list(random_markets((0.5, 0.5), rng)),
    }


def score_levels(cases):
    """Return errors in percent, and how often the level's own interval held."""
    found = []
    for days, target, actual in cases:
        trend, later = trend_of(days, target), days.max() + AHEAD
        market = Market(TargetScale(True, trend, 0.0, 1.0, (0.0, 0.0), False))
        level = target.mean() + market.level(later)
        std = market.level_std(later, np.exp(level))
        found.append(
            [level - actual, target.mean() + trend["levels"][-1] - actual, std]
        )
    error, flat_error, std = 100 * np.transpose(found, (1, 0, 2))
    half_width = ndtri(0.5 + CONFIDENCE / 2) * std
    return {
        "flat, month 12": np.sqrt(np.nanmean(flat_error[:, -1] ** 2)),
        "month 12": np.sqrt(np.nanmean(error[:, -1] ** 2)),
        "months 1 to 12": np.sqrt(np.nanmean(error**2)),
        "bias, month 12": np.nanmean(error[:, -1]),
        "half width, month 12": half_width[:, -1].mean(),
        "level covered": 100 * (abs(error) <= half_width)[np.isfinite(error)].mean(),
    }


def score_homes(data, table, n_cuts):
    """Return how often a small model's intervals held the next year's prices."""
    X, y = read_table(data, table)
    days = (X["date"] - pd.Timestamp(0)).dt.days
    cuts = reported_cuts(days.to_numpy())
    held, widths = [], []
    for part in np.array_split(cuts, n_cuts):
        cut = part[len(part) // 2]
        past, later = (
            X[rows].sample(min(MAX_HOMES, rows.sum()), random_state=0)
            for rows in (days <= cut, days.between(cut, cut + AHEAD[-1], "right"))
        )
        model = ComparablesRegressor(
            max_iter=30, n_trees=20, n_members=2, random_state=0
        )
        low, high = model.fit(past, y[past.index]).predict_interval(later, CONFIDENCE).T
        held.append(100 * y[later.index].between(low, high).mean())
        widths.append(100 * np.log(high / low).mean() / 2)
    return {
        "prices covered": np.mean(held),
        "at the worst cut": min(held),
        "half width": np.mean(widths),
    }


def report(title, scores):
    table = pd.DataFrame(scores).T
    table.loc["mean"] = table.mean()
    print_table(title, table, digits=2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="holds macro/ and sales/")
    parser.add_argument(
        "--validation", action="store_true", help="score the markets kept for tuning"
    )
    parser.add_argument(
        "--homes",
        type=int,
        choices=range(1, N_CUTS + 1),
        help="instead, check the intervals of home prices at this many cut dates",
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    data = arguments.data
    if arguments.homes:
        scores = {
            name: score_homes(data, name, arguments.homes) for name in LONG_TABLES
        }
        report("90% intervals for the next year's sales, in percent", scores)
        return
    names = LONG_TABLES + SHORT_TABLES * arguments.validation
    tables = {name: like_for_like(data, name) for name in names}
    if arguments.validation:
        cases = tuning_cases(data, tables)
    else:
        cases = {
            name: cut_table(days, target, reported_cuts(days))
            for name, (days, target) in tables.items()
        }
    scores = {name: score_levels(part) for name, part in cases.items()}
    report("The level after the cut date: root mean square error, in percent", scores)


if __name__ == "__main__":
    main()
