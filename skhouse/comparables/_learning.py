"""From training sales to a calibrated model."""

from typing import NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from skhouse._core import Sales
from skhouse._utils import threads_for
from skhouse.comparables._book import select
from skhouse.comparables._doubt import (
    Calibration,
    Norms,
    calibrate,
    find_oddities,
    spread,
)
from skhouse.comparables._neighbours import embedding_axes
from skhouse.comparables._training import BLOCK_SIZE, BLOCKS_PER_STEP
from skhouse.comparables._valuer import (
    Filter,
    Model,
    Portrait,
    Valuer,
    one_member,
    portray,
)
from skhouse.shallow import BPRegressor

_SMALL_TABLE = 5000
MAX_HELD_OUT = 2000
_MAX_HELPER_ROWS = 200_000
_MAX_WAVED = 32


class Plan(NamedTuple):
    """Per member, the sales that it learns from and those that calibrate it."""

    seen: list[np.ndarray]
    held_out: list[np.ndarray]


def plan_members(n_sales: int, n_members: int | str, rng: np.random.Generator) -> Plan:
    """Hold a different tenth out from each member, so that together they see all."""
    if isinstance(n_members, str):
        n_members = 3 if n_sales < _SMALL_TABLE else 1
    order, size = rng.permutation(n_sales), min(n_sales // 10, MAX_HELD_OUT)
    folds = [np.s_[i * size : (i + 1) * size] for i in range(n_members)]
    return Plan(
        [np.sort(np.delete(order, f)) for f in folds], [order[f] for f in folds]
    )


def automatic_steps(n_sales: int) -> int:
    """About 10 epochs; more gain nothing."""
    steps = 10 * n_sales // (BLOCK_SIZE * BLOCKS_PER_STEP)
    return int(np.clip(steps, min(150, 20 + n_sales), 700 + n_sales // 500))


def fit_helpers(
    sales: Sales, rows: np.ndarray, n_trees: int, rng: np.random.Generator
) -> tuple[HistGradientBoostingRegressor, BPRegressor]:
    """Fit two models that see the location's effect and need no comparables."""
    rows, is_small = rows[:_MAX_HELPER_ROWS], len(sales.target) < _SMALL_TABLE
    X, y, weight = (
        sales.homes.features[rows],
        sales.target[rows],
        sales.weight[rows],
    )
    seed = int(rng.integers(2**31))
    trees = HistGradientBoostingRegressor(
        max_iter=n_trees,
        learning_rate=min(16 / n_trees, 0.5),
        max_leaf_nodes=8 if is_small else 40,
        min_samples_leaf=min(8, 1 + len(rows) // 10) if is_small else 40,
        max_features=0.5 if is_small else 0.3,
        early_stopping=False,
        random_state=seed,
    )
    network = BPRegressor(
        max_iter=min(30, n_trees),
        encoder="passthrough",
        log_target=False,
        random_state=seed,
    )
    with threads_for(X.size):
        # Weights make the trees' binning many times slower, and most are equal.
        trees.fit(X, y, weight if weight.std() > 0.2 else None)
    return trees, network.fit(X, y, weight)


def order_inputs(
    allowed: np.ndarray, features: np.ndarray, helper: BPRegressor
) -> tuple[np.ndarray, int]:
    """Order the features that the network may see, and say how many get sines.

    Sines cost five times as much as a plain input. They go to those that `helper`
    leans on most, and never to a flag, which has no room to bend.
    """
    inputs = np.flatnonzero(allowed)
    ordered = np.sort(features[:_SMALL_TABLE, inputs], axis=0)
    can_bend = np.count_nonzero(np.diff(ordered, axis=0), axis=0) > 1
    use = np.linalg.norm(helper.coefs_[0][inputs], axis=1) * ordered.std(axis=0)
    order = np.argsort(-use * can_bend, kind="stable")
    return inputs[order], min(int(can_bend.sum()), _MAX_WAVED)


def calibrate_members(
    model: Model,
    whole: Portrait,
    norms: Norms,
    sales: Sales,
    plan: Plan,
    n_neighbors: int,
    last_day: float,
) -> Calibration:
    """Value each held-out sale from all the others, by the member that never saw it."""
    columns, found = model["columns"], [np.empty((3, 0))]
    for member, rows in enumerate(plan.held_out):
        if rows.size == 0:
            continue
        portrait = whole
        if len(plan.held_out) > 1:
            portrait = portray(one_member(model, member), sales.homes, last_day)
        sites = portrait.sites | {"weight": sales.weight}
        axes = embedding_axes(sites["description"], model["kernel"]["log_rates"])
        valuer = Valuer(model["kernel"], axes, sites, sales.target - portrait.base)
        judged = Portrait(*(select(part, rows) for part in portrait))
        valuation = valuer.value(
            judged,
            n_neighbors,
            columns["map"] is not None,
            _all_but(rows),
        )
        oddities = find_oddities(norms, columns, sales.homes.take(rows))
        spreads = spread(norms, oddities, judged, valuation)
        found.append(
            np.array(
                [sales.target[rows] - valuation.value, spreads, valuation.remoteness]
            )
        )
    return calibrate(*np.hstack(found))


def _all_but(own: np.ndarray) -> Filter:
    return lambda rows, sales: sales != own[rows, None]
