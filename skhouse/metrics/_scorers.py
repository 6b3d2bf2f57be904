"""The measures as scorers, for which higher is always better."""

from collections.abc import Callable
from inspect import signature
from typing import Any

from sklearn.metrics import make_scorer

from skhouse.metrics import _measures

_IDEALS: dict[Callable[..., float], float] = {
    _measures.median_ratio: 1,
    _measures.weighted_mean_ratio: 1,
    _measures.median_absolute_percentage_error: 0,
    _measures.forecast_standard_deviation: 0,
    _measures.coefficient_of_dispersion: 0,
    _measures.price_related_differential: 1,
    _measures.price_related_bias: 0,
    _measures.modified_kakwani_index: 1,
    _measures.vertical_equity_indicator: 0,
}


def get_scorer_names() -> list[str]:
    """Return the names that `get_scorer` takes, which are those of the measures."""
    return sorted(measure.__name__ for measure in [*_IDEALS, _measures.share_within])


def get_scorer(name: str, **options: Any) -> Callable[..., float]:
    """Return a measure as a scorer for `scoring=`.

    The score is minus the measure's distance from its ideal value, so a PRD of 0.97
    and one of 1.03 both score -0.03. Only `share_within` is its own score.

    Parameters
    ----------
    name : str
        The name of a measure in `skhouse.metrics`.
    **options
        Passed to the measure: `tolerance`, for `share_within`.

    Returns
    -------
    callable
        ``scorer(estimator, X, y)``.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> model = DummyRegressor().fit([[0]], [150])
    >>> get_scorer("median_ratio")(model, [[0]], [200])
    -0.25
    """
    if name not in get_scorer_names():
        raise ValueError(
            f"There is no scorer {name!r}; there are {get_scorer_names()}."
        )
    measure = getattr(_measures, name)
    # Call it once, on enough sales for the VEI, so that a wrong option raises now.
    # In a search it would only give a NaN score after every fit.
    measure(range(1, 21), range(1, 21), **options)
    if measure not in _IDEALS:
        return make_scorer(measure, **options)
    distance: Callable[..., float] = _distance_from_ideal
    # scikit-learn reads off the signature whether a scorer takes weights.
    if "sample_weight" in signature(measure).parameters:
        distance = _weighted_distance_from_ideal
    return make_scorer(distance, greater_is_better=False, measure=name)


def _distance_from_ideal(
    y_true: Any, y_pred: Any, *, measure: str, **weights: Any
) -> float:
    function = getattr(_measures, measure)
    return abs(function(y_true, y_pred, **weights) - _IDEALS[function])


def _weighted_distance_from_ideal(
    y_true: Any, y_pred: Any, *, measure: str, sample_weight: Any = None
) -> float:
    return _distance_from_ideal(
        y_true, y_pred, measure=measure, sample_weight=sample_weight
    )
