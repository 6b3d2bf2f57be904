"""The two indices against a known trend, against statsmodels, and on large tables."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm

from benchmarks.running import print_table, seconds
from skhouse.datasets import make_sales
from skhouse.index import HedonicIndex, RepeatSalesIndex


def recovery(n_seeds):
    indices = [
        HedonicIndex(),
        HedonicIndex(smooth=True),
        HedonicIndex(by="district"),
        RepeatSalesIndex(),
        RepeatSalesIndex(weights="case-shiller"),
        RepeatSalesIndex(weights="equal"),
        RepeatSalesIndex(smooth=True),
        RepeatSalesIndex(by="district"),
    ]
    rows = []
    for seed in range(n_seeds):
        market = make_sales(10_000, random_state=seed)
        for index in indices:
            estimate = index.fit(market.data, market.target).index_
            miss = np.log(estimate.div(market.true_index, axis=0))[1:].to_numpy()
            held = abs(miss) <= 1.96 * index.standard_error_[1:].to_numpy()
            rows.append([f"`{index}`", np.mean(miss**2), held.mean()])
    table = pd.DataFrame(rows, columns=["index", "RMS log error", "95% coverage"])
    table = table.groupby("index", sort=False).mean()
    table["RMS log error"] **= 0.5
    print_table(f"10,000 synthetic sales over 120 months, {n_seeds} seeds", table)


def dense_design(sales):
    """Pair consecutive sales with pandas; return log ratios and their dummies."""
    sales = sales[sales["parcel"].duplicated(keep=False)]
    sales = sales.sort_values(["parcel", "date", "price"])
    month = (12 * sales["date"].dt.year + sales["date"].dt.month).to_numpy()
    month = month - month.min()
    paired = (np.diff(sales["parcel"]) == 0) & (np.diff(month) > 0)
    dummies = np.eye(month.max() + 1)[:, 1:]
    design = dummies[month[1:][paired]] - dummies[month[:-1][paired]]
    return np.diff(np.log(sales["price"]))[paired], design


def dense_index(ratios, design):
    fit = sm.OLS(ratios, design).fit()
    return 100 * np.exp(np.append(0, fit.params)), fit.bse


def beside_statsmodels(data):
    sales = pd.read_csv(Path(data, "sales", "seattle.csv.gz"), parse_dates=["date"])
    X, y = sales[["parcel", "date"]], sales["price"]
    index, pairs = RepeatSalesIndex(weights="equal"), dense_design(sales)
    gap = abs(index.fit(X, y).index_ - dense_index(*pairs)[0]).max()
    print(f"\nseattle, {index.n_pairs_:,} pairs: the indices differ by {gap:.1e}")
    huber = sm.robust.norms.HuberT()
    calls = {
        "skhouse, equal weights": lambda: index.fit(X, y).index_,
        "pandas and statsmodels OLS": lambda: dense_index(*dense_design(sales)),
        "statsmodels OLS alone": lambda: dense_index(*pairs),
        "skhouse, robust": lambda: RepeatSalesIndex().fit(X, y).index_,
        "statsmodels RLM alone": lambda: sm.RLM(*pairs, huber).fit(),
    }
    taken = {
        name: 1000 * seconds(call, repeats=3 if "RLM" in name else 20)
        for name, call in calls.items()
    }
    print_table("From the table to the index", pd.DataFrame({"ms": taken}), digits=1)


def growth_with_size():
    table = pd.DataFrame()
    for n_sales, repeat in (100_000, 2), (1_000_000, 1):
        X, y = make_sales(n_sales, return_X_y=True, random_state=0)
        for index in HedonicIndex(), RepeatSalesIndex():
            table.loc[f"`{index}`", f"{n_sales:,} sales"] = seconds(
                lambda index=index, X=X, y=y: index.fit(X, y), repeats=repeat
            )
    table["ratio"] = table.iloc[:, 1] / table.iloc[:, 0]
    print_table("Seconds to fit", table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["recovery", "statsmodels", "size"])
    parser.add_argument("--data", help="folder that holds sales/")
    parser.add_argument("--seeds", type=int, default=50)
    arguments = parser.parse_args()
    if arguments.part == "recovery":
        recovery(arguments.seeds)
    elif arguments.part == "size":
        growth_with_size()
    elif arguments.data is None:
        parser.error("statsmodels needs --data")
    else:
        beside_statsmodels(arguments.data)
