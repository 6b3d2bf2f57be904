"""The tasks: public tables, split at random or in time, whole or cut to 1,000 sales."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

_DATED = ["king_county", "singapore", "seattle", "ames", "lucas", "seoul", "sydney"]
_UNDATED = ["california", "madrid", "helsinki", "sao_paulo", "bengaluru"]
SUITES = {
    "wide": [
        *(f"{table}/{how}" for table in _DATED for how in ("random", "future")),
        *(f"{table}/random" for table in [*_UNDATED, "taiwan"]),
        "wimbledon/future",
    ],
    "small": [f"{table}/small" for table in [*_DATED, *_UNDATED]],
}
SMALL_TRAINING, SMALL_TEST = 1000, 3000
CODE_COLUMNS = ["zipcode", "postcode", "MS SubClass"]


@dataclass
class Task:
    name: str
    X_train: pd.DataFrame
    X_test: pd.DataFrame
    y_train: pd.Series
    y_test: pd.Series


def read_table(data, table, drop=("parcel",)):
    """Return the inputs and prices of one table under ``data/sales``."""
    path = Path(data, "sales", f"{table}.csv.gz")
    codes = CODE_COLUMNS + ["area"] * (table == "seattle")  # Elsewhere it is a size.
    X = pd.read_csv(path, dtype=dict.fromkeys(codes, str))
    if "date" in X:
        X["date"] = pd.to_datetime(X["date"])
    return X.drop(columns=["price", *drop], errors="ignore"), X["price"]


def split(name, X, y, seed=0):
    if not name.endswith("/future"):
        return Task(name, *train_test_split(X, y, test_size=0.2, random_state=seed))
    later = X["date"] > X["date"].quantile(0.8, interpolation="lower")
    return Task(name, X[~later], X[later], y[~later], y[later])


def load_task(data, name, validation=False):
    task = split(name, *read_table(data, name.partition("/")[0]))
    if validation:
        task = split(name, task.X_train, task.y_train, seed=1)
    if not name.endswith("/small"):
        return task
    train, test = slice(SMALL_TRAINING), slice(SMALL_TEST)
    X, y = task.X_train.iloc[train], task.y_train.iloc[train]
    return Task(name, X, task.X_test.iloc[test], y, task.y_test.iloc[test])


def load_tasks(arguments):
    """Yield the tasks that the command line asks for."""
    for suite in arguments.suites:
        for name in SUITES[suite]:
            if any(part in name for part in arguments.tasks):
                yield load_task(arguments.data, name, arguments.validation)


def task_parser(description, suites=("wide",)):
    """Return a command-line parser with the options that `load_tasks` reads."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", required=True, help="folder that holds sales/")
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(suites))
    parser.add_argument(
        "--tasks", nargs="+", default=[""], help="only names that contain one of these"
    )
    parser.add_argument(
        "--validation",
        action="store_true",
        help="for tuning: split the training rows again, and never see the test rows",
    )
    return parser


def rmsle(price, estimate):
    return float(
        np.sqrt(np.mean(np.log(np.asarray(estimate) / np.asarray(price)) ** 2))
    )


def median_miss(price, estimate):
    return float(np.median(np.abs(np.asarray(estimate) / np.asarray(price) - 1)))
