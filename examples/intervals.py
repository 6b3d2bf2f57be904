"""Give the papers' models 90% price intervals through MAPIE: pip install mapie"""

import numpy as np
from mapie.regression import CrossConformalRegressor

import skhouse
from skhouse.datasets import make_sales

X, y = make_sales(2000, return_X_y=True, random_state=0)
X = X.drop(columns="parcel")
# The rows are in random order. Later sales may be covered less often than these.
train, test = slice(1000), slice(1000, None)

models = [
    skhouse.GABPRegressor(random_state=0),
    skhouse.LionSwarmBPRegressor(random_state=0),
    skhouse.DeepMLPRegressor(random_state=0),
    skhouse.BGRUCNNRegressor(n_members=1, random_state=0),
]
print(f"{'model':22}{'covered':>8}{'width / value':>15}")
for model in models:
    # "gamma" scores relative misses, so a dearer home gets a wider interval.
    conformal = CrossConformalRegressor(
        model, confidence_level=0.9, conformity_score="gamma", cv=3, random_state=0
    ).fit_conformalize(X[train], y[train])
    value, bounds = conformal.predict_interval(X[test])
    low, high = bounds[:, :, 0].T
    covered, width = y[test].between(low, high).mean(), np.median((high - low) / value)
    print(f"{type(model).__name__:22}{covered:8.1%}{width:15.1%}")
