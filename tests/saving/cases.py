"""The saved models that stand for users' files: how each is fitted, and what it says.

`python -m tests.saving.cases FOLDER` writes a folder of them. Do that once for each
format, with the commit that defines it. A written folder is never changed.
"""

import json
import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import skops.io
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import skhouse
from skhouse.datasets import make_macro, make_sales
from skhouse.index import (
    HedonicIndex,
    IndexForecaster,
    RepeatSalesIndex,
    TimeAdjustedRegressor,
)
from skhouse.inspection import generalized_weights
from skhouse.metrics import get_scorer
from skhouse.model_selection import LayerSizes, NarrowingSearchCV, SaleDateSplit
from skhouse.preprocessing import TableEncoder
from skhouse.screening import SaleScreener, ScreenedRegressor

N_TRAINING, N_NEW = 240, 40
N_MONTHS = 60
WORDS = "bright quiet spacious corner flat near the park with a view of old town"


def messy_sales():
    """Return sales in order of time, with money and dates in text, prose and gaps."""
    X, y = make_sales(
        N_TRAINING + N_NEW, return_X_y=True, start="2022-01-01", random_state=0
    )
    sales = X.assign(price=y).sort_values("date", ignore_index=True)
    rng, row = np.random.default_rng(0), sales.index
    is_renovated = rng.random(len(row)) < 0.3
    sales["price"] *= np.where(is_renovated, 1.15, 1)
    sales.loc[5, "price"] *= 10  # For the screener to report.
    sales.loc[9, "price"] = 1  # For the regressors to leave out.
    text = {
        "price": sales["price"].map("${:,.0f}".format),
        "date": sales["date"].dt.strftime("%d %b %Y").mask(row % 50 == 7),
        "size": sales["size"].map("{:.1f} m²".format).mask(row % 30 == 3),
        "fee": [f"${fee:,.0f}" for fee in rng.uniform(500, 4000, len(row))],
        "lift": rng.choice(["yes", "no"], len(row)),
        "layout": [f"{n} ROOM" if n < 5 else "EXECUTIVE" for n in sales["rooms"]],
        "notes": [
            " ".join(rng.choice(WORDS.split(), 11)) + " renovated" * int(renovated)
            for renovated in is_renovated
        ],
    }
    sales = sales.assign(**text)
    sales["year_built"] = sales["year_built"].mask(row % 12 == 0)
    sales["district"] = sales["district"].mask(row % 19 == 1)
    sales.loc[row % 23 == 2, ["latitude", "longitude"]] = np.nan
    return sales


class Tables:
    """The tables of a folder, cut into what each case takes."""

    def __init__(self, folder):
        # pandas 2 misreads their last bit, and a sale is known by its exact values.
        exact = dict.fromkeys(["latitude", "longitude"], lambda x: float(x or "nan"))
        sales = pd.read_csv(folder / "sales.csv", converters=exact)
        prices = sales.pop("price")
        self.with_parcel = sales[:N_TRAINING]
        homes = sales.drop(columns="parcel")
        self.X, self.y = homes[:N_TRAINING], prices[:N_TRAINING]
        self.new, self.new_prices = homes[N_TRAINING:], prices[N_TRAINING:]
        # Sold homes, too: they must not become their own comparables.
        self.homes = pd.concat([self.X[:3], self.new[::4]])
        economy = pd.read_csv(folder / "economy.csv", index_col=0, parse_dates=True)
        self.index = economy.pop("hpi")[:N_MONTHS]
        self.drivers, self.new_drivers = economy[:N_MONTHS], economy[N_MONTHS:]

    def training(self, name):
        if name.startswith(("Macro", "IndexForecaster")):
            return self.drivers, self.index
        if name == "RepeatSalesIndex":
            return self.with_parcel, self.y
        if name == "NarrowingSearchCV":  # Its scorer and splitter need clean sales.
            is_clean = self.X["date"].notna() & (self.X.index > 9)
            prices = self.y.str.replace("[$,]", "", regex=True).astype(float)
            return self.X[is_clean], prices[is_clean]
        rows = slice(10, 70) if name.endswith("wide") else slice(None)
        return columns_for(name, self.X)[rows], self.y[rows]


