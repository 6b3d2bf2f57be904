"""The Helsinki paper on the Ames sales: its two networks, its tuning, our defaults."""

import time

import numpy as np
from scipy.stats import loguniform
from sklearn import metrics
from sklearn.model_selection import ShuffleSplit, train_test_split

from skhouse.datasets import load_ames
from skhouse.deep import DeepMLPRegressor
from skhouse.model_selection import LayerSizes, NarrowingSearchCV

X, y = load_ames(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)

plain = {
    "n_frequencies": 0,
    "n_members": 1,
    "linear_skip": False,
    "loss": "mse",
    "alpha": 0,
    "validation_fraction": 0.08,
    "max_iter": 25,  # Few epochs and few trials keep the example short.
    "random_state": 0,
}
baseline = DeepMLPRegressor((128,) * 6, batch_size=128, learning_rate=0.001, **plain)
models = {
    "the paper's baseline": baseline,
    "the paper's winner": DeepMLPRegressor(
        (900, 150, 700, 550, 950, 950),
        batch_size=550,
        learning_rate=0.0012,
        dropout=0.005,
        **plain,
    ),
    "tuned the paper's way": NarrowingSearchCV(
        baseline,
        {
            "hidden_layer_sizes": LayerSizes(depth=[1, 2, 3], width=range(16, 129)),
            "learning_rate": loguniform(1e-4, 1e-2),
            "activation": ["relu", "elu", "tanh"],
        },
        n_iter=12,
        scoring="neg_mean_absolute_percentage_error",
        cv=ShuffleSplit(1, test_size=0.2, random_state=0),
        random_state=0,
    ),
    "our defaults": DeepMLPRegressor(random_state=0),
}
print(f"{'':24}{'min-max scaled MSE':>20}{'relative':>10}")
print(f"{'model':24}{'train':>10}{'test':>10}{'error':>10}{'MAE':>8}{'R2':>7}{'s':>6}")
for name, model in models.items():
    start = time.perf_counter()
    estimate = model.fit(X_train, y_train).predict(X_test)
    seconds, squared_range = time.perf_counter() - start, np.ptp(y_train) ** 2.0
    train = metrics.mean_squared_error(y_train, model.predict(X_train)) / squared_range
    test = metrics.mean_squared_error(y_test, estimate) / squared_range
    print(
        f"{name:24}{train:10.5f}{test:10.5f}"
        f"{metrics.mean_absolute_percentage_error(y_test, estimate):10.1%}"
        f"{metrics.mean_absolute_error(y_test, estimate):8,.0f}"
        f"{metrics.r2_score(y_test, estimate):7.3f}{seconds:6.1f}"
    )
