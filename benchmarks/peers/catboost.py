"""CatBoost with its defaults on log price; strings are categories, dates numbers."""

import numpy as np
from catboost import CatBoostRegressor
from sklearn.base import BaseEstimator, RegressorMixin

from benchmarks.peers import dates_as_days


class CatBoost(RegressorMixin, BaseEstimator):
    def __init__(self, random_state=0):
        self.random_state = random_state

    def _prepare(self, X):
        return dates_as_days(X).fillna(dict.fromkeys(self.labels_, "missing"))

    def fit(self, X, y):
        self.labels_ = list(X.select_dtypes(exclude=["number", "bool", "datetime"]))
        self.model_ = CatBoostRegressor(
            random_seed=self.random_state, verbose=False, allow_writing_files=False
        ).fit(self._prepare(X), np.log(y), cat_features=self.labels_)
        return self

    def predict(self, X):
        return np.exp(self.model_.predict(self._prepare(X)))


make = CatBoost
