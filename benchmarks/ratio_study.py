"""Published ratio studies reproduced, and the time of a study beside assesspy's."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.running import print_table, seconds
from skhouse.datasets import make_sales
from skhouse.metrics import ratio_study, value_bands

# (file, group, statistic, column): the figure as it is printed.
PUBLISHED = {
    ("iaao_1_1", "overall", "cod", "value"): "29.817714",
    ("iaao_1_1", "overall", "prd", "value"): "0.983305",
    ("iaao_1_1", "overall", "prb", "value"): "0.232261",
    ("iaao_1_4", "overall", "cod", "value"): "14.523802",
    ("iaao_1_4", "overall", "prd", "value"): "0.976587",
    ("iaao_1_4", "overall", "prb", "value"): "0.135490",
    ("iaao_2026", "overall", "median_ratio", "value"): "0.8678",
    ("iaao_2026", 1, "median_ratio", "n_sales"): "14",
    ("iaao_2026", 1, "median_ratio", "value"): "0.7280",
    ("iaao_2026", 1, "median_ratio", "low"): "0.6429",
    ("iaao_2026", 1, "median_ratio", "high"): "0.8476",
    ("iaao_2026", 4, "median_ratio", "value"): "1.1491",
    ("iaao_2026", 4, "median_ratio", "low"): "1.0000",
    ("iaao_2026", 4, "median_ratio", "high"): "1.2476",
    ("iaao_2026", "overall", "vei", "value"): "48.53",
    ("quintos", "overall", "mki", "value"): "0.793598",
}


def check_published(data):
    """Print each figure beside ours, and return whether all agree."""
    table = pd.DataFrame(columns=["published", "skhouse"])
    for (name, group, statistic, column), printed in PUBLISHED.items():
        sales = pd.read_csv(Path(data, "ratio_studies", f"{name}.csv"))
        pair = sales["sale_price"], sales["estimate"]
        study = ratio_study(*pair, value_bands(*pair), confidence=0.9, n_resamples=0)
        digits = len(printed.partition(".")[2])
        ours = f"{study.loc[(group, statistic), column]:.{digits}f}"
        table.loc[f"{name}, {group}: {statistic} {column}"] = printed, ours
    print_table("Published figures", table)
    return table["published"].equals(table["skhouse"])


def sales_and_estimates(n_sales):
    market = make_sales(n_sales, random_state=0)
    return market.target.round(-2), pd.Series(np.asarray(market.true_price))


def time_studies(n_resamples):
    import assesspy

    def ours(n_sales):
        pair = sales_and_estimates(n_sales)
        return seconds(lambda: ratio_study(*pair, n_resamples=n_resamples))

    price, estimate = sales_and_estimates(100_000)
    theirs = {
        "cod_ci": lambda: assesspy.cod_ci(estimate, price, nboot=n_resamples),
        "prd_ci": lambda: assesspy.prd_ci(estimate, price, nboot=n_resamples),
        "prb_ci": lambda: assesspy.prb_ci(estimate, price),
    }
    taken = {f"assesspy {name}": seconds(run) for name, run in theirs.items()}
    taken["assesspy, those three"] = sum(taken.values())
    taken["ratio_study, all eleven statistics"] = ours(100_000)
    taken["ratio_study, 10,000 sales"] = ours(10_000)
    title = f"Seconds for 100,000 sales and {n_resamples:,} resamples"
    print_table(title, pd.DataFrame({"seconds": taken}), digits=2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="folder with ratio_studies/")
    parser.add_argument("--resamples", type=int, default=1000, help="0 times nothing")
    arguments = parser.parse_args()
    if not check_published(arguments.data):
        raise SystemExit("A published figure is not reproduced.")
    if arguments.resamples:
        time_studies(arguments.resamples)
