"""Encoding, reading, screening and ranking."""

import functools
import tempfile
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import make_regression
from sklearn.ensemble import IsolationForest
from sklearn.feature_selection import r_regression
from sklearn.linear_model import Ridge
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder, minmax_scale, scale
from sklearn.tree import DecisionTreeRegressor
from skrub import TableVectorizer

from benchmarks.sweep import (
    Case,
    applying,
    calling,
    fitting,
    on_numbers,
    widened,
    with_streets,
)
from skhouse import datasets
from skhouse.feature_selection import (
    grey_relational_grade,
    nca_weights,
    rank_features,
    tree_importance,
)
from skhouse.preprocessing import TableEncoder
from skhouse.screening import SaleScreener, ScreenedRegressor


def target_encoder():
    """The usual recipe. It learns nothing from coordinates, and drops the date."""
    return make_column_transformer(
        ("passthrough", make_column_selector(dtype_include="number")),
        (
            TargetEncoder(target_type="continuous"),
            make_column_selector(dtype_exclude=["number", "datetime"]),
        ),
    )


def screened():
    return ScreenedRegressor(make_pipeline(TableEncoder(), Ridge()))


def unscreened():
    return screened().regressor


def without_prices(make):
    return lambda X, y: partial(make().fit_transform, X)


def on_wide_table(prepare):
    return lambda X, y: prepare(widened(X[: len(X) // 10]), y[: len(X) // 10])


def on_many_levels(prepare):
    return lambda X, y: prepare(with_streets(X), y)


@functools.cache
def folder():
    return tempfile.TemporaryDirectory()


def reading(read):
    def from_file(X, y):
        path = Path(folder().name, f"{len(X)}.csv")
        if not path.exists():
            sales = X.assign(price=y).round({"latitude": 5, "longitude": 5, "price": 0})
            sales.to_csv(path, index=False)
        return partial(read, path)

    return from_file


def plain_grey(X, y):
    gap = np.abs(minmax_scale(X) - minmax_scale(y)[:, None])
    return np.mean((gap.min() + gap.max() / 2) / (gap + gap.max() / 2), axis=0)


def plain_nca(X, y):
    """It takes classes, and gets as many rows as `nca_weights` samples."""
    NeighborhoodComponentsAnalysis().fit(scale(X[:1000]), pd.qcut(y[:1000], 10, False))


def plain_ranking(X, y):
    features = target_encoder().fit_transform(X, y)
    return r_regression(features, y), DecisionTreeRegressor().fit(features, y)


def isolate(X, y):
    features = target_encoder().fit_transform(X, y)
    return IsolationForest().fit_predict(np.column_stack([features, np.log(y)]))


def encoder_cases(peer_name, peer):
    jobs = {
        "fit": fitting,
        "fit_transform": partial(fitting, method="fit_transform"),
        "transform": partial(applying, method="transform"),
        "transform, one row": partial(applying, method="transform", rows=1),
    }
    for name, job in jobs.items():
        yield Case(f"TableEncoder.{name}", job(TableEncoder), peer_name, job(peer))
    for name, table in (
        ("209 columns, a tenth of the rows", on_wide_table),
        ("50,000 levels", on_many_levels),
    ):
        ours, theirs = (
            table(jobs["fit_transform"](make)) for make in (TableEncoder, peer)
        )
        yield Case(f"TableEncoder.fit_transform, {name}", ours, peer_name, theirs, ())


AMES = files(datasets) / "data" / "ames.csv.gz"
CASES = [
    *encoder_cases("TargetEncoder", target_encoder),
    Case(
        "TableEncoder.fit_transform, no prices",
        without_prices(TableEncoder),
        "skrub",
        without_prices(partial(TableVectorizer, cardinality_threshold=100)),
    ),
    Case(
        "read_sales", reading(datasets.read_sales), "read_csv", reading(pd.read_csv), ()
    ),
    Case(
        "load_ames",
        lambda X, y: datasets.load_ames,
        "read_csv",
        lambda X, y: partial(pd.read_csv, AMES),
        (),
    ),
    Case(
        "make_sales",
        lambda X, y: partial(datasets.make_sales, len(X)),
        "make_regression",
        lambda X, y: partial(make_regression, len(X), 9),
        (),
    ),
    Case(
        "make_macro, 240 months",
        lambda X, y: datasets.make_macro,
        "make_regression",
        lambda X, y: partial(make_regression, 240, 5),
        (),
    ),
    Case(
        "SaleScreener.fit_predict",
        fitting(SaleScreener, "fit_predict"),
        "IsolationForest",
        calling(isolate),
    ),
    Case("ScreenedRegressor.fit", fitting(screened), "unscreened", fitting(unscreened)),
    Case(
        "ScreenedRegressor.predict",
        applying(screened, "predict"),
        "unscreened",
        applying(unscreened, "predict"),
    ),
    Case(
        "ScreenedRegressor.predict, one row",
        applying(screened, "predict", 1),
        "unscreened",
        applying(unscreened, "predict", 1),
    ),
    Case(
        "grey_relational_grade",
        on_numbers(calling(grey_relational_grade)),
        "NumPy",
        on_numbers(calling(plain_grey)),
    ),
    Case(
        "nca_weights",
        on_numbers(calling(nca_weights)),
        "scikit-learn's NCA",
        on_numbers(calling(plain_nca)),
    ),
    Case(
        "tree_importance",
        on_numbers(calling(tree_importance)),
        "DecisionTreeRegressor",
        on_numbers(calling(DecisionTreeRegressor().fit)),
    ),
    Case(
        "rank_features",
        calling(rank_features),
        "Pearson's r and a tree",
        calling(plain_ranking),
    ),
]
