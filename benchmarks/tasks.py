"""The twelve tasks: eight public tables, split at random and, if dated, in time."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

TASKS = [
    "king_county/random",
    "king_county/future",
    "singapore/random",
    "singapore/future",
    "seattle/random",
    "seattle/future",
    "ames/random",
    "ames/future",
    "california/random",
    "madrid/random",
    "helsinki/random",
    "taiwan/random",
]
CODE_COLUMNS = ["zipcode", "area", "postcode", "MS SubClass"]


@dataclass
class Task:
    name: str
    X_train: pd.DataFrame
    X_test: pd.DataFrame
    y_train: pd.Series
    y_test: pd.Series


def read_table(data, table):
    """Return the inputs and prices of one table under ``data/sales``."""
    path = Path(data, "sales", f"{table}.csv.gz")
    X = pd.read_csv(path, dtype=dict.fromkeys(CODE_COLUMNS, str))
    if "date" in X:
        X["date"] = pd.to_datetime(X["date"])
    return X.drop(columns=["price", "parcel"], errors="ignore"), X["price"]


def split(name, X, y, seed=0):
    if name.endswith("/random"):
        return Task(name, *train_test_split(X, y, test_size=0.2, random_state=seed))
    later = X["date"] > X["date"].quantile(0.8, interpolation="lower")
    return Task(name, X[~later], X[later], y[~later], y[later])


def load_tasks(arguments):
    """Yield the tasks that the command line asks for."""
    for name in TASKS:
        if not any(part in name for part in arguments.tasks):
            continue
        task = split(name, *read_table(arguments.data, name.partition("/")[0]))
        if arguments.validation:
            task = split(name, task.X_train, task.y_train, seed=1)
        yield task


def task_parser(description):
    """Return a command-line parser with the options that `load_tasks` reads."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", required=True, help="folder that holds sales/")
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
