"""Shapley values of homes against background rows, exact or from sampled orders.

A path leads from a background row to the home, taking over the home's columns one by
one, and credits each with the change in value. The Shapley value is the mean credit
over all orders and rows. Each sampled order is also run backwards, which makes it exact
for interactions of two columns.

shap's explainers value every set of columns on every background row. Here each order
has one row of its own, which reaches the same error with far fewer predictions.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import comb


class Game(NamedTuple):
    """Pairs of a home and a background row. A player is a group of columns."""

    home_values: np.ndarray  # (n_homes,)
    row_values: np.ndarray  # (n_rows,)
    differs: np.ndarray  # (n_homes, n_rows, n_players): are their cells unequal?
    # Values mixed homes, given each one's home, row, and players taken from the home.
    predict: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def exact_effects(game: Game) -> np.ndarray:
    """Return the effects against each row, of shape (n_homes, n_rows, n_players)."""
    n_players = game.differs.shape[2]
    bits = 2 ** np.arange(n_players)
    sets = np.arange(2**n_players)
    members = (sets[:, None] & bits) > 0
    differing = (game.differs @ bits)[..., None]
    # A player whose cells are equal changes nothing, so sets with it are not valued.
    reduced = sets & differing
    values = np.where(
        reduced == differing, game.home_values[:, None, None], game.row_values[:, None]
    )
    is_new = (reduced == sets) & (reduced != 0) & (reduced != differing)
    home, row, chosen = np.nonzero(is_new)
    values[is_new] = game.predict(home, row, members[chosen])
    values = np.take_along_axis(values, reduced, axis=2)

    effects = np.empty(game.differs.shape)
    for player, bit in enumerate(bits):
        without = sets[~members[:, player]]
        share = 1 / (n_players * comb(n_players - 1, members[without].sum(axis=1)))
        effects[..., player] = (
            values[..., without + bit] - values[..., without]
        ) @ share
    return effects


def sample_orders(
    n_rows: int, n_pairs: int, n_players: int, rng: np.random.Generator
) -> np.ndarray:
    """Return each player's step on each path, of shape (n_rows, n_paths, n_players)."""
    steps = rng.random((n_rows, n_pairs, n_players)).argsort(axis=2)
    return np.concatenate([steps, n_players - 1 - steps], axis=1)


def sampled_effects(game: Game, steps: np.ndarray) -> np.ndarray:
    """Return what `exact_effects` does, as the mean over the paths of `steps`."""
    # (n_homes, n_rows, n_paths, n_steps)
    moves = np.take_along_axis(game.differs[:, :, None], steps.argsort()[None], axis=3)
    n_moves = moves.cumsum(axis=3)
    is_home = n_moves == n_moves[..., -1:]
    is_new = moves & ~is_home
    home, row, path, step = np.nonzero(is_new)

    # The value after each move; a path starts at its row and ends at its home.
    values = np.empty((*moves.shape[:3], moves.shape[3] + 1))
    values[...] = game.home_values[:, None, None, None]
    values[..., 0] = game.row_values[:, None]
    mixed = game.predict(home, row, steps[row, path] <= step[:, None])
    values[home, row, path, n_moves[is_new]] = mixed

    changes = np.take_along_axis(np.diff(values), n_moves - 1, axis=3)
    return np.take_along_axis(changes * moves, steps[None], axis=3).mean(axis=2)
