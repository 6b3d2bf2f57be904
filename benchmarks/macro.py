"""The two tables of An (2024) on korea, split in time order, beside two baselines."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from benchmarks.running import print_table
from skhouse.inspection import generalized_weights
from skhouse.macro import MacroDNNRegressor, MacroSVRRegressor


def read_series(data, name):
    """Return the drivers and the index of one file under ``data/macro``."""
    path = Path(data, "macro", f"{name}.csv")
    X = pd.read_csv(path, index_col="date", parse_dates=True)
    return X.drop(columns="hpi"), X["hpi"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="folder that holds macro/")
    X, y = read_series(parser.parse_args().data, "korea")
    n = int(0.8 * len(y))
    train, actual = (X[:n], y[:n]), y[n:].to_numpy()

    def error(estimate):
        """Return the RMSE as the paper does: in ranges of the whole series."""
        return np.sqrt(np.mean((estimate - actual) ** 2, axis=-1)) / np.ptp(y)

    def scores(model):
        estimate = model.fit(*train).predict(X[n:])
        return {
            "RMSE": error(estimate),
            "correlation": np.corrcoef(estimate, actual)[0, 1],
        }

    rows = {}
    for activation in "softplus", "tanh", "relu":
        model = MacroDNNRegressor(activation=activation, random_state=0)
        rows[activation] = scores(model)
        starts = error(model.predict_starts(X[n:]).T)
        spread = np.quantile(starts, [0, 0.5, 1])
        rows[activation] |= zip(["best start", "median", "worst"], spread, strict=True)
    rows["default SVR"] = scores(MacroSVRRegressor())
    rows["least squares"] = scores(LinearRegression())
    rows["last value"] = {"RMSE": error(y.iloc[n - 1])}
    print_table(
        "Networks and baselines", pd.DataFrame(rows).T.astype(object).fillna("")
    )

    table = {
        f"gamma {gamma}": {
            f"C {C}": scores(MacroSVRRegressor(C=C, gamma=gamma))["RMSE"]
            for C in (1, 10, 50, 100)
        }
        for gamma in (0.1, 0.5, 1)
    }
    print_table("RMSE of the SVR", pd.DataFrame(table))

    model = MacroDNNRegressor(random_state=0).fit(*train)
    weights = generalized_weights(model, X[:n], by_start=True).groupby("start").median()
    summary = weights.agg(["min", "median", "max"]).T
    print_table("Each start's median generalized weight", summary, digits=2)


if __name__ == "__main__":
    main()
