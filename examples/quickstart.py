"""Price the Ames sales with seven models, straight from the raw table."""

import time

import numpy as np
from sklearn.model_selection import train_test_split

import skhouse
from skhouse.datasets import load_ames

X, y = load_ames(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

models = [
    skhouse.BPRegressor(random_state=0),
    skhouse.GABPRegressor(random_state=0),
    skhouse.PSOBPRegressor(random_state=0),
    skhouse.LionSwarmBPRegressor(random_state=0),
    skhouse.SeagullBPRegressor(random_state=0),
    skhouse.DeepMLPRegressor(random_state=0),
    skhouse.ComparablesRegressor(random_state=0),
]
print(f"Trained on {len(X_train):,} sales, tested on {len(X_test):,}")
print(f"{'model':24}{'RMSLE':>7}{'median miss':>13}{'seconds':>9}")
for model in models:
    start = time.perf_counter()
    ratio = model.fit(X_train, y_train).predict(X_test) / y_test
    seconds = time.perf_counter() - start
    rmsle, miss = np.sqrt(np.mean(np.log(ratio) ** 2)), np.median(abs(ratio - 1))
    print(f"{type(model).__name__:24}{rmsle:7.3f}{miss:13.1%}{seconds:9.1f}")
