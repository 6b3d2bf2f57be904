"""Value a home as if it had never sold, and then add its earlier sales if they count.

Leaving a home's sales out of the comparables is not enough, since the base has learned
from them. So its value also loses

    (the sale's base as read now - its stored base, from effects that never saw it)
        + leverage / (1 - leverage) * the sale's error

and the Gaussian process's part loses what its leave-one-out formula gives. What is left
of a sale's error is the home's own, and part of it lasts: the *persistence* is the
slope of a resale's error on the one before, by the years between them.
"""

from typing import NamedTuple

import numpy as np

from skhouse._core import HomeReader, Homes
from skhouse._tables import DAYS_PER_YEAR
from skhouse.comparables._appraiser import Appraiser
from skhouse.comparables._ensemble import BaseEstimate
from skhouse.comparables._identity import OwnSales
from skhouse.comparables._kriging import Valuation
from skhouse.comparables._neighbours import SaleFilter

_MAX_LEVERAGE = 0.6
_MAX_EARLIER_SALES = 3
_YEARS = np.array([0.0, 1.0, 3.0])  # The persistence is linear between these.
_USUAL_PERSISTENCE, _PRIOR_PAIRS = 0.5, 10
_MAX_PERSISTENCE = 0.95
_MAX_PAIRS = 2000


class SaleErrors(NamedTuple):
    """Per sale, on the scale of `Sales.target`."""

    of_base: np.ndarray  # What the base at its home owes to it, leverage aside,
    of_process: np.ndarray  # and the same for the Gaussian process.
    error: np.ndarray  # Its price less its value without those two.


def other_homes(
    appraiser: Appraiser, ids: np.ndarray, days: np.ndarray | None
) -> SaleFilter:
    """Forbid a home's own sales and, given its `days`, all sales after them."""

    def is_allowed(rows: np.ndarray, sales: np.ndarray) -> np.ndarray:
        allowed = appraiser.index.sale_ids[sales] != ids[rows, None]
        if days is not None:  # An undated sale cannot be shown to be earlier.
            allowed &= appraiser.store.day[sales] <= days[rows, None]
        return allowed

    return is_allowed


def value_known_homes(
    appraiser: Appraiser,
    reader: HomeReader,
    homes: Homes,
    ids: np.ndarray,
    n_neighbors: int,
    *,
    own_sales: bool,
    past_only: bool = False,
) -> tuple[BaseEstimate, Valuation]:
    estimate, own = appraiser.estimate_base(homes), appraiser.index.own_sales(ids)
    days = appraiser.market.valuation_days(homes) if past_only else None
    is_allowed = (
        other_homes(appraiser, ids, days) if own.home.size or past_only else None
    )
    if not own.home.size or appraiser.store.cells is None:
        return estimate, appraiser.value(estimate, n_neighbors, is_allowed)

    sales, place = np.unique(own.sale, return_inverse=True)
    found = sale_errors(appraiser, reader, sales, n_neighbors)
    of_base, of_process, errors = (part[place] for part in found)
    counts = np.maximum(np.bincount(own.home, minlength=len(ids)), 1)
    of_base, of_process = (
        np.bincount(own.home, part, len(ids)) / counts for part in (of_base, of_process)
    )
    estimate = BaseEstimate(
        estimate.sites,
        estimate.value - of_base,
        estimate.fallback - of_base,
        None if estimate.process is None else estimate.process - of_process,
    )
    learned = learned_errors(appraiser, own, errors, len(ids))
    valuation = appraiser.value(estimate, n_neighbors, is_allowed).shifted(-learned)
    if own_sales:
        errors = errors + learned[own.home]
        valuation = _with_earlier_sales(appraiser, homes, valuation, own, errors)
    return estimate, valuation


def sale_errors(
    appraiser: Appraiser, reader: HomeReader, sales: np.ndarray, n_neighbors: int
) -> SaleErrors:
    """Value stored sales from the other homes' sales."""
    store = appraiser.store
    values = store.described_cells("Leaving out a sale").values[sales]
    read_now = appraiser.estimate_base(appraiser.homes(reader, values))
    of_base = read_now.value - store.base[sales]
    of_process, process = np.zeros(len(sales)), None
    if read_now.process is not None and appraiser.second_opinion is not None:
        blind = appraiser.second_opinion.blind_values[sales]
        of_process = np.nan_to_num(read_now.process - blind)
        process = read_now.process - of_process
    estimate = BaseEstimate(
        read_now.sites, store.base[sales], read_now.fallback - of_base, process
    )
    is_allowed = other_homes(appraiser, appraiser.index.sale_ids[sales], None)
    valuation = appraiser.value(estimate, n_neighbors, is_allowed)
    return SaleErrors(of_base, of_process, appraiser.targets[sales] - valuation.value)


