"""What each level of a category adds to the log price, other things being equal.

A level's plain mean price mostly repeats what the floor area already says. Its effect
in one ridge regression on all the columns is what the others do not say. With the
numeric columns X and the 0/1 matrix Z of all levels, the effects e minimise

    sum(weight * (log price - X b - Z e)**2) + 3 |b|**2 + sum(prior * e**2)

They are the random effects of a mixed model. Each category, and each grid on the map,
has its own prior: the number of sales at which a level keeps half of its own evidence.
It is the noise's variance over that of the effects, learned by empirical Bayes
(MacKay, 1992). Buildings then shrink little, and the cells of a fine grid a lot.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array

from skhouse._tables import looks_like_prices
from skhouse.preprocessing._mixed_model import MixedModel

N_FOLDS = 5
PRIOR_ROWS = 20_000  # Enough to learn the priors from.
# These were tuned on validation splits of the benchmark tables.
_USUAL_PRIOR = 15.0
_USUAL_PRIOR_LEVELS = 3.0  # It counts as the evidence of so many levels.
_PRIOR_BOUNDS = 0.5, 300
_MAX_STEP = 4  # The most that one round may multiply a prior by.
_PRIOR_ROUNDS = 3
_PRIOR_ITERATIONS, _ITERATIONS = 5, 20  # Of conjugate gradients.
_USUAL_SHARE = 0.25  # Of the sales. A level with more is the reference level.


def fit_effects(
    numbers: np.ndarray,
    groups: list[np.ndarray],
    y: np.ndarray,
    weight: np.ndarray,
    fold: np.ndarray,
    is_plausible: Callable[[np.ndarray], np.ndarray],
    prior_rows: np.ndarray,
    words: Sequence[csr_array] = (),
) -> list[np.ndarray]:
    """Return each group's effects, of shape (n_levels, N_FOLDS + 1).

    Column k has seen no price of fold k, not even through a mean or a bound. The
    last column has seen them all. All columns are solved side by side. The effects of
    the columns of each matrix in `words` follow those of the groups. `is_plausible`
    marks, among some rows, the prices to learn from. The priors come from `prior_rows`.
    """
    target, weights = _fold_targets(y, weight, fold, is_plausible)
    model = sample = MixedModel(numbers, groups, words, weights)
    if len(rows := prior_rows) < len(y):
        parts = [levels[rows] for levels in groups], [matrix[rows] for matrix in words]
        sample = MixedModel(numbers[rows], *parts, weights[rows])
    priors = _learn_priors(sample, target[rows], fold[rows])
    tables = model.tables(model.solve(model.evidence(target), priors, _ITERATIONS))
    tables[: len(groups)] = map(_centred, tables, groups)
    return tables


def _learn_priors(
    model: MixedModel, target: np.ndarray, fold: np.ndarray
) -> np.ndarray:
    """Return each group's prior, as each fold's regression learns it.

    Groups overlap, as a district does with its streets. So the number of effects that
    each one settles is a trace, which a target of pure noise estimates (Hutchinson).
    """
    signs = np.empty(len(fold))
    # Like homes stand in order of price, which must have no say in a row's sign.
    signs[np.argsort(fold, kind="stable")] = np.random.default_rng(0).choice(
        [-1, 1], len(fold)
    )
    of_prices, of_noise = model.evidence(target), model.evidence_of_noise(signs)
    priors = np.full((model.n_groups, N_FOLDS + 1), _USUAL_PRIOR)
    effects = noise_effects = None
    for _ in range(_PRIOR_ROUNDS):
        effects = model.solve(of_prices, priors, _PRIOR_ITERATIONS, effects)
        noise_effects = model.solve(of_noise, priors, _PRIOR_ITERATIONS, noise_effects)
        most, by_chance = model.expectations(priors)
        n_settled = model.by_group(of_noise * noise_effects).clip(0, most)
        variance = model.noise_variance(target, effects, n_settled.sum(axis=0))
        # A step of Fisher scoring: the effects' sum of squares beyond what noise alone
        # would give, as found and as the priors expect it.
        by_chance *= n_settled / np.maximum(most, 1e-9)
        found = np.maximum(model.by_group(effects**2) / variance - by_chance, 0)
        expected = n_settled - priors * by_chance
        learned = (expected + _USUAL_PRIOR_LEVELS) / (
            found + _USUAL_PRIOR_LEVELS / _USUAL_PRIOR
        )
        learned = learned.clip(priors / _MAX_STEP, priors * _MAX_STEP)
        priors = learned.clip(*_PRIOR_BOUNDS)
    return priors


def _centred(table: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Count effects from the usual level or, where there is none, from their mean.

    The regression leaves their origin loose. If it drifted between folds, a model
    would train on one origin and predict from another.
    """
    shares = np.bincount(levels, minlength=len(table)) / len(levels)
    return table - (
        table[shares.argmax()] if shares.max() > _USUAL_SHARE else shares @ table
    )


def _fold_targets(
    y: np.ndarray,
    weight: np.ndarray,
    fold: np.ndarray,
    is_plausible: Callable[[np.ndarray], np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """Return the target and the weights as each fold's regression sees them."""
    used = fold != np.arange(N_FOLDS + 1)[:, None]
    target = y
    if looks_like_prices(y):
        target = np.log(y, where=y > 0, out=np.zeros(len(y)))
        used &= y > 0
        for sales in used:
            rows = np.flatnonzero(sales)
            sales[rows] = is_plausible(rows)
    # Counting from a price that the fold uses makes constant prices exactly 0.
    origin = target[used.argmax(axis=1)]
    return (used * (target - origin[:, None])).T.copy(), (used * weight).T.copy()
