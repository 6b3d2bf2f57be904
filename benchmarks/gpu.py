"""Fit on the CPU and on a GPU of the same machine, and compare error and time."""

import pandas as pd
import torch

from benchmarks.running import make_model, print_table, seconds
from benchmarks.tasks import rmsle
from skhouse.datasets import make_sales

PURE_SEARCH = {"solver": None, "solve_output": False, "n_generations": 200}
HELSINKI = {
    "hidden_layer_sizes": (900, 150, 700, 550, 950, 950),
    "n_members": 1,
    "max_iter": 3,
}
MODELS = {
    "BPRegressor": {},
    "LionSwarmBPRegressor": {},
    "GABPRegressor, pure search": PURE_SEARCH,
    "DeepMLPRegressor": {},
    "DeepMLPRegressor, Helsinki's layers": HELSINKI,
    "CNNRegressor": {},
    "BGRUCNNRegressor": {},
    "ComparablesRegressor": {},
}

if __name__ == "__main__":
    X, y = make_sales(110_000, return_X_y=True, random_state=0)
    table = pd.DataFrame()
    for label, options in MODELS.items():
        for device in "cpu", "cuda":
            model = make_model(label.partition(",")[0]).set_params(
                device=device, **options
            )
            model.fit(X[:100], y[:100])  # Loads the libraries.
            table.loc[label, f"{device}, seconds"] = seconds(
                model.fit, X[:100_000], y[:100_000]
            )
            table.loc[label, f"{device}, RMSLE"] = rmsle(
                y[100_000:], model.predict(X[100_000:])
            )
    print_table(f"100,000 synthetic sales; {torch.cuda.get_device_name()}", table)
