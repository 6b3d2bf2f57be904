"""The study of An (2024): explain a price index by economic series.

It runs on a synthetic economy, or on a CSV file given as the argument, with columns
`date`, `hpi` and the drivers, in order of time.
"""

import itertools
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


def report(name, model, note=""):
    estimate = model.predict(X[n:])
    correlation = np.corrcoef(estimate, y[n:])[0, 1] if np.ptp(estimate) else np.nan
    print(f"{name:16}{error(estimate):6.3f}{correlation:13.3f}{note}")


print(f"{'':16}{'RMSE':>6}{'correlation':>13}")
networks = {}
for activation in "softplus", "tanh", "relu":
    model = MacroDNNRegressor(activation=activation, random_state=0)
    networks[activation] = model.fit(X[:n], y[:n])
    starts = error(model.predict_starts(X[n:]).T)
    spread = f"  (RMSE of single starts: {starts.min():.3f} to {starts.max():.3f})"
    report(activation, model, spread)
report("least squares", LinearRegression().fit(X[:n], y[:n]))
print(f"{'last value':16}{error(y.iloc[n - 1]):6.3f}")

grid = pd.DataFrame(
    index=pd.Index([1, 10, 50, 100], name="C"),
    columns=pd.Index([0.1, 0.5, 1], name="gamma"),
    dtype=float,
)
for C, gamma in itertools.product(grid.index, grid.columns):
    svr = MacroSVRRegressor(C=C, gamma=gamma).fit(X[:n], y[:n])
    grid.loc[C, gamma] = error(svr.predict(X[n:]))
print("\nThe SVR's RMSE", grid.round(3), sep="\n")

print("\nThe median generalized weight of each softplus start")
weights = generalized_weights(networks["softplus"], X[:n], by_start=True)
print(weights.groupby("start").median().agg(["min", "median", "max"]).T.round(2))
