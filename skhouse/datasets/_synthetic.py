"""A synthetic housing market whose true prices and index are known.

Prices follow a hedonic model, additive in the log, with log-normal noise:

    ln(price) = ln(BASE_PRICE) + effects of size, rooms, age, type, district and
                location + ln(true_index / 100) + noise * Z

Z is standard normal, and the index is compound growth times a sine cycle in the log.
The model and its numbers are this package's own. DESCRIPTION gives users each term in
full, so change both together.
"""

from datetime import date
from numbers import Real

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from skhouse._utils import COUNT, NOT_NEGATIVE, Interval, as_generator, validate_params
from skhouse.datasets._bunch import pack

CENTRE_LATITUDE, CENTRE_LONGITUDE = 42.0, -93.6
HALF_WIDTH = 0.1  # Degrees from the centre to the edge of town.
CYCLE_YEARS = 7  # The period of the market cycle.

# How the homes are drawn.
LOG_SIZE_STD = 0.25  # Of log size, around the median size of the home's type.
AREA_PER_ROOM = 25  # Square metres, on average.
ROOMS_STD = 0.6  # Of the number of rooms at a given size, before rounding.
AGE_LIMIT = 100  # Ages are uniform over the whole years below this.

# The price of a new flat of this size and rooms, before district and location.
BASE_PRICE, BASE_SIZE, BASE_ROOMS = 250_000, 100, 4

# Effects on the log price.
SIZE_ELASTICITY = 0.7  # Per unit of log size.
ROOM_PREMIUM = 0.03  # Per room.
MAX_DEPRECIATION, DEPRECIATION_YEARS = 0.3, 30  # An exponential's limit and time scale.
DISTRICT_AMPLITUDE, DISTRICT_FREQUENCY = 0.15, 2.4  # A sine of the district's number.
CENTRE_PREMIUM, CENTRE_DECAY = 0.4, 4  # A Gaussian peak at the centre of town.
WAVE_AMPLITUDE, EAST_FREQUENCY, NORTH_FREQUENCY = 0.1, 3, 2  # A wave across the town.

# Per type: its share of the homes, its median size and its effect on the log price.
TYPES = pd.DataFrame(
    {"share": [0.4, 0.3, 0.3], "size": [65, 100, 150], "premium": [0.0, 0.05, 0.15]},
    index=["flat", "terraced", "detached"],
)

DESCRIPTION = """\
Synthetic house sales

price = true_price * exp(noise * Z), with Z standard normal, and

ln(true_price) = ln(250,000) + ln(true_index / 100)
    + 0.7 ln(size / 100) + 0.03 (rooms - 4)
    - 0.3 (1 - exp(-age / 30))
    + 0 for a flat, 0.05 if terraced, 0.15 if detached
    + 0.15 sin(2.4 k) in district k
    + 0.4 exp(-4 (u^2 + v^2)) + 0.1 sin(3 u) cos(2 v)

ln(true_index / 100) = t ln(1 + growth) + cycle sin(2 pi t / 7)

size is in square metres, and age is the first year of the market minus year_built.
u = (longitude + 93.6) / 0.1 and v = (latitude - 42) / 0.1. t is the number of
calendar months since the first, divided by 12.
"""


@validate_params(
    {
        "n_samples": [COUNT],
        "return_X_y": ["boolean"],
        "noise": [NOT_NEGATIVE],
        "growth": [Interval(Real, -1, None, closed="neither")],
        "cycle": [NOT_NEGATIVE],
        "start": [str, date, np.datetime64],
        "end": [str, date, np.datetime64],
        "repeat_fraction": [Interval(Real, 0, 1, closed="left")],
        "n_districts": [COUNT],
        "random_state": ["random_state", np.random.Generator],
    },
    prefer_skip_nested_validation=True,
)
def make_sales(
    n_samples: int = 1000,
    *,
    return_X_y: bool = False,
    noise: float = 0.1,
    growth: float = 0.04,
    cycle: float = 0.05,
    start: str | date | np.datetime64 = "2015-01-01",
    end: str | date | np.datetime64 = "2024-12-31",
    repeat_fraction: float = 0.2,
    n_districts: int = 12,
    random_state: int | np.random.RandomState | np.random.Generator | None = None,
) -> Bunch | tuple[pd.DataFrame, pd.Series]:
    """Generate sales from a market with a known price surface and trend.

    A home never changes between its sales, so the ratio of their true prices is the
    ratio of the true index. `DESCR` gives the formulas.

    Parameters
    ----------
    n_samples : int, default=1000
        Number of sales.
    return_X_y : bool, default=False
        If True, return ``(data, target)`` instead of a Bunch.
    noise : float, default=0.1
        Standard deviation of log price around the true price.
    growth : float, default=0.04
        Yearly growth of the market.
    cycle : float, default=0.05
        Amplitude, in log price, of a seven-year cycle around that growth.
    start, end : str, date or datetime64, default="2015-01-01", "2024-12-31"
        First and last possible day of sale.
    repeat_fraction : float, default=0.2
        Share of the sales that are not their parcel's first.
    n_districts : int, default=12
        Number of districts: wedges around the centre, each with its own premium.
    random_state : int, RandomState, Generator or None, default=None
        Fixes the sales. The surface and the index do not depend on it.

    Returns
    -------
    sales : Bunch or tuple
        data : DataFrame of shape (n_samples, 9)
            `parcel`, `size` (square metres), `rooms`, `year_built`, `type`,
            `district`, `latitude`, `longitude` and `date`, in random row order.
        target : Series of shape (n_samples,)
            `price`.
        frame : DataFrame of shape (n_samples, 10)
            Both together.
        true_price : Series of shape (n_samples,)
            Each sale's price without noise.
        true_index : Series
            The market level by monthly period, 100 in the first month.
        feature_names : list of str
            The columns of `data`.
        DESCR : str
            The formulas.

    Examples
    --------
    >>> sales = make_sales(500, growth=0.1, cycle=0, random_state=0)
    >>> sales.data["parcel"].nunique()
    400
    >>> float(sales.true_index["2017-01"].round())
    121.0
    """
    first, last = _check_day(start, "start"), _check_day(end, "end")
    if last < first:
        raise ValueError(f"end must not precede start; got {start=!s} and {end=!s}.")
    rng = as_generator(random_state)

    n_homes = max(1, n_samples - round(repeat_fraction * n_samples))
    homes = _draw_homes(n_homes, n_districts, first.year, rng)
    resold = rng.integers(n_homes, size=n_samples - n_homes)
    parcels = rng.permutation(np.concatenate([np.arange(n_homes), resold]))

    days = pd.date_range(first, last, unit="us")
    sale_day = rng.integers(len(days), size=n_samples)
    index = _market_index(first, last, growth, cycle)
    level = index[days.to_period("M")].to_numpy()[sale_day] / 100
    true_price = pd.Series(
        _hedonic_price(homes, first.year)[parcels] * level, name="true_price"
    )

    frame = homes.take(parcels).reset_index(names="parcel")
    frame["date"] = days[sale_day]
    frame["price"] = true_price * rng.lognormal(0, noise, n_samples)
    return pack(frame, DESCRIPTION, return_X_y, true_price=true_price, true_index=index)


