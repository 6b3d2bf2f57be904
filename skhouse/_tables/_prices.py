"""Check the target, and tell prices from other targets."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils.validation import column_or_1d

from skhouse._tables._affixes import without_affixes
from skhouse._tables._cells import WIDE_INTEGERS, Cells, is_frame, one_column
from skhouse._tables._dates import NO_HINTS
from skhouse._tables._number_format import settle_decimals
from skhouse._tables._numbers import UNDECIDED, numbers_from_text
from skhouse._tables._reading import (
    ColumnSchema,
    count_cells,
    read_labels,
    unread_labels,
)
from skhouse._tables._schema import infer_column

_NO_PRICE = [-1, *(1 - 10**digits for digits in range(1, 10))]  # -9, -99 and so on.
_ROUNDING = 1e-6  # Of a scaler in single precision.
_NEAR_ZERO, _WIDEST_GAP = 0.1, 0.025  # As shares of the median.


def check_prices(
    y: Any,
    n_rows: int,
    decimal: str | None = None,
    *,
    allow_missing: bool = False,
    name: str = "y",
) -> np.ndarray:
    """Return the target, numbers or amounts in text, as n_rows finite floats."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    cells = _as_array(y) if is_frame(y) or nw.dependencies.is_into_series(y) else y
    if type(cells) is not np.ndarray or cells.ndim != 1:
        if (shape := getattr(cells, "shape", ()))[1:] not in ((), (1,)):
            raise ValueError(f"{name} should be a 1d array, but has shape {shape}.")
        cells = column_or_1d(cells, warn=True)  # Slower than most error measures.
    if len(cells) != n_rows:
        raise ValueError(
            "X and y have inconsistent numbers of samples: "
            f"{n_rows} rows but {len(cells)} prices."
        )
    if cells.dtype.kind in "mM":
        raise ValueError(f"{name} must hold prices, but it holds dates or durations.")
    prices = read_prices(one_column(cells), decimal, allow_missing, name)
    faults = [(np.isnan, "missing (NaN)"), (np.isinf, "infinite")]
    for is_bad, cause in faults[allow_missing:]:
        if (bad := np.flatnonzero(is_bad(prices))).size:
            raise ValueError(
                f"The price {name} is {cause} in {bad.size} of {n_rows} rows (first at "
                f"position {bad[0]}). Drop those rows."
            )
    return prices


def _as_array(y: Any) -> np.ndarray:
    if nw.dependencies.is_polars_dataframe(y) and y.width == 1:
        return _as_array(y.to_series())[:, None]
    if nw.dependencies.is_polars_series(y):
        column = nw.from_native(y, series_only=True)
        if column.dtype in WIDE_INTEGERS:
            return column.cast(nw.Float64).to_numpy()
    return y.to_numpy()


def read_prices(
    cells: Cells, decimal: str | None, lenient: bool, name: str = "y"
) -> np.ndarray:
    """Return a target's floats, NaN for a gap and, if `lenient`, for words."""
    if cells.codes is None:
        return cells.values.astype(float)
    schema = infer_column("price", cells, "number", NO_HINTS, decimal)
    form = schema["number_format"]
    if "affixes" in schema:
        cells = cells._replace(values=without_affixes(cells.values, schema["affixes"]))
    settle_decimals({name: form})
    if form["decimal"] == UNDECIDED:
        raise ValueError(
            f"{name} is ambiguous: in prices such as {form['example']!r}, the mark may "
            "group thousands or start the decimals. Pass numbers, as read_sales gives "
            'them with decimal="." or decimal=",".'
        )
    if lenient:
        return read_labels(
            ColumnSchema(name=name, kind="number", number_format=form), cells
        )
    prices = numbers_from_text(name, cells.values, form)
    if unread := unread_labels(cells, prices):
        raise ValueError(
            f"{name} must hold prices as numbers or as amounts in one currency, but "
            f"{count_cells(cells, unread)}, are neither. Correct or drop those rows."
        )
    return cells.per_row(prices)


def is_min_max_scaled(y: np.ndarray) -> bool:
    """Return whether a target is on a scale from 0 to 1, or is a fold of such a one."""
    positive = y[y > 0]
    if positive.size == 0 or not 0 <= y.min() <= y.max() <= 1 + _ROUNDING:
        return False
    typical = np.median(positive)
    n_ones = np.count_nonzero(y >= 1 - _ROUNDING)
    if positive.size == y.size:
        # Prices cut off at a million have many sales at that round figure.
        if n_ones == 1:
            return bool(y.min() < _NEAR_ZERO * typical)
        # Prices in millions stop short of 0, and token prices stand apart from them.
        gaps = np.diff(np.sort(y[y <= typical]), prepend=0)
        return bool(gaps.max() < _WIDEST_GAP * typical)
    if n_ones:
        return True
    # This is either a fold without the dearest sale, or prices in millions. The
    # cheapest sales are few and have neighbours; gifts are many, or stand apart.
    n_zeros = y.size - positive.size
    return bool(n_zeros * positive.min() < typical / 2)


def looks_like_prices(y: np.ndarray) -> bool:
    """Tell prices, even with some zeros, from counts and scaled or signed values."""
    if is_min_max_scaled(y):
        return False
    positive = y[y > 0]
    if positive.size == y.size:
        return True
    y = np.where(np.isin(y, _NO_PRICE), 0, y)
    if positive.size == 0 or (y < 0).sum() > 0.1 * y.size:
        return False
    low, typical = np.quantile(positive, [0.05, 0.5])
    if typical >= 1000:
        return True
    # Prices in thousands or per square metre: a wide gap parts them from the zeros.
    are_counts = low < 10 and (positive == positive.round()).all()
    return bool(y.min() == 0 and low >= 0.2 * typical and not are_counts)


def takes_log(log_target: bool | str, y: np.ndarray) -> bool:
    """Return whether to fit on the log of `y`; refuse prices that have none."""
    if not log_target or (log_target == "auto" and not looks_like_prices(y)):
        return False
    if not (unpriced := np.count_nonzero(y <= 0)):
        return True
    raise ValueError(
        f"{unpriced} of the {len(y)} prices in y are zero or negative, and have no "
        "log. Drop gifts and other transfers that are not sales, or pass "
        "log_target=False to fit them as they are. If y was scaled, as by "
        "MinMaxScaler, pass log_target=False or leave the prices unscaled."
    )
