"""All the ranges of a search, and the points that trials take within them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from skhouse.model_selection._ranges import (
    CategoricalRange,
    NumericRange,
    Range,
    read_range,
)

Point = dict[str, Any]  # A number or an option's index, for each range a trial uses.
_GRID = "[grid]"  # The range that chooses among several dicts of parameters.
_MAX_DEPTH = 100  # The most hidden layers; each layer's width is a range of its own.
_MIN_ELITE_TO_NARROW = 3  # A range that fewer elite trials use stays as it is.


@dataclass(frozen=True)
class LayerSizes:
    """A distribution of `hidden_layer_sizes`: a depth, then a width for each layer.

    `NarrowingSearchCV` narrows the depth and each layer's width separately, and
    `RandomizedSearchCV` can draw from it too.

    Parameters
    ----------
    depth : list or distribution of int, default=range(1, 11)
        The number of hidden layers, at most 100.
    width : list or distribution of int, default=range(50, 1001)
        The number of units in a layer.

    Examples
    --------
    >>> LayerSizes(depth=[2], width=[16]).rvs(random_state=0)
    (16, 16)
    """

    depth: Any = range(1, 11)
    width: Any = range(50, 1001)

    def rvs(self, random_state: Any = None) -> tuple[int, ...]:
        """Draw one tuple of layer widths."""
        rng = check_random_state(random_state)
        depth, width = self._ranges(rng)
        fractions = rng.random_sample(int(depth.from_unit(rng.random_sample())))
        return tuple(int(width.from_unit(fraction)) for fraction in fractions)

    def _ranges(self, rng: np.random.RandomState) -> tuple[NumericRange, NumericRange]:
        depth, width = (
            _positive_integer_range(name, getattr(self, name), rng)
            for name in ("depth", "width")
        )
        if depth.high > _MAX_DEPTH:
            raise ValueError(f"depth must not exceed {_MAX_DEPTH} layers.")
        return depth, width


@dataclass(frozen=True)
class Space:
    """A search space: its ranges by name, and per grid each parameter's range name."""

    ranges: dict[str, Range]
    grids: list[dict[str, str]]

    def point(self, choose: Callable[[str, Range], Any]) -> Point:
        """Build a point by calling `choose` on each range that it needs.

        The chosen grid decides the parameters, and the chosen depth the layers.
        """
        point: Point = {}

        def take(name: str) -> Any:
            point[name] = choose(name, self.ranges[name])
            return point[name]

        for name in self.grids[take(_GRID) if _GRID in self.ranges else 0].values():
            if name in self.ranges:
                take(name)
            else:
                for layer in range(take(f"{name}[depth]")):
                    take(f"{name}[{layer}]")
        return point

    def point_from_unit(self, fractions: np.ndarray) -> Point:
        """Map one fraction in [0, 1] per range to a point."""
        fraction = dict(zip(self.ranges, fractions, strict=True))
        return self.point(lambda name, values: values.from_unit(fraction[name]))

    def contains(self, point: Point) -> bool:
        return all(self.ranges[name].contains(value) for name, value in point.items())

    def parameters(self, point: Point) -> dict[str, Any]:
        """Return the estimator's parameters at a point."""

        def value(name: str) -> Any:
            if name in self.ranges:
                return self.ranges[name].value(point[name])
            return tuple(point[f"{name}[{i}]"] for i in range(point[f"{name}[depth]"]))

        grid = self.grids[point.get(_GRID, 0)]
        return {parameter: value(name) for parameter, name in grid.items()}

    def narrowed(self, elite: list[Point]) -> Self:
        """Shrink each range to the values of the elite trials, given best first."""
        ranges = dict(self.ranges)
        for name, values in self.ranges.items():
            elite_values = [point[name] for point in elite if name in point]
            if len(elite_values) >= _MIN_ELITE_TO_NARROW:
                ranges[name] = values.narrowed(elite_values, elite[0].get(name))
        return replace(self, ranges=ranges)

    def summary(self) -> dict[str, Any]:
        return {name: values.summary() for name, values in self.ranges.items()}


def read_space(distributions: Any, rng: np.random.RandomState) -> Space:
    """Read what `RandomizedSearchCV` takes: a dict, or a list of dicts."""
    grids = [distributions] if isinstance(distributions, Mapping) else distributions
    if not grids or not all(isinstance(grid, Mapping) for grid in grids):
        raise TypeError("param_distributions must be a dict or a list of dicts.")
    ranges: dict[str, Range] = {}
    if len(grids) > 1:
        ranges[_GRID] = CategoricalRange(range(len(grids)), tuple(range(len(grids))))
    names = [
        {key: f"[{number}]{key}" if len(grids) > 1 else key for key in sorted(grid)}
        for number, grid in enumerate(grids)
    ]
    for grid, grid_names in zip(grids, names, strict=True):
        for parameter, name in grid_names.items():
            if isinstance(grid[parameter], LayerSizes):
                depth, width = grid[parameter]._ranges(rng)
                ranges[f"{name}[depth]"] = depth
                ranges |= {f"{name}[{i}]": width for i in range(int(depth.high))}
            else:
                ranges[name] = read_range(parameter, grid[parameter], rng)
    return Space(ranges, names)


def _positive_integer_range(
    name: str, given: Any, rng: np.random.RandomState
) -> NumericRange:
    counts = read_range(name, given, rng)
    if not (
        isinstance(counts, NumericRange)
        and counts.low >= 1
        and all(
            isinstance(counts.from_unit(fraction), Integral) for fraction in (0, 0.5, 1)
        )
    ):
        raise ValueError(f"{name} must be whole numbers from 1 up, as in range(1, 5).")
    return counts