def columns_for(name, X):
    if name.endswith(("array", "passthrough")):
        return X[["rooms", "year_built"]].fillna(1980).to_numpy() / [5, 2000]
    return X.drop(columns=["latitude", "longitude"]) if name.endswith("no_map") else X


def new_models():
    """Return every estimator, and variants that save something of their own."""
    seed = {"random_state": 0}
    small = {"hidden_layer_sizes": 3, "max_iter": 10} | seed
    searched = small | {"n_generations": 3, "population_size": 6}
    deep = {"hidden_layer_sizes": (4,), "n_members": 2, "max_iter": 4} | seed
    dense = deep | {"solver": "adam", "dropout": 0.0}  # As the old files have them.
    comparables = {"max_iter": 20, "n_trees": 8, "n_members": 1} | seed
    return {
        "BPRegressor": skhouse.BPRegressor(**small),
        "BPRegressor_array": skhouse.BPRegressor(**small),
        "BPRegressor_passthrough": skhouse.BPRegressor(**small, encoder="passthrough"),
        "GABPRegressor": skhouse.GABPRegressor(**searched),
        "LionSwarmBPRegressor": skhouse.LionSwarmBPRegressor(**searched),
        "PSOBPRegressor": skhouse.PSOBPRegressor(**searched),
        "SeagullBPRegressor": skhouse.SeagullBPRegressor(**searched, log_target=False),
        "DeepMLPRegressor": skhouse.DeepMLPRegressor(**dense),
        "DeepMLPRegressor_wide": skhouse.DeepMLPRegressor(**dense),
        "CNNRegressor": skhouse.CNNRegressor(**deep, n_filters=2),
        "BGRUCNNRegressor": skhouse.BGRUCNNRegressor(**deep),
        "ComparablesRegressor": skhouse.ComparablesRegressor(
            **comparables | {"n_members": 2}
        ),
        "ComparablesRegressor_updated": skhouse.ComparablesRegressor(**comparables),
        "ComparablesRegressor_no_map": skhouse.ComparablesRegressor(**comparables),
        "MacroDNNRegressor": skhouse.MacroDNNRegressor(stall=0.9, n_starts=3, **seed),
        "MacroSVRRegressor": skhouse.MacroSVRRegressor(),
        "HedonicIndex": HedonicIndex(freq="Q", by="type"),
        "RepeatSalesIndex": RepeatSalesIndex(freq="Q"),
        "IndexForecaster": IndexForecaster(),
        "TimeAdjustedRegressor": TimeAdjustedRegressor(skhouse.BPRegressor(**small)),
        "TableEncoder": TableEncoder(n_topics=2),
        "SaleScreener": SaleScreener(),
        "ScreenedRegressor": ScreenedRegressor(skhouse.BPRegressor(**small)),
        "RegionalRegressor": skhouse.RegionalRegressor(
            skhouse.BPRegressor(**small), "type", min_sales=80
        ),
        "NarrowingSearchCV": NarrowingSearchCV(
            skhouse.BPRegressor(**small),
            {"hidden_layer_sizes": LayerSizes(depth=[1], width=[2, 3])},
            n_iter=2,
            scoring=get_scorer("coefficient_of_dispersion"),
            cv=SaleDateSplit(2),
            **seed,
        ),
        "Pipeline": make_pipeline(
            TableEncoder(), MinMaxScaler(), skhouse.BPRegressor(**small)
        ),
    }


def fit(name, model, tables):
    model.fit(*tables.training(name))
    if name.endswith("updated"):
        model.update(tables.new[:25], tables.new_prices[:25])
    return model


