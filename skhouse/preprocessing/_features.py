"""From the values in a table to the columns that a model learns from."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal, NotRequired, TypedDict

import numpy as np
from scipy.sparse import csr_array

from skhouse._tables import (
    DAYS_PER_YEAR,
    FIRST_LEVEL,
    MISSING_LEVEL,
    UNKNOWN_LEVEL,
    ColumnSchema,
    at_ordinary_level,
    content_keys,
    missing_cells,
    plausible_sales,
    possible_relistings,
)
from skhouse.preprocessing._effects import PRIOR_ROWS, fit_effects
from skhouse.preprocessing._gaps import has_rare_gaps
from skhouse.preprocessing._location import Grids, fit_grids, grid_levels
from skhouse.preprocessing._newness import age_at_sale, age_sources
from skhouse.preprocessing._scaling import fit_scaling, medians, scale
from skhouse.preprocessing._text import WordModel, mean_projection, project
from skhouse.preprocessing._values import second_values

FeatureKind = Literal[
    "value",
    "years",
    "age",
    "missing",
    "level",
    "frequency",
    "effect",
    "leading_number",
    "topic",
    "words",
    "location",
]


class Feature(TypedDict):
    """One output column, and the recipe for it."""

    kind: FeatureKind
    column: int | None  # The table's column that it is named after.
    suffix: str
    source: int | list[int]  # The column of the values; two for a location or an age.
    constant: NotRequired[float]  # What fills a gap, or the level to mark.
    tables: NotRequired[list[np.ndarray]]  # Per grouping, a value per level.
    grids: NotRequired[Grids]


def fit_features(
    schemas: list[ColumnSchema],
    values: np.ndarray,
    prices: np.ndarray | None,
    weight: np.ndarray,
    fold: np.ndarray,
    coordinates: list[int],
    max_one_hot: int,
    words: dict[int, tuple[WordModel, csr_array]],
) -> tuple[list[Feature], np.ndarray, np.ndarray]:
    """Return the recipes, `values` with what its `words` give, and its features.

    Effects are cross-fitted. Those of the words are added to their word models.
    """
    features: list[Feature] = []
    second, missing = second_values(schemas), missing_cells(schemas, values)
    is_rare = has_rare_gaps(missing)
    is_apart = np.full(len(values), False)
    if prices is not None and not plausible_sales(prices).all():
        categories = [j for j, s in enumerate(schemas) if s["kind"] == "category"]
        is_apart = at_ordinary_level(prices, values[:, categories]) != prices
    for j, schema in enumerate(schemas):
        if schema["kind"] == "category":
            features += _category(
                j,
                schema,
                values[:, j],
                weight,
                max_one_hot,
                prices is not None,
                is_apart,
            )
            if schema["numbered"]:
                features.append(
                    _filled("leading_number", j, "_number", second[j], values)
                )
        elif schema["kind"] != "ignored":
            if schema["kind"] == "point":
                features.append(_filled("value", j, "_y", j, values))
                features.append(_filled("value", j, "_x", second[j], values))
            elif schema["kind"] != "text":
                kind: FeatureKind = "years" if schema["kind"] == "date" else "value"
                features.append(_filled(kind, j, "", j, values))
            if not is_rare[j]:
                features.append(
                    Feature(kind="missing", column=j, suffix="_missing", source=j)
                )
        if j in words:
            model, matrix = words[j]
            topics = project(matrix, model["loadings"], model["centre"])
            features += _word_features(j, values.shape[1], topics, prices is not None)
            # `_cross_fit` fills in the effect of the words.
            effect = np.zeros((len(values), int(prices is not None)))
            values = np.column_stack([values, topics, effect])
    if not features:  # No estimator takes a matrix without columns.
        features.append(
            Feature(kind="level", column=0, suffix="", source=0, constant=np.nan)
        )
    if prices is None:
        return features, values, make_features(features, values)
    if sources := age_sources(schemas, values):
        features.append(
            Feature(kind="age", column=sources[0], suffix="_age", source=sources)
        )
    if coordinates:
        grids = fit_grids(values[:, coordinates])
        features.append(
            Feature(
                kind="location",
                column=None,
                suffix="location_effect",
                source=coordinates,
                grids=grids,
            )
        )
    word_columns = list(words.values())
    labels = [j for j, s in enumerate(schemas) if s["kind"] not in ("date", "ignored")]
    is_plausible = partial(_plausible_among, prices, values, labels)
    encoded = _cross_fit(
        features,
        values,
        prices,
        weight,
        fold,
        word_columns,
        is_plausible,
        _one_per_home(values[:PRIOR_ROWS, labels], fold),
    )
    return features, values, encoded


def _plausible_among(
    prices: np.ndarray, values: np.ndarray, columns: list[int], rows: np.ndarray
) -> np.ndarray:
    """Mark the plausible prices among `rows`, judged by those rows alone."""
    plausible = plausible_sales(prices[rows])
    if plausible.all():  # Spares copying the table.
        return plausible
    return plausible_sales(prices[rows], values[rows][:, columns])


def _one_per_home(values: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Return rows of different homes. A relisting would pass for a street's effect."""
    order = np.argsort(fold[: len(values)], kind="stable")  # No price has a say in it.
    homes = possible_relistings(content_keys(values))[order]
    return np.sort(order[np.unique(homes, return_index=True)[1]])


def make_features(features: list[Feature], values: np.ndarray) -> np.ndarray:
    """Return the features of rows that `fit_features` has not seen."""
    encoded = np.empty((len(features), len(values)))
    for feature, out in zip(features, encoded, strict=True):
        out[:] = _make(feature, values)
    return encoded.T


