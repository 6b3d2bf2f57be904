"""The deep networks' speed: against plain skorch, by table size, and for one row."""

import argparse

import numpy as np
import pandas as pd
import torch
from skorch import NeuralNetRegressor
from torch import nn

from benchmarks.running import print_table, seconds
from benchmarks.tasks import rmsle
from skhouse.datasets import load_ames, make_sales
from skhouse.deep import BGRUCNNRegressor, CNNRegressor, DeepMLPRegressor

REGRESSORS = DeepMLPRegressor, CNNRegressor, BGRUCNNRegressor
N_FEATURES, WIDTH, EPOCHS, RATE = 20, 64, 5, 0.002


def plain_skorch(batch_size, device):
    torch.manual_seed(0)
    module = nn.Sequential(
        nn.Linear(N_FEATURES, WIDTH),
        nn.ReLU(),
        nn.Linear(WIDTH, WIDTH),
        nn.ReLU(),
        nn.Linear(WIDTH, 1),
        nn.Flatten(0),
    )
    return NeuralNetRegressor(
        module,
        optimizer=torch.optim.Adam,
        lr=RATE,
        max_epochs=EPOCHS,
        batch_size=batch_size,
        iterator_train__shuffle=True,
        train_split=None,
        device=device,
        verbose=0,
    )


def same_network(batch_size, device):
    return DeepMLPRegressor(
        (WIDTH, WIDTH),
        n_frequencies=0,
        n_members=1,
        linear_skip=False,
        loss="mse",
        alpha=0,
        max_iter=EPOCHS,
        batch_size=batch_size,
        learning_rate=RATE,
        schedule="constant",
        encoder="passthrough",
        device=device,
        random_state=0,
    )


def against_skorch(arguments):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((15_000, N_FEATURES), dtype=np.float32)
    y = (np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * X[:, 3]) / np.float32(1.25)
    table = pd.DataFrame().rename_axis("batch size")
    for batch_size in 32, 128, 512:
        for name, make in ("skorch", plain_skorch), ("skhouse", same_network):
            models = [make(batch_size, arguments.device) for _ in range(3)]
            table.loc[batch_size, f"{name}, seconds"] = min(
                seconds(model.fit, X[:10_000], y[:10_000]) for model in models
            )
            table.loc[batch_size, f"{name}, R2"] = models[0].score(
                X[10_000:], y[10_000:]
            )
    table["speed-up"] = table["skorch, seconds"] / table["skhouse, seconds"]
    print_table(f"The same network for {EPOCHS} epochs of 10,000 rows", table)


def by_size(arguments):
    X, y = make_sales(max(arguments.rows) + 5_000, return_X_y=True, random_state=0)
    order = np.random.default_rng(0).permutation(len(y))
    X, y = X.drop(columns="parcel").iloc[order], y.iloc[order]
    table = pd.DataFrame().rename_axis("sales")
    for n in arguments.rows:
        for regressor in DeepMLPRegressor, BGRUCNNRegressor:
            model = regressor(device=arguments.device, random_state=0)
            name = regressor.__name__
            table.loc[n, f"{name}, seconds"] = seconds(model.fit, X[:n], y[:n])
            error = rmsle(y[-5_000:], model.predict(X[-5_000:]))
            table.loc[n, f"{name}, RMSLE"] = error
    print_table("Defaults on a synthetic market", table)


def one_row(arguments):
    tables = {
        "synthetic": make_sales(2_000, return_X_y=True, random_state=0),
        "Ames": load_ames(return_X_y=True),
    }
    table = pd.DataFrame()
    for name, (X, y) in tables.items():
        for regressor in REGRESSORS:
            model = regressor(max_iter=1, device=arguments.device).fit(X, y)
            times = [seconds(model.predict, X[i : i + 1]) for i in range(30)]
            label = f"{name}, {X.shape[1]} columns"
            table.loc[regressor.__name__, label] = 1000 * np.median(times)
    print_table("Milliseconds to price one raw row", table, digits=1)


def wide_network(arguments):
    X, y = make_sales(20_000, return_X_y=True, random_state=0)
    model = DeepMLPRegressor(
        (900, 150, 700, 550, 950, 950),
        batch_size=550,
        max_iter=10,
        device=arguments.device,
    )
    taken = seconds(model.fit, X, y)
    print(f"\nThe Helsinki paper's layers, 10 epochs of 20,000 sales: {taken:.2f} s")


PARTS = {
    "skorch": against_skorch,
    "size": by_size,
    "row": one_row,
    "wide": wide_network,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rows", nargs="+", type=int, default=[400, 20_000, 200_000])
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    for regressor in REGRESSORS:  # The first fit of a process loads parts of torch.
        regressor(max_iter=1, device=arguments.device).fit([[1], [2]], [3, 4])
    for part in arguments.parts:
        PARTS[part](arguments)


if __name__ == "__main__":
    main()
