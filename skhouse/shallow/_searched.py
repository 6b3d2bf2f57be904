"""A network whose starting weights come from a population search."""

from abc import abstractmethod
from numbers import Integral
from typing import Any

import numpy as np

from skhouse._dense import Examples, Network, population_errors, solve_outputs
from skhouse._utils import AUTO, COUNT, Interval, Progress, StrOptions
from skhouse.optimize import MAX_VALUES, Search
from skhouse.shallow._regressor import NetworkRegressor

_SEARCH_ROWS = 1000


class SearchedNetworkRegressor(NetworkRegressor):
    """Search, then refine; `_new_search` names the algorithm."""

    _parameter_constraints: dict = {
        **NetworkRegressor._parameter_constraints,
        "solver": [StrOptions({"auto", "lm", "adam", "gd"}), None],
        "population_size": [Interval(Integral, 2, None, closed="left")],
        "n_generations": [COUNT],
        "weight_bounds": [AUTO, "array-like"],
        "solve_output": ["boolean"],
    }

    population_size: int
    n_generations: int
    weight_bounds: Any
    solve_output: bool

    @abstractmethod
    def _new_search(self, bounds: np.ndarray, **common: Any) -> Search:
        """Return the search, given the arguments that all of them take."""

    def _n_search_steps(self) -> int:
        return int(self.n_generations)

    def _initial_weights(
        self,
        network: Network,
        examples: Examples,
        rng: np.random.Generator,
        progress: Progress,
    ) -> np.ndarray:
        search = self._new_search(
            self._bounds(network),
            population_size=self.population_size,
            n_generations=self.n_generations,
            random_state=rng,
        )
        sample = examples.take(slice(_SEARCH_ROWS))

        def best_weights() -> np.ndarray:
            best = search.best_position
            if not self.solve_output:
                return best
            return np.append(best, solve_outputs(network, best[None], examples)[1])

        self.search_curve_: list[float] = []
        for _ in progress.steps("generation", self.n_generations):
            candidates = search.ask()
            if self.solve_output:
                search.tell(solve_outputs(network, candidates, sample)[0])
            else:
                to_beat = search.loss_to_beat
                search.tell(population_errors(network, candidates, examples, to_beat))
            self.search_curve_.append(search.best_loss)
            progress.report(
                search.best_loss, lambda: network.coefficients(best_weights())
            )
            if self._meets_target(search.best_loss):
                break
        return best_weights()

    def _bounds(self, network: Network) -> np.ndarray:
        n_searched = (
            network.n_hidden_weights if self.solve_output else network.n_weights
        )
        if (
            self.solve_output
            and self.population_size * network.sizes[-2] ** 2 > MAX_VALUES
        ):
            raise ValueError(
                f"Solving {self.population_size:,} output layers of "
                f"{network.sizes[-2]:,} units takes too much memory. Lower "
                "population_size or hidden_layer_sizes, or pass solve_output=False."
            )
        if isinstance(self.weight_bounds, str):
            limits = network.initial_weight_limits()[:n_searched]
            return np.column_stack([-limits, limits])
        pair = np.asarray(self.weight_bounds)
        is_pair = pair.shape == (2,) and pair.dtype.kind in "iuf"
        if not (is_pair and np.isfinite(pair).all() and pair[0] < pair[1]):
            raise ValueError(
                "weight_bounds must be two finite numbers, the lower first, such as "
                f"(-1, 1); got {self.weight_bounds!r}."
            )
        return np.broadcast_to(pair, (n_searched, 2))
