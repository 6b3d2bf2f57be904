"""The same network, batches and epochs in plain skorch and in DeepMLPRegressor."""

import numpy as np
import pandas as pd
import torch
from skorch import NeuralNetRegressor
from torch import nn

from benchmarks.running import print_table, seconds
from skhouse.deep import DeepMLPRegressor

N_FEATURES, WIDTH, EPOCHS, RATE = 20, 64, 5, 0.002


def plain_skorch(batch_size):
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
        verbose=0,
    )


def same_network(batch_size):
    return DeepMLPRegressor(
        (WIDTH, WIDTH),
        n_frequencies=0,
        n_members=1,
        linear_skip=False,
        loss="mse",
        solver="adam",
        alpha=0,
        max_iter=EPOCHS,
        batch_size=batch_size,
        learning_rate=RATE,
        schedule="constant",
        encoder="passthrough",
        random_state=0,
    )


def against_skorch():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((15_000, N_FEATURES), dtype=np.float32)
    y = (np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * X[:, 3]) / np.float32(1.25)
    table = pd.DataFrame().rename_axis("batch size")
    for batch_size in 32, 128, 512:
        for name, make in ("skorch", plain_skorch), ("skhouse", same_network):
            models = [make(batch_size) for _ in range(3)]
            table.loc[batch_size, f"{name}, seconds"] = min(
                seconds(model.fit, X[:10_000], y[:10_000]) for model in models
            )
            table.loc[batch_size, f"{name}, R2"] = models[0].score(
                X[10_000:], y[10_000:]
            )
    table["speed-up"] = table["skorch, seconds"] / table["skhouse, seconds"]
    print_table(f"The same network for {EPOCHS} epochs of 10,000 rows", table)


if __name__ == "__main__":
    DeepMLPRegressor(max_iter=1).fit([[1], [2]], [3, 4])  # Loads parts of torch.
    against_skorch()