def _check_day(value: str | date | np.datetime64, name: str) -> pd.Timestamp:
    """Return the calendar day of `value`."""
    day = pd.to_datetime(value, errors="coerce", format="ISO8601")
    if pd.isna(day):
        raise ValueError(f"{name} must be a date such as '2020-01-31'; got {value!r}.")
    return day.tz_localize(None).normalize()


def _draw_homes(
    n_homes: int, n_districts: int, first_year: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Return one row per parcel, all built by `first_year`."""
    kind = rng.choice(len(TYPES), n_homes, p=TYPES["share"])
    size = TYPES["size"].to_numpy()[kind] * rng.lognormal(0, LOG_SIZE_STD, n_homes)
    rooms = np.rint(rng.normal(size / AREA_PER_ROOM, ROOMS_STD)).clip(min=1)
    east, north = rng.uniform(-HALF_WIDTH, HALF_WIDTH, (2, n_homes))
    turn = np.arctan2(north, east) / (2 * np.pi)
    district = np.floor(turn * n_districts).astype(np.int64) % n_districts
    districts = [f"district_{k}" for k in range(n_districts)]
    return pd.DataFrame(
        {
            "size": size.round(1),
            "rooms": rooms.astype(np.int64),
            "year_built": first_year - rng.integers(AGE_LIMIT, size=n_homes),
            "type": pd.Categorical.from_codes(kind, TYPES.index),
            "district": pd.Categorical.from_codes(district, districts),
            "latitude": CENTRE_LATITUDE + north,
            "longitude": CENTRE_LONGITUDE + east,
        }
    )


def _hedonic_price(homes: pd.DataFrame, first_year: int) -> np.ndarray:
    """Return each home's true price in the first month."""
    u = (homes["longitude"] - CENTRE_LONGITUDE) / HALF_WIDTH
    v = (homes["latitude"] - CENTRE_LATITUDE) / HALF_WIDTH
    age = first_year - homes["year_built"]
    log_premium = (
        SIZE_ELASTICITY * np.log(homes["size"] / BASE_SIZE)
        + ROOM_PREMIUM * (homes["rooms"] - BASE_ROOMS)
        - MAX_DEPRECIATION * (1 - np.exp(-age / DEPRECIATION_YEARS))
        + TYPES["premium"].to_numpy()[homes["type"].cat.codes]
        + DISTRICT_AMPLITUDE * np.sin(DISTRICT_FREQUENCY * homes["district"].cat.codes)
        + CENTRE_PREMIUM * np.exp(-CENTRE_DECAY * (u**2 + v**2))
        + WAVE_AMPLITUDE * np.sin(EAST_FREQUENCY * u) * np.cos(NORTH_FREQUENCY * v)
    )
    return BASE_PRICE * np.exp(log_premium.to_numpy())


def _market_index(
    first: pd.Timestamp, last: pd.Timestamp, growth: float, cycle: float
) -> pd.Series:
    """Return the market level in each month, 100 in the first."""
    months = pd.period_range(first, last, freq="M", name="month")
    years = np.arange(len(months)) / 12
    cyclical = cycle * np.sin(2 * np.pi * years / CYCLE_YEARS)
    level = 100 * np.exp(years * np.log1p(growth) + cyclical)
    return pd.Series(level, index=months, name="true_index")
