"""Choose the next trials of a round: at random, or by Optuna's estimator."""

import threading
from typing import Any, NamedTuple

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution
from scipy.stats.qmc import LatinHypercube

from skhouse.model_selection._ranges import Choices, Range
from skhouse.model_selection._space import Point, Space

_ATTEMPTS = 100  # Draws that are all repeats show that the ranges are used up.


class Trial(NamedTuple):
    point: Point
    score: float  # Minus infinity if it failed, so that its like are avoided.


class Proposer:
    """Proposes points within fixed ranges, and never one that was tried before."""

    def __init__(
        self, space: Space, earlier: list[Trial], rng: np.random.RandomState
    ) -> None:
        self._space, self._rng = space, rng
        self._tried = {frozenset(trial.point.items()) for trial in earlier}
        self._study = _quiet_study(self._seed())
        self.tell([trial for trial in earlier if space.holds(trial.point)])

    def at_random(self, count: int) -> list[Point]:
        """Return points that cover each range evenly."""
        cube = LatinHypercube(len(self._space.ranges), seed=self._seed()).random(count)
        return self._untried([self._space.point_at(shares) for shares in cube])

    def ask(self, count: int) -> list[Point]:
        """Return promising points; fewer than `count` if the ranges are used up."""
        asked = [self._study.ask() for _ in range(count)]
        points = [self._suggested(trial) for trial in asked]
        for trial in asked:  # Optuna learns from `tell` what was really tried.
            self._study.tell(trial, state=optuna.trial.TrialState.FAIL)
        return self._untried(points)

    def tell(self, trials: list[Trial]) -> None:
        for point, score in trials:
            ranges = {name: self._space.ranges[name] for name in point}
            params = {
                name: point[name]
                if isinstance(values, Choices)
                else float(values.shares(point[name]))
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
            if isinstance(values, Choices):
                return trial.suggest_categorical(name, values.kept)
            return values.at(trial.suggest_float(name, 0, 1))

        return self._space.point(suggest)

    def _untried(self, points: list[Point]) -> list[Point]:
        """Replace each repeat by a random point."""
        untried = []
        for point in points:
            for _ in range(_ATTEMPTS):
                if (key := frozenset(point.items())) not in self._tried:
                    self._tried.add(key)
                    untried.append(point)
                    break
                point = self._space.point_at(self._rng.rand(len(self._space.ranges)))
            else:
                break
        return untried

    def _seed(self) -> int:
        return int(self._rng.randint(2**31 - 1))


def _distribution(values: Range) -> optuna.distributions.BaseDistribution:
    if isinstance(values, Choices):
        return CategoricalDistribution(values.kept)
    return FloatDistribution(0, 1)


def _quiet_study(seed: int) -> optuna.Study:
    """Create a study without its log line, and leave other threads' logs alone."""
    thread = threading.get_ident()
    logger = optuna.logging.get_logger("optuna.storages._in_memory")

    def from_elsewhere(record: Any) -> bool:
        return record.thread != thread

    sampler = optuna.samplers.TPESampler(n_startup_trials=2, seed=seed)
    logger.addFilter(from_elsewhere)
    try:
        return optuna.create_study(direction="maximize", sampler=sampler)
    finally:
        logger.removeFilter(from_elsewhere)
