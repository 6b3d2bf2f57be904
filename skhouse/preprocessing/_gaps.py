"""Fill a home's gaps from its other columns.

The scaled features are taken to be jointly normal, and a gap gets its conditional mean.
With the precision matrix P, and the features split into missing and observed,

    missing = mean[m] - inverse(P[m, m]) @ P[m, o] @ (observed - mean[o])

A district's place is no linear function of its effect, nor is a flat type's size. So
what `_level_means` predicts of each feature joins the observed ones.
"""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from skhouse._tables import content_keys
from skhouse._utils import record
from skhouse.preprocessing._level_means import (
    LevelMeans,
    fit_level_means,
    n_rows_to_use,
)
from skhouse.preprocessing._scaling import Scaling, fit_scaling, scale, unscale

_MIN_SALES = 20
_MAX_FEATURES = 1000  # P has the square of this many entries.
_SAMPLE_ROWS = 2000
_RIDGE = 0.01  # As a share of each variance. It grows with the features per sale.
_COMMON_SHARE = 0.2  # With more gaps in a column, a model learns what they mean.
_FEW_GAPS, _FEW_GAPS_SHARE = 10, 0.01
_CELLS_PER_UNIT = 2, 6  # Of two grids over the scaled coordinates.
_BLOCK_CELLS = 2**21


@record
class Imputer:
    features: np.ndarray  # Those that it reads, among all.
    # For each of them, two columns of the table. A gap in either makes it one to fill.
    columns: np.ndarray
    is_filled: np.ndarray
    scaling: Scaling
    mean: np.ndarray  # Of those features and then of their predictions, like the next.
    precision: np.ndarray
    on_map: np.ndarray  # The coordinates, among those features.
    level_means: list[LevelMeans]

    def fill(
        self,
        features: np.ndarray,
        values: np.ndarray,
        missing: np.ndarray,
        withheld: Sequence[int] = (),
    ) -> None:
        """Write into `features` where the table's cells are `missing`.

        The columns `withheld` have no say in that.
        """
        rows = np.flatnonzero(
            missing[:, self.columns[self.is_filled].ravel()].any(axis=1)
        )
        if not rows.size:
            return
        missing = missing[rows]
        is_gap = missing[:, self.columns].any(axis=2) & self.is_filled
        is_unknown = is_gap | np.isin(self.columns[:, 0], withheld)
        values = values[rows]
        values[:, list(withheld)], missing[:, list(withheld)] = np.nan, True
        scaled = scale(self.scaling, features[np.ix_(rows, self.features)])
        codes = _with_map_cells(values, scaled[:, self.on_map], is_gap[:, self.on_map])
        predictions = np.zeros((len(rows), len(self.mean) - len(self.features)))
        is_unfounded = np.zeros(predictions.shape, dtype=bool)
        for table in self.level_means:
            table.add_to(predictions, codes)
            j = table.column  # Past the table's own columns, it is a cell of the map.
            lacks_code = (
                missing[:, j] if j < missing.shape[1] else np.isnan(codes[:, j])
            )
            is_unfounded[:, table.targets] |= lacks_code[:, None]
        expected = self._conditional_means(
            np.hstack([scaled, predictions]), np.hstack([is_unknown, is_unfounded])
        )
        homes, gaps = np.nonzero(is_gap)
        filled = unscale(self.scaling, expected[homes, gaps], gaps)
        features[rows[homes], self.features[gaps]] = filled

    def _conditional_means(
        self, given: np.ndarray, is_unknown: np.ndarray
    ) -> np.ndarray:
        centred = np.where(is_unknown, 0, given - self.mean)
        evidence, counts = centred @ self.precision, is_unknown.sum(axis=1)
        for count in np.unique(counts).tolist():
            alike = np.flatnonzero(counts == count)
            for block in np.array_split(
                alike, 1 + len(alike) * count**2 // _BLOCK_CELLS
            ):
                gaps = np.nonzero(is_unknown[block])[1].reshape(len(block), count)
                # Many homes lack the same columns, and share one inverse.
                pattern = pd.factorize(content_keys(gaps.astype(float)))[0]
                own = gaps[np.unique(pattern, return_index=True)[1]]
                inverses = np.linalg.inv(self.precision[own[:, :, None], own[:, None]])
                cells = block[:, None], gaps
                centred[cells] = -np.einsum(
                    "hij,hj->hi", inverses[pattern], evidence[cells]
                )
        return centred + self.mean


