"""Each input's effect on a network, against the input's value."""

from typing import Any, Self

import numpy as np
import pandas as pd

from skhouse._core import read_homes
from skhouse._tables import column_names, column_position
from skhouse.inspection import generalized_weights
from skhouse.plotting._display import (
    Display,
    document_display,
    finish,
    footnote,
    is_inlier,
    scatter_or_hexbin,
)
from skhouse.plotting._labels import format_ticks, number
from skhouse.plotting._models import refitted

_PANELS_PER_ROW, _DEFAULT_PANELS = 3, 9
_NAMES = {"log_odds": "Generalized weight", "slope": "Slope"}


@document_display
class GeneralizedWeightsDisplay(Display):
    """Generalized weights against each input, a panel for each.

    A band above zero is a positive effect, and one at zero is none.

    Parameters
    ----------
    values, weights : DataFrame
        The inputs and their weights, with the same rows and columns.
    kind : {"log_odds", "slope"}, default="log_odds"
        What the weights are. Slopes differ in unit, so their panels share no scale.

    Attributes
    ----------
    {drawn}
    axes_ : list of matplotlib Axes
        The panels.
    """

    def __init__(
        self, values: pd.DataFrame, weights: pd.DataFrame, *, kind: str = "log_odds"
    ) -> None:
        self.values, self.weights, self.kind = values, weights, kind

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        features: Any = None,
        kind: str = "log_odds",
        ax: Any = None,
    ) -> Self:
        """Draw what `generalized_weights` gives.

        Parameters
        ----------
        estimator : estimator
            A fitted `MacroDNNRegressor`, `DeepMLPRegressor` or regressor of
            `skhouse.shallow`, or a search over one.
        X : frame or array-like of shape (n_rows, n_columns)
            The rows at which to look.
        features : column or list of columns, default=None
            Names or positions in `X`. None takes the numeric columns; of more than
            nine, those with the largest weights.
        kind : {"log_odds", "slope"}, default="log_odds"
            As in `generalized_weights`.
        ax : matplotlib Axes or list of them, default=None
            One to divide into panels, or one per feature; None makes a figure.
        """
        estimator = refitted(estimator)
        weights = generalized_weights(estimator, X, kind=kind)
        names = column_names(estimator)
        if features is not None:
            asked = features if np.ndim(features) else [features]
            features = [names[column_position(c, names, "features")] for c in asked]
            if others := [name for name in features if name not in weights]:
                raise ValueError(f"Only numbers have weights; {others} are not.")
        elif weights.shape[1] > _DEFAULT_PANELS:
            # Rank by log-odds weights: unlike slopes, they share a scale across inputs.
            sizes = weights if kind == "log_odds" else generalized_weights(estimator, X)
            features = sizes.abs().median().nlargest(_DEFAULT_PANELS).index
        else:
            features = weights.columns
        if not len(features):
            raise ValueError("There is no numeric column whose weights to draw.")
        features = list(dict.fromkeys(features))
        blocks = read_homes(estimator, X)
        columns = [names.index(name) for name in features]
        values = np.vstack([homes.values[:, columns] for homes in blocks])
        frame = pd.DataFrame(values, weights.index, features)
        return cls(frame, weights[features], kind=kind).plot(ax)

    def _grid(self) -> tuple[int, int]:
        n = self.weights.shape[1]
        return -(-n // _PANELS_PER_ROW), min(n, _PANELS_PER_ROW)

    def _size(self) -> tuple[float, float]:
        n_rows, n_columns = self._grid()
        return 1.4 + 2.3 * n_columns, 0.6 + 2.1 * n_rows

    def _panels(self, ax: Any) -> list[Any]:
        given, n = list(np.ravel(ax)), self.weights.shape[1]
        if len(given) == n:
            return given
        if len(given) != 1:
            raise ValueError(f"ax must be 1 Axes or {n}, but is {len(given)}.")
        grid = given[0].get_subplotspec().subgridspec(*self._grid())
        given[0].set_axis_off()
        return [self.figure_.add_subplot(grid[i]) for i in range(n)]

    def _draw(self, ax: Any) -> None:
        self.axes_ = self._panels(ax)
        for position, (name, panel) in enumerate(
            zip(self.weights, self.axes_, strict=True)
        ):
            x, y = self.values[name].to_numpy(), self.weights[name].to_numpy()
            # Log odds run off to infinity at both ends of the target's range.
            shown = is_inlier(x) & is_inlier(y, tail=0.1)
            panel.axhline(0, color="0.2", linewidth=0.8)
            scatter_or_hexbin(panel, x[shown], y[shown], count_label=None)
            panel.locator_params(axis="x", nbins=3)
            panel.ticklabel_format(axis="x", style="plain", useOffset=False)
            format_ticks(panel.yaxis, number)
            finish(panel, name, "" if position % _PANELS_PER_ROW else _NAMES[self.kind])
            if not shown.all():
                footnote(panel, f"{(~shown).sum():,} not drawn")
        if self.kind == "log_odds":
            limits = np.array([panel.get_ylim() for panel in self.axes_])
            for panel in self.axes_:
                panel.set_ylim(limits.min(), limits.max())
