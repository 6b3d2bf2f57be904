"""All the ranges of a search, and the points that trials take within them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from skhouse.model_selection._ranges import Choices, Numbers, Range, read_range

Point = dict[str, Any]  # A number or a place, for each range that the trial uses.
_GRID = "[grid]"
_MAX_DEPTH = 100
_FEWEST_TO_NARROW = 3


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
        shares = rng.random_sample(int(depth.at(rng.random_sample())))
        return tuple(int(width.at(share)) for share in shares)

    def _ranges(self, rng: np.random.RandomState) -> tuple[Numbers, Numbers]:
        depth, width = (
            _counts(name, getattr(self, name), rng) for name in ("depth", "width")
        )
        if depth.high > _MAX_DEPTH:
            raise ValueError(f"depth must not exceed {_MAX_DEPTH} layers.")
        return depth, width


@dataclass(frozen=True)
class Space:
    """The ranges by name, and each grid's parameters with the name of their range."""

    ranges: dict[str, Range]
    grids: list[dict[str, str]]

    def point(self, choose: Callable[[str, Range], Any]) -> Point:
        """Ask `choose` about each range that applies, given its earlier answers."""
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

    def point_at(self, shares: np.ndarray) -> Point:
        """Return the point that lies the given share of the way along each range."""
        share = dict(zip(self.ranges, shares, strict=True))
        return self.point(lambda name, values: values.at(share[name]))

    def holds(self, point: Point) -> bool:
        return all(self.ranges[name].holds(held) for name, held in point.items())

    def parameters(self, point: Point) -> dict[str, Any]:
        """Return the estimator's parameters at a point."""

        def value(name: str) -> Any:
            if name in self.ranges:
                return self.ranges[name].value(point[name])
            return tuple(point[f"{name}[{i}]"] for i in range(point[f"{name}[depth]"]))

        grid = self.grids[point.get(_GRID, 0)]
        return {parameter: value(name) for parameter, name in grid.items()}

    def narrowed(self, elite: list[Point]) -> Self:
        """Shrink each range to the elite, whose best comes first."""
        ranges = dict(self.ranges)
        for name, values in self.ranges.items():
            held = [point[name] for point in elite if name in point]
            if len(held) >= _FEWEST_TO_NARROW:
                ranges[name] = values.narrowed(held, elite[0].get(name))
        return replace(self, ranges=ranges)

    def shown(self) -> dict[str, Any]:
        return {name: values.shown() for name, values in self.ranges.items()}


def read_space(distributions: Any, rng: np.random.RandomState) -> Space:
    """Read what `RandomizedSearchCV` takes: a dict, or a list of dicts."""
    grids = [distributions] if isinstance(distributions, Mapping) else distributions
    if not grids or not all(isinstance(grid, Mapping) for grid in grids):
        raise TypeError("param_distributions must be a dict or a list of dicts.")
    ranges: dict[str, Range] = {}
    if len(grids) > 1:
        ranges[_GRID] = Choices(range(len(grids)), tuple(range(len(grids))))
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


def _counts(name: str, given: Any, rng: np.random.RandomState) -> Numbers:
    counts = read_range(name, given, rng)
    if not (
        isinstance(counts, Numbers)
        and counts.low >= 1
        and all(isinstance(counts.at(share), Integral) for share in (0, 0.5, 1))
    ):
        raise ValueError(f"{name} must be whole numbers from 1 up, as in range(1, 5).")
    return counts