def has_rare_gaps(missing: np.ndarray) -> np.ndarray:
    """Mark the columns with too few gaps, or none, to learn what a gap means."""
    return missing.sum(axis=0) < min(_FEW_GAPS, _FEW_GAPS_SHARE * len(missing))


def fit_imputer(
    features: np.ndarray,
    feature_columns: np.ndarray,
    feature_kinds: np.ndarray,
    values: np.ndarray,
    missing: np.ndarray,
    coordinates: Sequence[int] = (),
) -> Imputer | None:
    """Learn from shuffled rows; None for a table too short or too wide."""
    used = np.flatnonzero(feature_kinds != "missing")
    if len(features) < _MIN_SALES or not 1 < len(used) <= _MAX_FEATURES:
        return None
    kinds, columns = feature_kinds[used], feature_columns[used, None].repeat(2, axis=1)
    columns[kinds == "location"] = list(coordinates) or 0
    is_number = np.isin(kinds, ["value", "location"])
    is_category = np.isin(kinds, ["level", "frequency", "effect", "leading_number"])
    is_filled = is_number & (missing.mean(axis=0) < _COMMON_SHARE)[columns[:, 0]]
    is_filled |= is_category & has_rare_gaps(missing)[columns[:, 0]]
    if "missing" not in feature_kinds:  # Nothing else would tell a gap from the median.
        is_filled |= is_number

    numbers = set(columns[kinds == "value", 0].tolist()) - set(coordinates)
    categories = set(columns[is_category, 0].tolist())
    n_rows = n_rows_to_use(int(is_filled.sum()), len(numbers | categories))
    scaling = fit_scaling(features[:_SAMPLE_ROWS, used])
    sample = scale(scaling, features[:n_rows, used])
    on_map = np.flatnonzero(np.isin(columns[:, 0], coordinates) & (kinds == "value"))
    codes = _with_map_cells(
        values[:n_rows], sample[:, on_map], missing[:n_rows, columns[on_map, 0]]
    )
    cells = range(values.shape[1], codes.shape[1])
    # A feature is never predicted from a column whose gap it would share.
    is_own = np.equal.outer(np.arange(codes.shape[1]), columns[is_filled, 0])
    is_own[values.shape[1] :] = np.isin(columns[is_filled, 0], coordinates)
    level_means, predictions = fit_level_means(
        sample[:, is_filled],
        is_own,
        codes,
        [*sorted(categories), *cells],
        sorted(numbers),
    )
    sample = np.hstack([sample, predictions])
    mean = sample.mean(axis=0)
    covariance = (sample - mean).T @ (sample - mean) / len(sample)
    ridge = (_RIDGE + len(mean) / len(sample) / 2) * np.diag(covariance) + 1e-6
    precision = np.linalg.inv(covariance + np.diag(ridge))
    return Imputer(
        used, columns, is_filled, scaling, mean, precision, on_map, level_means
    )


def never_all_missing(missing: np.ndarray, columns: list[int]) -> list[int]:
    """Return `columns`, or none if a training row has a gap in all of them."""
    return [] if missing[:, columns].all(axis=1).any() else columns


def warn_of_empty_rows(
    missing: np.ndarray, columns: list[int], names: list[str]
) -> None:
    """Warn of the homes that have a gap in all of these columns."""
    if columns and (empty := np.count_nonzero(missing[:, columns].all(axis=1))):
        warnings.warn(
            f"Nothing is known of {empty:,} of {len(missing):,} homes, so they count "
            f"as typical ones. Even {names[columns[0]]!r} is empty: check that the "
            "names of the columns match those seen in fit.",
            stacklevel=2,
        )


def _with_map_cells(
    values: np.ndarray, places: np.ndarray, is_gap: np.ndarray
) -> np.ndarray:
    """Append to `values` the cells in which the scaled `places` lie, as codes."""
    if not places.size:
        return values
    places = np.where(is_gap, np.nan, places)
    cells = [np.floor(n * places + 100) @ [1000, 1] for n in _CELLS_PER_UNIT]
    return np.column_stack([values, *cells])
