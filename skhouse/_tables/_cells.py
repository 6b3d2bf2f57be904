"""Take a pandas frame, a polars frame or an array apart into plain columns.

Nothing past this module knows which library, or which of its dtypes, held the table.
"""

import datetime
import math
import re
from numbers import Real
from typing import Any, Literal, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import check_array, validate_data

EXACT_INTEGERS = 2**53  # From here on, a float cannot hold every whole number.
WIDE_INTEGERS = nw.Int128, nw.UInt128  # NumPy has no such types.
_MAX_SPARSE_CELLS = 500_000_000  # 4 GB as floats, of which a fit makes several copies.
_DAY = np.timedelta64(1, "D")
_EPOCH = np.datetime64("1970-01-01")
_THREE_DECIMALS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")


class Cells(NamedTuple):
    """One column as it was stored.

    Numbers, booleans and dates (as days since 1970) have one of `values` per row.
    Text and declared categories have each distinct label once in `values`, so that
    it is parsed once, and each row's place among them in `codes`, -1 if missing.
    """

    storage: Literal["number", "boolean", "date", "text", "category"]
    values: Any
    codes: np.ndarray | None = None

    def per_row(self, per_label: Any) -> np.ndarray:
        """Spread one float per label over the rows; missing cells become NaN."""
        return np.append(np.asarray(per_label, dtype=float), np.nan)[self.codes]

    def per_label(self, per_row: np.ndarray | None) -> np.ndarray:
        """Sum one float per row, or count the rows, by label."""
        assert self.codes is not None
        return np.bincount(self.codes + 1, per_row, len(self.values) + 1)[1:]


def is_frame(X: Any) -> bool:
    return nw.dependencies.is_into_dataframe(X)


def check_table(estimator: BaseEstimator, X: Any, *, reset: bool) -> Any:
    """Return `X` as a frame or a 2-D array, and record or check its columns."""
    if nw.dependencies.is_polars_lazyframe(X):
        X = X.collect()
    if nw.dependencies.is_dask_dataframe(X):
        X = X.compute()
    if issparse(X) and get_tags(estimator).input_tags.sparse:
        X = _dense(X)
    if not is_frame(X):
        if isinstance(X, list | tuple):
            X = np.array(X, dtype=object)  # Or the numbers beside text become text.
        X = check_array(X, dtype=None, ensure_all_finite=False, estimator=estimator)
    elif 0 in X.shape:
        raise ValueError(
            f"X has no {'rows' if X.shape[0] == 0 else 'columns'}: found "
            f"{X.shape[0]} sample(s) and {X.shape[1]} feature(s) (shape={X.shape})."
        )
    elif isinstance(X, pd.DataFrame) and X.columns.has_duplicates:
        repeated = X.columns[X.columns.duplicated()].unique().tolist()
        raise ValueError(f"X has more than one column named {repeated}. Rename them.")
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    if isinstance(X, pd.DataFrame) and not hasattr(estimator, "feature_names_in_"):
        _check_labels(estimator, list(map(str, X.columns)), reset)
    return X


def _dense(X: Any) -> np.ndarray:
    if (n_cells := math.prod(X.shape)) > _MAX_SPARSE_CELLS:
        raise ValueError(
            f"X is sparse, of shape {X.shape}, and would take {8e-9 * n_cells:,.0f} GB "
            "as the dense array that the model needs. Pass the table with its "
            "categories unencoded, or set OneHotEncoder's max_categories. To predict, "
            "pass fewer rows at a time."
        )
    return X.toarray()


def _check_labels(estimator: Any, labels: list[str], reset: bool) -> None:
    """Record or check column labels that are no strings, which scikit-learn ignores."""
    if reset:
        estimator._column_labels_ = labels
    fitted = getattr(estimator, "_column_labels_", labels)
    for position, (label, expected) in enumerate(zip(labels, fitted, strict=True)):
        if label != expected:
            raise ValueError(
                f"X has the column {label} at position {position}, where fit had "
                f"{expected}. Pass the columns seen in fit, in the same order."
            )


def column_names(estimator: Any) -> list[str]:
    """Return the names of the columns seen in `fit`: ``x0, x1, ...`` if unnamed."""
    if hasattr(estimator, "feature_names_in_"):
        return list(estimator.feature_names_in_)
    return [f"x{position}" for position in range(estimator.n_features_in_)]


def column_position(column: Any, names: list[str], parameter: str) -> int:
    """Return the position of a column that a parameter gives by name or position."""
    if isinstance(column, str) and column in names:
        return names.index(column)
    if isinstance(column, int | np.integer) and -len(names) <= column < len(names):
        return int(column) % len(names)
    raise ValueError(f"{parameter} names {column!r}, but X's columns are {names}.")


def split_columns(X: Any) -> list[Cells]:
    """Return the columns of a table that `check_table` has passed."""
    if isinstance(X, np.ndarray):
        return [one_column(column) for column in X.T]
    if isinstance(X, pd.DataFrame):
        return [_from_pandas(column.array) for _, column in X.items()]
    return list(map(_from_series, nw.from_native(X, eager_only=True).iter_columns()))


