"""RealMLP (pytabkit) with its tuned defaults on log price."""

import numpy as np
from pytabkit import RealMLP_TD_Regressor
from sklearn.base import BaseEstimator, RegressorMixin

from benchmarks.peers import dates_as_days


class RealMLP(RegressorMixin, BaseEstimator):
    def __init__(self, random_state=0):
        self.random_state = random_state

    def _prepare(self, X):
        # It takes no gaps among numbers.
        X = dates_as_days(X).fillna(self.fills_)
        return X.astype(dict.fromkeys(self.labels_, "category"))

    def fit(self, X, y):
        numbers = dates_as_days(X).select_dtypes(["number", "bool"])
        self.labels_ = [name for name in X if name not in numbers]
        self.fills_ = dict(numbers.median()) | dict.fromkeys(self.labels_, "missing")
        self.model_ = RealMLP_TD_Regressor(device="cpu", random_state=self.random_state)
        self.model_.fit(self._prepare(X), np.log(np.asarray(y)))
        return self

    def predict(self, X):
        return np.exp(self.model_.predict(self._prepare(X)))


make = RealMLP
