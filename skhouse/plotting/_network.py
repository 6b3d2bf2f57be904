"""A dense network's units and weights."""

from numbers import Integral
from typing import Any, Self

import numpy as np

from skhouse._utils import Interval, validate_params
from skhouse.plotting._display import BLUE, RED, Display, document_display, finish
from skhouse.plotting._labels import as_text, number
from skhouse.plotting._models import final_model, input_names, steps_of

_MAX_WRITTEN = 40  # More numbers would cover each other.


@document_display
class NetworkDisplay(Display):
    """The diagram of a dense network, with its weights and biases.

    Parameters
    ----------
    coefs, intercepts : list of ndarray
        Per layer, of shape (n_in, n_out) and (n_out,).
    feature_names : list of str
        The names of the inputs.
    max_units : int, default=12
        The most units to draw of a layer: those with the largest outgoing weights.

    Attributes
    ----------
    {drawn}
    """

    @validate_params(
        {"max_units": [Interval(Integral, 1, 100, closed="both")]},
        prefer_skip_nested_validation=True,
    )
    def __init__(
        self,
        coefs: list[np.ndarray],
        intercepts: list[np.ndarray],
        feature_names: Any,
        *,
        max_units: int = 12,
    ) -> None:
        if len(feature_names) != len(coefs[0]):
            raise ValueError(
                f"The network has {len(coefs[0])} inputs, but there are "
                f"{len(feature_names)} feature_names."
            )
        self.coefs, self.intercepts = coefs, intercepts
        self.feature_names, self.max_units = list(feature_names), max_units

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        start: int | None = None,
        feature_names: Any = None,
        max_units: int = 12,
        ax: Any = None,
    ) -> Self:
        """Draw a fitted network. Its weights act on scaled inputs and a scaled target.

        Parameters
        ----------
        estimator : estimator
            `MacroDNNRegressor`, a regressor of `skhouse.shallow` or scikit-learn's
            `MLPRegressor`, alone or in a pipeline or search.
        start : int, default=None
            Which start of a `MacroDNNRegressor`; None is the one with the least loss.
        feature_names : list of str, default=None
            The names of the network's inputs; None asks the model or its pipeline.
        max_units : int, default=12
            The most units to draw of a layer, up to 100.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        """
        model = final_model(estimator)
        if not hasattr(model, "coefs_"):
            raise TypeError(
                f"{type(model).__name__} has no coefs_ to draw. The diagram is for "
                "MacroDNNRegressor, the networks of skhouse.shallow and MLPRegressor."
            )
        coefs, intercepts = model.coefs_, model.intercepts_
        n_starts = len(coefs[0]) if coefs[0].ndim == 3 else 1
        if start is not None and start not in range(n_starts):
            raise ValueError(f"start must be from 0 to {n_starts - 1}; got {start!r}.")
        if coefs[0].ndim == 3:
            start = model.losses_.argmin() if start is None else start
            coefs, intercepts = ([x[start] for x in xs] for xs in (coefs, intercepts))
        if feature_names is None:
            feature_names = _input_names(estimator, model)
        return cls(coefs, intercepts, feature_names, max_units=max_units).plot(ax)

    def _units(self) -> list[np.ndarray]:
        """Return the units to draw of each layer, the inputs first."""
        strengths = [np.linalg.norm(coef, axis=1) for coef in self.coefs]
        strengths.append(np.ones(len(self.intercepts[-1])))
        return [np.sort(np.argsort(-s)[: self.max_units]) for s in strengths]

    def _size(self) -> tuple[float, float]:
        tallest = max(map(len, self._units()))
        return 3.5 + 1.6 * len(self.coefs), max(4.8, 1.2 + 0.45 * tallest)

    def _draw(self, ax: Any) -> None:
        units = self._units()
        heights = [1 - (np.arange(len(layer)) + 0.5) / len(layer) for layer in units]
        weights = [c[np.ix_(*units[i : i + 2])] for i, c in enumerate(self.coefs)]
        is_written = sum(w.size for w in weights) <= _MAX_WRITTEN
        largest = max(np.abs(w).max() for w in weights) or 1
        for x, layer in enumerate(weights):
            _draw_weights(ax, x, heights[x : x + 2], layer, largest)
            if is_written:
                _write_weights(ax, x, heights[x : x + 2], layer)
            biases = self.intercepts[x][units[x + 1]]
            ax.scatter(
                [x + 1] * len(biases),
                heights[x + 1],
                720,
                "white",
                edgecolors="0.2",
                zorder=3,
            )
            for y, bias in zip(heights[x + 1], biases, strict=True):
                ax.text(
                    x + 1, y, _short(bias), ha="center", va="center", size="x-small"
                )
        ax.scatter([0] * len(units[0]), heights[0], 50, "0.2", zorder=3)
        ax.set_yticks(heights[0], [as_text(self.feature_names[i]) for i in units[0]])

        names = ["Inputs", *["Hidden"] * (len(weights) - 1), "Output"]
        sizes = [*map(len, self.coefs), len(self.intercepts[-1])]
        captions = [
            f"{name}\n{len(shown)} of {size}" if len(shown) < size else name
            for name, shown, size in zip(names, units, sizes, strict=True)
        ]
        ax.set_xticks(range(len(captions)), captions)
        ax.set(xlim=(-0.05, len(weights) + 0.2), ylim=(0, 1))
        ax.plot([], [], color=RED, label="positive weight")
        ax.plot([], [], color=BLUE, linestyle="--", label="negative weight")
        ax.plot([], [], "o", color="0.2", markerfacecolor="white", label="unit's bias")
        finish(ax)
        ax.grid(False)
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)


def _draw_weights(
    ax: Any, x: int, heights: list[np.ndarray], weights: np.ndarray, largest: float
) -> None:
    for (i, j), weight in np.ndenumerate(weights):
        ends, strength = (heights[0][i], heights[1][j]), abs(weight) / largest
        ax.plot(
            (x, x + 1),
            ends,
            color=RED if weight >= 0 else BLUE,
            linestyle="-" if weight >= 0 else "--",
            linewidth=0.5 + 2.5 * strength,
            alpha=0.3 + 0.7 * strength,
        )


def _write_weights(
    ax: Any, x: int, heights: list[np.ndarray], weights: np.ndarray
) -> None:
    """Write each weight where its line is clearest of other lines and numbers."""
    along = np.array(sorted(np.linspace(0.2, 0.8, 25), key=lambda t: abs(t - 0.5)))
    starts, ends = (h.ravel() for h in np.meshgrid(*heights, indexing="ij"))
    lines = starts[:, None] + (ends - starts)[:, None] * along
    written: list[tuple[float, float]] = []
    for line, weight in enumerate(weights.ravel()):
        gaps = np.abs(np.delete(lines, line, axis=0) - lines[line])
        room = gaps.min(axis=0, initial=0.05)
        for t, y in written:  # Numbers are several times as wide as they are high.
            room = np.minimum(room, np.hypot((along - t) / 5, lines[line] - y) - 0.02)
        best = room.argmax()
        written.append((along[best], lines[line, best]))
        ax.text(
            x + along[best],
            lines[line, best],
            _short(weight),
            ha="center",
            va="center",
            size="x-small",
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.6},
        )


def _short(value: float) -> str:
    return f"{value:z.2f}" if abs(value) < 10 else number(value, digits=3)


def _input_names(estimator: Any, model: Any) -> np.ndarray:
    names = input_names(steps_of(estimator))
    if getattr(model, "encoder_", None) is not None:
        names = model.encoder_.get_feature_names_out(names)
    return names[getattr(model, "is_driver_", slice(None))]
