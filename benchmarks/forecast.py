"""Backtests of the default forecaster beside damped-trend exponential smoothing."""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from statsmodels.tsa.holtwinters import ExponentialSmoothing

from benchmarks.macro import read_series
from benchmarks.running import geometric_mean, print_table
from benchmarks.tasks import read_table
from skhouse.index import HedonicIndex, IndexForecaster, backtest


class DampedTrend(BaseEstimator):
    def fit(self, X, y):
        levels = 100 * np.log(y.to_numpy())
        with warnings.catch_warnings(action="ignore"):
            self.fit_ = ExponentialSmoothing(
                levels, trend="add", damped_trend=True
            ).fit()
        return self

    def forecast(self, horizon):
        return np.exp(self.fit_.forecast(horizon) / 100)


def published_series(data):
    paths = sorted(Path(data, "macro").glob("*.csv"))
    return {path.stem: read_series(data, path.stem) for path in paths}


def other_series(data):
    """Return the published series by quarter, and indices built from sales."""
    series = {
        f"{name}, quarterly": (None, y.resample("QS").mean())
        for name, (_, y) in published_series(data).items()
    }
    for name in "singapore_full", "seattle", "ames":
        series[name] = None, HedonicIndex().fit(*read_table(data, name)).index_
    return series


def compare(title, series, confidence):
    tables, seconds = {}, np.zeros(2)
    for name, (X, y) in series.items():
        start = time.perf_counter()
        table = backtest(IndexForecaster(), None, y, confidence=confidence)
        middle = time.perf_counter()
        table.insert(1, "damped trend", backtest(DampedTrend(), None, y)["forecaster"])
        seconds += middle - start, time.perf_counter() - middle
        table.insert(2, "ratio", table["forecaster"] / table["damped trend"])
        if X is not None:
            errors = backtest(IndexForecaster(), X, y)["forecaster"]
            table["ratio with drivers"] = errors / table["damped trend"]
        tables[name] = table
    table = pd.concat(tables)
    table.index = [f"{name}, {horizon} ahead" for name, horizon in table.index]
    print_table(title, table)
    ratios = table.filter(like="ratio")
    summary = {"geometric mean": geometric_mean(ratios), "worst": ratios.max()}
    print_table("Relative to the damped trend", pd.DataFrame(summary))
    if confidence is None:
        print(f"\nSeconds: skhouse {seconds[0]:.2f}, statsmodels {seconds[1]:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="holds macro/ and sales/")
    parser.add_argument(
        "--speed", action="store_true", help="time the backtests, without intervals"
    )
    arguments = parser.parse_args()
    confidence = None if arguments.speed else 0.8
    compare("Published indices", published_series(arguments.data), confidence)
    if not arguments.speed:
        compare("Other series", other_series(arguments.data), confidence)


if __name__ == "__main__":
    main()
