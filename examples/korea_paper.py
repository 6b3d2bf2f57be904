"""The study of An (2024): explain an index by its drivers, beside two baselines.

It runs on a synthetic economy, or on a CSV file given as the argument, with columns
`date`, `hpi` and the drivers, in order of time.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from skhouse.datasets import make_macro
from skhouse.inspection import generalized_weights
from skhouse.macro import MacroDNNRegressor, MacroSVRRegressor

if sys.argv[1:] and sys.argv[1].endswith(".csv"):
    X = pd.read_csv(sys.argv[1], index_col="date")
    y = X.pop("hpi")
else:
    X, y = make_macro(return_X_y=True, random_state=0)
n = int(0.8 * len(y))


def error(estimate):
    """Return the RMSE on the last fifth, in ranges of the index, as the paper does."""
    return np.sqrt(np.mean((estimate - y[n:].to_numpy()) ** 2, axis=-1)) / np.ptp(y)


networks = {}
for activation in "softplus", "tanh", "relu":
    model = MacroDNNRegressor(activation=activation, random_state=0)
    networks[activation] = model.fit(X[:n], y[:n])
    starts = error(model.predict_starts(X[n:]).T)
    print(
        f"{activation:16}{error(model.predict(X[n:])):.3f}"
        f"  (single starts: {starts.min():.3f} to {starts.max():.3f})"
    )
others = {f"SVR, gamma {g}": MacroSVRRegressor(gamma=g) for g in (0.1, 0.5, 1)}
for name, model in (others | {"least squares": LinearRegression()}).items():
    print(f"{name:16}{error(model.fit(X[:n], y[:n]).predict(X[n:])):.3f}")
print(f"{'last value':16}{error(y.iloc[n - 1]):.3f}")

print("\nThe median generalized weight of each softplus start")
weights = generalized_weights(networks["softplus"], X[:n], by_start=True)
print(weights.groupby("start").median().agg(["min", "median", "max"]).T.round(2))
