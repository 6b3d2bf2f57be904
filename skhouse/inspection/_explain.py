"""Split any regressor's values into Shapley values, on the raw table."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier

from skhouse._tables import check_table, take_rows
from skhouse._utils import AUTO, COUNT, as_generator, given_or, validate_params
from skhouse.inspection._background import choose_background
from skhouse.inspection._column_groups import ColumnGroup, group_cells, group_columns
from skhouse.inspection._explanation import Explanation
from skhouse.inspection._mixing import (
    as_pandas,
    cell_codes,
    dicts_as_table,
    mix_rows,
    stack_tables,
)
from skhouse.inspection._shapley import (
    Game,
    exact_effects,
    sample_orders,
    sampled_effects,
)
from skhouse.preprocessing import TableEncoder

_MAX_BACKGROUND = 2000
_AUTO_EVALS, _MIN_AUTO_EVALS_PER_COLUMN = 2000, 64
_FEW_COLUMNS = 12
_TOLERANCE = 1e-4  # Of the largest value; a model may work in single precision.
_BLOCK_CELLS = 2**21  # In the mixed homes of one call to `predict`.


@validate_params(
    {
        "coordinates": TableEncoder._parameter_constraints["coordinates"],
        "max_evals": [AUTO, COUNT],
        "random_state": ["random_state", np.random.Generator],
    },
    prefer_skip_nested_validation=True,
)
def explain(
    model: Any,
    homes: Any,
    *,
    against: Any,
    coordinates: Any = "auto",
    max_evals: int | str = "auto",
    random_state: int | np.random.RandomState | np.random.Generator | None = 0,
) -> Explanation:
    """Return what each column adds to each home's value, in money.

    The effects are Shapley values. They lead from the mean value of the homes in
    `against` to the home's own, and always add up to the difference.

    Parameters
    ----------
    model : regressor
        Any fitted regressor, pipeline or search.
    homes : frame, dict, list of dicts or array-like of shape (n_homes, n_columns)
        The homes to explain, with the columns that `predict` takes.
    against : frame, dict, list of dicts or array-like of shape (n_sales, n_columns)
        The homes to compare with, such as the training sales, one district or a
        single home. Of more than 2,000, that many are drawn at random.
    coordinates : "auto", pair of str or int, or None, default="auto"
        The two columns that share the effect `location`. "auto" takes the model's, or
        finds them by name. None gives each an effect of its own.
    max_evals : int or "auto", default="auto"
        The most predictions to spend on a home, though never under 4 per column.
        "auto" is 4,000 for up to 12 columns, and otherwise 2,000 but at least 64 per
        column. The effects are exact if this reaches ``len(against) * 2**n_columns``.
        Only the columns in use count.
    random_state : int, RandomState, Generator or None, default=0
        Fixes the sampling. A home's effects do not depend on the other `homes`.

    Returns
    -------
    Explanation
        With `base`, `effects`, `value` and `homes`, on the index of `homes`.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> X = pd.DataFrame({"area": [50, 70, 90, 110], "garage": [0, 1, 0, 1]})
    >>> model = LinearRegression().fit(X, 2000 * X["area"] + 10_000 * X["garage"])
    >>> why = explain(model, X[-1:], against=X)
    >>> round(why.base)
    165000
    >>> why.effects.round()
          area  garage
    3  60000.0  5000.0
    """
    if not hasattr(model, "predict") or (
        hasattr(model, "__sklearn_tags__") and is_classifier(model)
    ):
        raise TypeError(
            "model must be a fitted regressor, or a pipeline or refitted search that "
            f"ends in one; got a {type(model).__name__}."
        )
    homes, against = _check_tables(homes, against)
    rng = as_generator(random_state)
    if len(against) > _MAX_BACKGROUND:
        against = take_rows(against, rng.choice(len(against), _MAX_BACKGROUND, False))
    values = _predict(model, homes, "homes")
    row_values = _predict(model, against, "rows of against")
    groups = group_columns(model, as_pandas(against), coordinates)
    split = partial(_split, model, homes, against, values, row_values, max_evals, rng)
    base, effects = split(groups)
    if not _agree(base + effects.sum(axis=1), values):
        # A column that was taken for ignored may be read after all.
        base, effects = split([group._replace(is_used=True) for group in groups])
    if not _agree(base + effects.sum(axis=1), values):
        warnings.warn(
            "The effects do not add up to the values: the model gives different values "
            "to homes that agree in every column.",
            stacklevel=3,
        )
    cells = group_cells(as_pandas(homes), groups)
    return Explanation(
        base=base,
        effects=pd.DataFrame(effects, cells.index, cells.columns),
        value=pd.Series(values, cells.index, name="value"),
        homes=cells,
    )


def _split(
    model: Any,
    homes: Any,
    against: Any,
    values: np.ndarray,
    row_values: np.ndarray,
    max_evals: int | str,
    rng: np.random.Generator,
    groups: list[ColumnGroup],
) -> tuple[float, np.ndarray]:
    """Return the base, and the effects of shape (n_homes, n_groups)."""
    background = as_pandas(against)
    used = [group for group in groups if group.is_used]

    n_evals = given_or(max_evals, _automatic_evals(len(used)))
    is_exact = len(against) * 2 ** len(used) <= n_evals
    n_pairs = len(against) if is_exact else max(n_evals // (2 * len(used) or 1), 2)
    read = background.iloc[:, [j for group in used for j in group.columns]]
    rows, weights = choose_background(read, row_values, n_pairs, rng)
    steps = sample_orders(len(rows), n_pairs // len(rows), len(used), rng)
    solve = exact_effects if is_exact else partial(sampled_effects, steps=steps)

    effects = np.zeros((len(homes), len(groups)))
    is_used, chosen = [group.is_used for group in groups], take_rows(against, rows)
    size = max(_BLOCK_CELLS // (n_evals * homes.shape[1]), 1)
    for start in range(0, len(homes) if used else 0, size):
        block = slice(start, start + size)
        table = stack_tables(take_rows(homes, block), chosen)
        game = _game(model, table, used, values[block], row_values[rows])
        effects[block, is_used] = weights @ solve(game)

    return float(weights @ row_values[rows]), effects


def _agree(found: np.ndarray, values: np.ndarray) -> bool:
    return np.allclose(found, values, 0, _TOLERANCE * (np.abs(values).max() or 1))


def _automatic_evals(n_columns: int) -> int:
    if n_columns <= _FEW_COLUMNS:  # Each effect is then larger, and so is its error.
        return 2 * _AUTO_EVALS
    return max(_AUTO_EVALS, _MIN_AUTO_EVALS_PER_COLUMN * n_columns)


def _check_tables(homes: Any, against: Any) -> tuple[Any, Any]:
    against = _check_table(dicts_as_table(against, homes), "against")
    homes = _check_table(dicts_as_table(homes, against), "homes")
    libraries = [
        "pandas" if isinstance(t, pd.DataFrame) else type(t).__module__.split(".")[0]
        for t in (homes, against)
    ]
    if libraries[0] != libraries[1]:
        raise TypeError(
            "homes and against must be tables of one library, but are of "
            f"{libraries[0]} and {libraries[1]}."
        )
    own, other = (list(as_pandas(t[:1]).columns) for t in (homes, against))
    if own != other:
        odd = [name for name in own + other if (name in own) != (name in other)]
        raise ValueError(
            "homes and against must have the same columns in the same order"
            + (f", but only one has {odd}." if odd else ".")
        )
    return homes, against


def _check_table(table: Any, name: str) -> Any:
    if getattr(table, "ndim", 2) != 2:
        raise ValueError(
            f"{name} must be a table, but has shape {table.shape}. For one home, pass "
            "X.iloc[[0]] or X[:1]."
        )
    try:
        return check_table(BaseEstimator(), table, reset=True)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} is not a table of homes. {error}") from error


def _predict(model: Any, table: Any, what: str) -> np.ndarray:
    values = np.asarray(model.predict(table), dtype=float)
    if values.size != len(table):
        raise ValueError(
            f"model must predict one value per home, but gave shape {values.shape} for "
            f"{len(table)} {what}."
        )
    if n_bad := np.count_nonzero(~np.isfinite(values)):
        raise ValueError(
            f"model predicts NaN or infinity for {n_bad} of {len(table)} {what}, so "
            "the effects cannot add up."
        )
    return values.ravel()


def _predict_mixtures(model: Any, table: Any, sources: np.ndarray) -> np.ndarray:
    # The real homes have given their warnings, with the right counts.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        mixed = mix_rows(table, sources)
        return _predict(model, mixed, "mixtures of homes and rows of against")


def _game(
    model: Any,
    table: Any,
    groups: list[ColumnGroup],
    home_values: np.ndarray,
    row_values: np.ndarray,
) -> Game:
    """Pair the homes, which come first in `table`, with the rows that follow them."""
    n_homes, codes = len(home_values), cell_codes(as_pandas(table))
    unequal = codes[:n_homes, None] != codes[n_homes:]
    differs = np.stack([unequal[..., g.columns].any(axis=2) for g in groups], axis=2)
    columns = [j for group in groups for j in group.columns]
    players = [k for k, group in enumerate(groups) for _ in group.columns]

    def predict(home: np.ndarray, row: np.ndarray, taken: np.ndarray) -> np.ndarray:
        if not len(home):
            return np.empty(0)
        sources = np.tile(n_homes + row, (codes.shape[1], 1))
        sources[columns] = np.where(taken.T[players], home, n_homes + row)
        return _predict_mixtures(model, table, sources.T)

    return Game(home_values, row_values, differs, predict)