def answers(name, model, tables):
    """Return what a fitted model says, by question. This updates the comparables."""
    homes, kind = columns_for(name, tables.homes), name.partition("_")[0]
    if kind == "ComparablesRegressor":
        found = _appraisals(model, homes)
        model.update(columns_for(name, tables.new), tables.new_prices)
        updated = _appraisals(model, homes).items()
        found |= {f"{question}, after update": said for question, said in updated}
    elif kind.startswith("Macro"):
        found = {"predict": model.predict(tables.new_drivers)}
    elif kind in ("HedonicIndex", "RepeatSalesIndex"):
        found = {
            "index": model.index_,
            "standard error": model.standard_error_,
            "adjust": model.adjust(tables.y[10:15], tables.X["date"][10:15]),
        }
    elif kind == "IndexForecaster":
        found = {
            "forecast": model.forecast(3),
            "interval": model.forecast_interval(3),
            "scenario": model.forecast(3, tables.new_drivers),
        }
    elif kind == "SaleScreener":
        found = dict(model.report_.items())
    elif kind == "TableEncoder":
        found = {
            "transform": model.transform(homes[-4:]),
            "names": model.get_feature_names_out(),
        }
    else:
        found = {"predict": model.predict(homes)}
    if kind in ("BPRegressor", "DeepMLPRegressor"):
        found["slopes"] = generalized_weights(model, homes[-2:], kind="slope")
    if hasattr(model, "encoder_"):
        fitted = model.date_, model.log_target_, model.encoder_ is None
        found["attributes"] = [*map(str, fitted), *map(str, model.ignored_sales_)]
    return {question: _as_json(said) for question, said in found.items()}


def _appraisals(model, homes):
    frames = {
        "appraise": model.appraise(homes),
        "comparables": model.comparables(homes[2:5], n=3, past_only=True),
    }
    return {"predict": model.predict(homes), "n_sales": [model.n_sales_]} | {
        f"{call} {name}": column
        for call, frame in frames.items()
        for name, column in frame.items()
    }


def _as_json(values):
    """Return a flat list of floats, with NaN for a gap, or of text, with ""."""
    if np.asarray(values).dtype.kind in "iuf":
        return np.ravel(values).astype(float).tolist()
    return ["" if pd.isna(value) else str(value) for value in list(values)]


def torch_modules():
    """Return the modules that users put in nets of their own, and so may pickle."""
    import torch

    from skhouse.deep import BGRUCNN, CNN, DeepMLP

    torch.manual_seed(0)
    return {cls.__name__: cls(3, (2,)).eval() for cls in (DeepMLP, CNN, BGRUCNN)}


def module_output(module):
    import torch

    return _as_json(module(torch.linspace(-1, 1, 6).view(2, 3)).detach().numpy())


def load_skops(path):
    return skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))


def save_skops(model, path):
    skops.io.dump(model, path, compression=zipfile.ZIP_DEFLATED)


def load_pickle(path):
    return pickle.loads(path.read_bytes())


def save_pickle(model, path):
    path.write_bytes(pickle.dumps(model))


SAVERS = {"pkl": save_pickle, "skops": save_skops}
LOADERS = {"pkl": load_pickle, "skops": load_skops}


def write(folder, savers=SAVERS):
    """Save the tables, every fitted model, and what each of them says."""
    messy_sales().to_csv(folder / "sales.csv", index=False, lineterminator="\n")
    economy = make_macro(random_state=0).frame[: N_MONTHS + 3].to_timestamp()
    economy.to_csv(folder / "economy.csv", lineterminator="\n")
    tables, expected = Tables(folder), {}
    for name, model in new_models().items():
        fit(name, model, tables)
        for suffix, save in savers.items():
            save(model, folder / f"{name}.{suffix}")
        expected[name] = answers(name, model, tables)
    save_pickle(new_models(), folder / "unfitted.pickle")
    modules = torch_modules()
    save_pickle(modules, folder / "modules.pickle")
    expected["modules"] = {name: module_output(m) for name, m in modules.items()}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    write(Path(sys.argv[1]))