def feature_names(features: list[Feature], column_names: list[str]) -> list[str]:
    """Name each feature after its column; a name already taken gains underscores."""
    names, taken = [], set(column_names)
    for feature in features:
        column = feature["column"]
        name = ("" if column is None else column_names[column]) + feature["suffix"]
        while feature["suffix"] and name in taken:
            name += "_"
        taken.add(name)
        names.append(name)
    return names


def _filled(
    kind: FeatureKind, column: int, suffix: str, source: int, values: np.ndarray
) -> Feature:
    median = float(medians(values[:, [source]])[0])
    return Feature(
        kind=kind, column=column, suffix=suffix, source=source, constant=median
    )


def _word_features(
    j: int, first_source: int, topics: np.ndarray, priced: bool
) -> list[Feature]:
    named: list[tuple[FeatureKind, str]] = [
        ("topic", f"_topic_{k + 1}") for k in range(topics.shape[1])
    ]
    if priced:
        named.append(("words", "_words"))
    return [
        Feature(kind=kind, column=j, suffix=suffix, source=source, constant=0.0)
        for source, (kind, suffix) in enumerate(named, first_source)
    ]


def _category(
    j: int,
    schema: ColumnSchema,
    codes: np.ndarray,
    weight: np.ndarray,
    max_one_hot: int,
    priced: bool,
    is_apart: np.ndarray,
) -> list[Feature]:
    """`is_apart` marks the sales of classes at other prices, such as garages."""
    shares = np.bincount(codes.astype(np.intp), weight, FIRST_LEVEL) / len(codes)
    shares[UNKNOWN_LEVEL] = 0
    levels = schema["levels"] | ({"": MISSING_LEVEL} if shares[MISSING_LEVEL] else {})
    if len(levels) > max_one_hot:
        # Shrinking so large an effect, even a little, would move a value a lot.
        apart = np.bincount(
            codes[is_apart].astype(np.intp), weight[is_apart], len(shares)
        )
        is_class = apart / len(codes) > shares / 2
        levels = (
            {label: level for label, level in levels.items() if is_class[level]}
            if is_apart.any()
            else {}
        )
    features = [
        Feature(
            kind="level",
            column=j,
            suffix=f"_{schema['spellings'].get(label, label) or 'missing'}",
            source=j,
            constant=level,
        )
        for label, level in levels.items()
    ]
    if priced:
        return [*features, Feature(kind="effect", column=j, suffix="_effect", source=j)]
    return features or [
        Feature(
            kind="frequency", column=j, suffix="_frequency", source=j, tables=[shares]
        )
    ]


def _cross_fit(
    features: list[Feature],
    values: np.ndarray,
    prices: np.ndarray,
    weight: np.ndarray,
    fold: np.ndarray,
    word_columns: list[tuple[WordModel, csr_array]],
    is_plausible: Callable[[np.ndarray], np.ndarray],
    prior_rows: np.ndarray,
) -> np.ndarray:
    """Learn the effects; give each row those estimated without its fold."""
    groupings = {
        place: list(_groupings(feature, values))
        for place, feature in enumerate(features)
        if feature["kind"] in ("effect", "location")
    }
    of_words = [p for p, feature in enumerate(features) if feature["kind"] == "words"]
    plain = [
        p for p in range(len(features)) if p not in groupings and p not in of_words
    ]
    numbers = make_features([features[place] for place in plain], values)
    if not groupings and not word_columns:
        return numbers
    encoded = np.zeros((len(features), len(values)))
    encoded[plain] = numbers.T
    groups = [levels for grouping in groupings.values() for levels in grouping]
    numbers = scale(fit_scaling(numbers), numbers)
    matrices = [matrix for _, matrix in word_columns]
    effects = iter(
        fit_effects(
            numbers, groups, prices, weight, fold, is_plausible, prior_rows, matrices
        )
    )
    for place, grouping in groupings.items():
        features[place]["tables"] = []
        for levels, table in zip(grouping, effects, strict=False):
            encoded[place] += table.take(levels * table.shape[1] + fold)
            features[place]["tables"].append(table[:, -1].copy())
    for place, (model, matrix), table in zip(
        of_words, word_columns, effects, strict=True
    ):
        centre = mean_projection(matrix, table)
        encoded[place] = project(matrix, table, centre)[np.arange(len(fold)), fold]
        values[:, features[place]["source"]] = encoded[place]
        model["loadings"] = np.column_stack([model["loadings"], table[:, -1]])
        model["centre"] = np.append(model["centre"], centre[-1])
    return encoded.T


def _groupings(feature: Feature, values: np.ndarray) -> Iterable[np.ndarray]:
    source = values[:, feature["source"]]
    if feature["kind"] == "location":
        return grid_levels(feature["grids"], source)
    return [source.astype(np.intp)]


def _make(feature: Feature, values: np.ndarray) -> np.ndarray | float:
    if "tables" in feature:
        pairs = zip(feature["tables"], _groupings(feature, values), strict=True)
        return sum(table[levels] for table, levels in pairs)
    source = values[:, feature["source"]]
    if feature["kind"] == "age":
        return age_at_sale(source)
    if feature["kind"] == "missing":
        return np.isnan(source)
    if feature["kind"] == "level":
        return source == feature["constant"]
    filled = np.where(np.isnan(source), feature["constant"], source)
    return 1970 + filled / DAYS_PER_YEAR if feature["kind"] == "years" else filled
