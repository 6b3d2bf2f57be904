"""Run a search on a user's own function."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult

from skhouse._utils import StrOptions, validate_params
from skhouse.optimize._base import SEARCH_CONSTRAINTS, Search, Seed
from skhouse.optimize._genetic import GeneticAlgorithm
from skhouse.optimize._lion import LionSwarm
from skhouse.optimize._particle import ParticleSwarm
from skhouse.optimize._seagull import Seagull
from skhouse.optimize._spiral_lion import SpiralLionSwarm

METHODS: dict[str, Callable[..., Search]] = {
    "ga": GeneticAlgorithm,
    "pso": ParticleSwarm,
    "lso": LionSwarm,
    "slso": SpiralLionSwarm,
    "seagull": Seagull,
}


@validate_params(
    {
        **SEARCH_CONSTRAINTS,
        "func": [callable],
        "method": [StrOptions(set(METHODS))],
        "population_size": [*SEARCH_CONSTRAINTS["population_size"], None],
        "vectorized": ["boolean"],
    },
    prefer_skip_nested_validation=False,
)
def minimize(
    func: Callable[[np.ndarray], ArrayLike],
    bounds: ArrayLike,
    method: str = "slso",
    *,
    population_size: int | None = None,
    n_generations: int = 200,
    vectorized: bool = False,
    random_state: Seed = None,
    **options: Any,
) -> OptimizeResult:
    """Minimise a function within bounds, without gradients.

    Parameters
    ----------
    func : callable
        Maps a vector of shape (n_dims,) to its loss. The loss may be negative;
        NaN or infinity marks a point as unusable.
    bounds : array-like of shape (n_dims, 2)
        Lowest and highest value of each dimension.
    method : {"ga", "pso", "lso", "slso", "seagull"}, default="slso"
        `GeneticAlgorithm`, `ParticleSwarm`, `LionSwarm`, `SpiralLionSwarm` or
        `Seagull`.
    population_size : int, default=None
        Candidates per generation. None means 60 for "ga" and 50 for the others.
    n_generations : int, default=200
        Number of generations, the random first one included.
    vectorized : bool, default=False
        If True, `func` maps an array of shape (population_size, n_dims) to one loss
        per row.
    random_state : int, RandomState, Generator or None, default=None
        Fixes the search.
    **options
        The method's own parameters, such as `crossover_rate`.

    Returns
    -------
    result : scipy.optimize.OptimizeResult
        `x` is the best point and `fun` its loss; `nit` counts generations and `nfev`
        points scored; `loss_curve` holds the best loss after each generation.
        `success` is False if every point was unusable, and `message` says so.

    Examples
    --------
    >>> def bowl(x):
    ...     return (x[0] - 1) ** 2 + (x[1] + 2) ** 2
    >>> minimize(bowl, [(-5, 5), (-5, 5)], random_state=0).x.round(4)
    array([ 1., -2.])
    """
    if population_size is not None:
        options["population_size"] = population_size
    search = METHODS[method](
        bounds, n_generations=n_generations, random_state=random_state, **options
    )
    curve = []
    for _ in range(n_generations):
        search.tell(_score(func, search.ask(), vectorized))
        curve.append(search.best_loss)
    success = search.best_loss < np.inf
    return OptimizeResult(
        x=search.best_position,
        fun=search.best_loss,
        nit=search.n_generations,
        nfev=search.n_generations * search.population_size,
        loss_curve=np.array(curve),
        success=success,
        message="Ran every generation." if success else "Every loss was NaN or inf.",
    )


def _score(
    func: Callable[[np.ndarray], ArrayLike], points: np.ndarray, vectorized: bool
) -> np.ndarray:
    """Return one loss per row of `points`."""
    losses = np.asarray(func(points) if vectorized else [func(x) for x in points])
    # A cast to float would read a forgotten return value as NaN.
    if losses.dtype.kind not in "biuf":
        raise TypeError(f"func must return real numbers; got {losses!r:.60}.")
    if losses.shape not in {(len(points),), (len(points), 1)}:
        raise ValueError(
            f"func must return one loss per candidate; {len(points)} candidates gave "
            f"shape {losses.shape} with vectorized={vectorized}."
        )
    return losses.ravel()