def learned_errors(
    appraiser: Appraiser, own: OwnSales, errors: np.ndarray, n_homes: int
) -> np.ndarray:
    """Return what each home's value owes to the `errors` of its sales."""
    leverage = appraiser.store.leverage[own.sale]
    total = np.minimum(np.bincount(own.home, leverage, n_homes), _MAX_LEVERAGE)
    return np.bincount(own.home, leverage * errors, n_homes) / (1 - total)


def fit_persistence(
    appraiser: Appraiser, reader: HomeReader, n_neighbors: int
) -> np.ndarray:
    """Return the slopes of `_persistence_basis`, from the homes that sold again."""
    ids, days = appraiser.index.sale_ids, appraiser.store.day
    order = np.lexsort((days, ids))
    is_resale = np.flatnonzero(np.diff(ids[order]) == 0)[:_MAX_PAIRS]
    if not is_resale.size:
        return np.full(2 * len(_YEARS), _USUAL_PERSISTENCE)
    pairs = order[np.array([is_resale, is_resale + 1])]
    sales, place = np.unique(pairs.ravel(), return_inverse=True)
    errors = sale_errors(appraiser, reader, sales, n_neighbors).error
    home = np.unique(ids[sales], return_inverse=True)[1]
    errors += learned_errors(appraiser, OwnSales(home, sales), errors, len(sales))[home]
    first, second = errors[place].reshape(pairs.shape)
    first = first * np.minimum(appraiser.store.sites.weight[pairs[0]], 1)

    years = np.nan_to_num(days[pairs[1]] - days[pairs[0]]) / DAYS_PER_YEAR
    design = _persistence_basis(first, years) * first[:, None]
    prior = _PRIOR_PAIRS * (np.mean(first**2) or 1)
    slopes = np.linalg.solve(
        design.T @ design + prior * np.eye(design.shape[1]),
        second @ design + prior * _USUAL_PERSISTENCE,
    )
    return slopes.clip(0, _MAX_PERSISTENCE)


def _persistence_basis(errors: np.ndarray, years: np.ndarray) -> np.ndarray:
    """Append an axis of weights on the slopes of low prices, and then of high ones.

    A low price lasts less: such homes are often bought to be done up.
    """
    by_years = np.stack([np.interp(years, _YEARS, u) for u in np.eye(len(_YEARS))], -1)
    is_low = errors[..., None] < 0
    return np.concatenate([by_years * is_low, by_years * ~is_low], axis=-1)


def earlier_sales(appraiser: Appraiser, homes: Homes, own: OwnSales) -> np.ndarray:
    """Return per home its latest pairs of `own` before its date, and then -1."""
    sold = appraiser.store.day[own.sale]
    valued = np.nan_to_num(appraiser.market.sale_days(homes), nan=np.inf)[own.home]
    pairs = np.flatnonzero((sold < valued) | (appraiser.training_trend is None))
    pairs = pairs[np.lexsort((-sold[pairs], own.home[pairs]))]
    rank = np.arange(len(pairs)) - own.home[pairs].searchsorted(own.home[pairs])
    pairs, rank = pairs[rank < _MAX_EARLIER_SALES], rank[rank < _MAX_EARLIER_SALES]
    earlier = np.full((len(homes.values), _MAX_EARLIER_SALES), -1)
    earlier[own.home[pairs], rank] = pairs
    return earlier


def _with_earlier_sales(
    appraiser: Appraiser,
    homes: Homes,
    valuation: Valuation,
    own: OwnSales,
    errors: np.ndarray,
) -> Valuation:
    """Add each home's earlier sales as comparables, and take their weight from all."""
    assert appraiser.persistence is not None
    store, pairs = appraiser.store, earlier_sales(appraiser, homes, own)
    filled, sales, errors = pairs >= 0, own.sale[pairs], errors[pairs]
    days = appraiser.market.valuation_days(homes)[:, None] - store.day[sales]
    years = np.nan_to_num(days) / DAYS_PER_YEAR
    slopes = _persistence_basis(errors, years) @ appraiser.persistence
    slopes *= filled * np.minimum(store.sites.weight[sales], 1)
    # Each sale measures the same lasting error, with a precision that is its odds.
    odds = slopes / (1 - slopes)
    weights = odds / (1 + odds.sum(axis=1, keepdims=True))
    rest = 1 - weights.sum(axis=1, keepdims=True)
    differences = valuation.value[:, None] - (appraiser.targets[sales] - errors)
    return Valuation(
        value=valuation.value + (weights * errors).sum(axis=1),
        variance=valuation.variance * (1 - (weights * slopes).sum(axis=1)),
        sales=np.hstack([valuation.sales, sales]),
        differences=np.hstack([valuation.differences, differences]),
        filled=np.hstack([valuation.filled, filled]),
        weights=np.hstack([rest * valuation.weights, weights]),
        remoteness=valuation.remoteness,
    )
