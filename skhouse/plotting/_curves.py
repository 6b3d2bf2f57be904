"""How searching, training and tuning went, step by step."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skhouse._utils import StrOptions, validate_params
from skhouse.model_selection import named_models, primary_metric_key
from skhouse.plotting._display import (
    COLOURS,
    Display,
    document_display,
    finish,
    footnote,
    is_inlier,
    line_style,
)
from skhouse.plotting._labels import as_label, format_ticks, number
from skhouse.plotting._models import final_model

# Each curve's attribute, and the names of its axes.
_CURVES = {
    "training": ("loss_curve_", "Step or epoch", "Training loss"),
    "validation": ("validation_curve_", "Step or epoch", "Validation loss"),
    "search": ("search_curve_", "Generation", "Best candidate's mean squared error"),
    "loss_weights": ("loss_weights_", "Epoch", "Weight in the loss"),
}
_LOSS_TERMS = ("MSE", "modified Dice")
_MARKERS = "os^Dv"


@document_display
class CurveDisplay(Display):
    """Search and training curves of several models, loss weights, and tuning rounds.

    Parameters
    ----------
    curves : dict of Series
        The lines by name, each indexed by its steps.
    points : dict of Series, default=None
        Likewise, values to draw as markers.
    xlabel, ylabel, note : str, default=""
        The names of the axes, and a line under them.
    log : bool, default=False
        Use a log scale.

    Attributes
    ----------
    {drawn}
    """

    def __init__(
        self,
        curves: dict[Any, pd.Series],
        *,
        points: dict[Any, pd.Series] | None = None,
        xlabel: str = "",
        ylabel: str = "",
        note: str = "",
        log: bool = False,
    ) -> None:
        self.curves, self.points, self.log = curves, points or {}, log
        self.xlabel, self.ylabel, self.note = xlabel, ylabel, note

    @classmethod
    @validate_params(
        {"curve": [StrOptions({*_CURVES, "tuning"})]},
        prefer_skip_nested_validation=True,
    )
    def from_estimator(
        cls, estimator: Any, *, curve: str = "training", ax: Any = None
    ) -> Self:
        """Draw what fitted models recorded as they learned.

        Parameters
        ----------
        estimator : estimator, or list or dict of them
            Fitted networks, alone or in pipelines and searches. A dict names them.
        curve : str, default="training"
            "training", "validation", "search" or "loss_weights" draws their
            `loss_curve_`, `validation_curve_`, `search_curve_` or `loss_weights_`.
            "tuning" draws one tuning search's trials, as `from_search` does.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        """
        if curve == "tuning":
            return cls.from_search(estimator, ax=ax)
        attribute, xlabel, ylabel = _CURVES[curve]
        models, curves = named_models(estimator), {}
        for name, model in models.items():
            values = np.asarray(getattr(final_model(model), attribute, []), dtype=float)
            if not values.size:
                hint = ' For its trials, pass curve="tuning".'
                raise ValueError(
                    f"{name} has no {curve} curve: its {attribute} is absent or empty."
                    + (hint if hasattr(model, "cv_results_") else "")
                )
            if curve == "loss_weights":
                prefix = f"{name}: " if len(models) > 1 else ""
                for term, weights in zip(_LOSS_TERMS, values.T, strict=True):
                    curves[prefix + term] = _by_step(weights)
            else:
                curves[name] = _by_step(values)
        log = curve != "loss_weights" and all(c.min() > 0 for c in curves.values())
        return cls(curves, xlabel=xlabel, ylabel=ylabel, log=log).plot(ax)

    @classmethod
    def from_search(cls, search: Any, *, ax: Any = None) -> Self:
        """Draw every trial of a tuning search by round, and the best score so far.

        Parameters
        ----------
        search : NarrowingSearchCV, RandomizedSearchCV or GridSearchCV
            Fitted. Of several metrics, it shows the one in `refit`, or else the first.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        """
        check_is_fitted(search)
        if not hasattr(search, "cv_results_"):
            raise TypeError(f"{type(search).__name__} is not a tuning search.")
        results = search.cv_results_
        key = primary_metric_key(results, search.refit)
        scores = _by_step(results[key])
        failed = ~np.isfinite(scores.to_numpy())
        # Hide only low outliers: an unusually good trial must stay visible.
        shown = is_inlier(scores.to_numpy(), tail=0.2) | (scores > scores.median())
        rounds = np.asarray(results.get("round", np.zeros(len(scores))))
        points = {
            f"round {i}" if "round" in results else "trials": trials
            for i, trials in scores[shown].groupby(rounds[shown])
        }
        left_out = {"failed": failed.sum(), "far worse": (~shown & ~failed).sum()}
        note = ", ".join(f"{n} {why}" for why, n in left_out.items() if n)
        name = key.removeprefix("mean_test_")
        metric = search.scoring if isinstance(search.scoring, str) else name
        return cls(
            {"best so far": scores.where(shown).cummax().ffill()},
            points=points,
            xlabel="Trial",
            ylabel=f"Mean test {metric}",
            note=note and f"Trials not drawn: {note}",
        ).plot(ax)

    def _draw(self, ax: Any) -> None:
        for position, (name, values) in enumerate(self.curves.items(), len(ax.lines)):
            ax.plot(
                values.index,
                values.to_numpy(),
                label=as_label(name),
                marker="o" if len(values) == 1 else None,
                drawstyle="steps-post" if self.points else "default",
                **line_style(position) | ({"color": "0.3"} if self.points else {}),
            )
        for position, (name, values) in enumerate(self.points.items()):
            ax.scatter(
                values.index,
                values.to_numpy(),
                s=24,
                color=COLOURS[position % len(COLOURS)],
                marker=_MARKERS[position % len(_MARKERS)],
                label=as_label(name),
                zorder=3,
            )
        if self.log:
            ax.set_yscale("log")
        format_ticks(ax.yaxis, number)
        ax.locator_params(axis="x", integer=True)
        finish(ax, self.xlabel, self.ylabel)
        if self.note:
            footnote(ax, self.note)


def _by_step(values: np.ndarray) -> pd.Series:
    return pd.Series(values, pd.RangeIndex(1, len(values) + 1))
