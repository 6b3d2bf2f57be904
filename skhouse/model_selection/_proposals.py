"""Choose the next trials of a round.

The random round is a Latin hypercube sample. Later rounds use Optuna's tree-structured
Parzen estimator (TPE), given the earlier trials that lie within the current ranges.
Both see a numeric range as the interval [0, 1], which `_ranges.py` maps to its values.
"""

import threading
import warnings
from typing import Any, NamedTuple

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution
from scipy.stats.qmc import LatinHypercube

from skhouse.model_selection._ranges import CategoricalRange, Range
from skhouse.model_selection._space import Point, Space

_MAX_ATTEMPTS = 100  # After this many repeats in a row, the ranges count as exhausted.
_N_STARTUP_TRIALS = 2  # Optuna samples at random until it knows this many trials.


class Trial(NamedTuple):
    point: Point
    score: float  # Minus infinity if it failed, so that TPE avoids similar points.


class Proposer:
    """Proposes points within fixed ranges, and never one that was tried before."""

    def __init__(
        self, space: Space, earlier: list[Trial], rng: np.random.RandomState
    ) -> None:
        self._space, self._rng = space, rng
        self._tried = {frozenset(trial.point.items()) for trial in earlier}
        self._study = _quiet_study(self._seed())
        self.tell([trial for trial in earlier if space.contains(trial.point)])

    def at_random(self, count: int) -> list[Point]:
        """Return points that cover each range evenly."""
        cube = LatinHypercube(len(self._space.ranges), seed=self._seed()).random(count)
        return self._untried([self._space.point_from_unit(row) for row in cube])

    def ask(self, count: int) -> list[Point]:
        """Return promising points; fewer than `count` if the ranges are used up."""
        asked = [self._study.ask() for _ in range(count)]
        points = [self._suggested(trial) for trial in asked]
        # Discard these trials: a repeat may be replaced below, and `tell` gives Optuna
        # the points that were really scored.
        for trial in asked:
            self._study.tell(trial, state=optuna.trial.TrialState.FAIL)
        return self._untried(points)

    def tell(self, trials: list[Trial]) -> None:
        for point, score in trials:
            ranges = {name: self._space.ranges[name] for name in point}
            params = {
                name: point[name]
                if isinstance(values, CategoricalRange)
                else float(values.to_unit(point[name]))
                for name, values in ranges.items()
            }
            distributions = {name: _distribution(ranges[name]) for name in point}
            self._study.add_trial(
                optuna.trial.create_trial(
                    params=params, distributions=distributions, value=score
                )
            )

    def _suggested(self, trial: optuna.Trial) -> Point:
        def suggest(name: str, values: Range) -> Any:
            if isinstance(values, CategoricalRange):
                return trial.suggest_categorical(name, values.kept)
            return values.from_unit(trial.suggest_float(name, 0, 1))

        return self._space.point(suggest)

    def _untried(self, points: list[Point]) -> list[Point]:
        """Replace each repeat by a random point."""
        untried = []
        for point in points:
            for _ in range(_MAX_ATTEMPTS):
                if (key := frozenset(point.items())) not in self._tried:
                    self._tried.add(key)
                    untried.append(point)
                    break
                point = self._space.point_from_unit(
                    self._rng.rand(len(self._space.ranges))
                )
            else:
                break
        return untried

    def _seed(self) -> int:
        return int(self._rng.randint(2**31 - 1))


def _distribution(values: Range) -> optuna.distributions.BaseDistribution:
    if isinstance(values, CategoricalRange):
        return CategoricalDistribution(values.kept)
    return FloatDistribution(0, 1)


def _quiet_study(seed: int) -> optuna.Study:
    """Create a study without its log line, and leave other threads' logs alone."""
    thread = threading.get_ident()
    logger = optuna.logging.get_logger("optuna.storages._in_memory")

    def is_from_another_thread(record: Any) -> bool:
        return record.thread != thread

    sampler = _new_sampler(seed)
    logger.addFilter(is_from_another_thread)
    try:
        return optuna.create_study(direction="maximize", sampler=sampler)
    finally:
        logger.removeFilter(is_from_another_thread)


def _new_sampler(seed: int) -> optuna.samplers.TPESampler:
    """Return TPE with Optuna 5's defaults, which Optuna 4 has as experimental."""
    options: dict[str, Any] = {"n_startup_trials": _N_STARTUP_TRIALS, "seed": seed}
    if not optuna.__version__.startswith("4."):
        return optuna.samplers.TPESampler(**options)
    experimental = optuna.exceptions.ExperimentalWarning
    with warnings.catch_warnings(action="ignore", category=experimental):
        options |= {"multivariate": True, "constant_liar": True}
        return optuna.samplers.TPESampler(**options, warn_independent_sampling=False)