def one_column(values: np.ndarray) -> Cells:
    """Return a 1-D array as a column."""
    match values.dtype.kind:
        case "i" | "u" if _are_long(values):
            return _from_labels(values, "text")
        case "i" | "u" | "f":
            return Cells("number", values)
        case "b":
            return Cells("boolean", values)
        case "M":
            return Cells("date", days_since_1970(values))
        case "m":
            return Cells("number", values / _DAY)
        case "c":
            raise ValueError("Complex data not supported.")
    held = pd.api.types.infer_dtype(values)
    if held in ("integer", "integer-na", "floating", "mixed-integer-float", "decimal"):
        if held != "floating" and _are_long(values[~pd.isna(values)]):
            return _from_labels(values, "text")
        return Cells("number", np.where(pd.isna(values), np.nan, values).astype(float))
    return _from_labels(values, "text")


def as_labels(cells: Cells) -> Cells:
    """Return any column as labels, so that 98178, 98178.0 and "98178" agree."""
    if cells.codes is not None:
        return cells
    if cells.storage == "date":
        return _from_labels(pd.to_datetime(cells.values, unit="D"), "text")
    return _from_labels(cells.values, "text")


def days_since_1970(dates: Any) -> np.ndarray:
    """Return floats, NaN for a missing date. Zoned times keep their wall clock."""
    if getattr(dates, "tz", None) is not None:
        dates = dates.tz_localize(None)
    # A month is no whole number of days, so NumPy will not subtract in that unit.
    return (np.asarray(dates).astype("datetime64[s]") - _EPOCH) / _DAY


def _from_series(column: nw.Series) -> Cells:
    dtype = column.dtype
    is_category = dtype in (nw.Categorical, nw.Enum)
    is_long_polars = len(column) > 300 and column.implementation.is_polars()
    if is_long_polars and (is_category or dtype == nw.String):
        return _from_polars_labels(
            column.to_native(), "category" if is_category else "text"
        )
    if is_category:
        return _from_labels(column.to_numpy(), "category")
    if dtype == nw.Datetime:
        column = column.dt.replace_time_zone(None)
    is_long = dtype.is_integer() and _are_long(column.drop_nulls())
    if dtype.is_nested() or dtype in WIDE_INTEGERS or is_long:
        return one_column(np.fromiter(column.to_list(), dtype=object))
    return one_column(column.to_numpy())


def _from_polars_labels(column: Any, storage: Literal["text", "category"]) -> Cells:
    """Tell cells apart by their hashes, so that only distinct ones become strings."""
    known = np.flatnonzero(column.is_not_null().to_numpy())
    codes = np.full(len(column), -1)
    codes[known], hashes = pd.factorize(column.hash().to_numpy()[known])
    examples = np.empty(len(hashes), dtype=np.intp)
    examples[codes[known]] = known
    return Cells(
        storage, list(map(str.strip, column.gather(examples).to_list())), codes
    )


def _from_pandas(array: Any) -> Cells:
    dtype = array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _from_labels(array, "category")
    if isinstance(dtype, pd.StringDtype):
        return _from_labels(array, "text")
    if isinstance(dtype, pd.PeriodDtype):
        return Cells("date", days_since_1970(array.to_timestamp()))
    if dtype.kind == "M":
        return Cells("date", days_since_1970(pd.DatetimeIndex(array)))
    values = array.to_numpy()
    # A gap makes whole numbers floats.
    if dtype.kind in "iu" and values.dtype.kind == "f" and _are_long(array.dropna()):
        return _from_labels(array, "text")
    return one_column(values)


def _are_long(integers: Any) -> bool:
    """Return whether whole numbers, such as parcel numbers, must be kept as labels."""
    return len(integers) > 0 and integers.max() >= EXACT_INTEGERS


def _from_labels(values: Any, storage: Literal["text", "category"]) -> Cells:
    if len(values) == 1:  # A service's single row is not worth a hash table.
        missing = pd.isna(values[0]) is True
        labels = [] if missing else [cell_label(values[0])]
        return Cells(storage, labels, np.array([-1 if missing else 0]))
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # Lists and dicts cannot be hashed.
        codes, distinct = pd.factorize(pd.Series(values).map(str, na_action="ignore"))
    as_label = (
        str.strip if pd.api.types.infer_dtype(distinct) == "string" else cell_label
    )
    return Cells(storage, list(map(as_label, distinct.tolist())), codes)


def cell_label(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, datetime.date):
        return pd.Timestamp(value).tz_localize(None).isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if isinstance(value, Real) and not isinstance(value, int | np.integer):
        label = repr(float(value)).removesuffix(".0")
        if (
            len(label) > 12
            and abs(float(value)) < 1e5
            and float(np.float32(label)) == value
        ):
            label = str(np.float32(label))  # In 32 bits, 0.1 is 0.10000000149.
        # A true number among text must not pass for grouped thousands.
        return label + "0" if _THREE_DECIMALS.fullmatch(label) else label
    return str(value)
