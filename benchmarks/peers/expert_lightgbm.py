"""LightGBM as a skilled valuer would set it up: a trend, and the neighbours' prices."""

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import KFold, cross_val_predict

from skhouse._tables._names import coordinate_names

NEIGHBOURS = 5, 15, 50


class ExpertLightGBM(RegressorMixin, BaseEstimator):
    def __init__(self, random_state=0):
        self.random_state = random_state

    def fit(self, X, y):
        labels = X.select_dtypes(exclude=["number", "datetime"])
        self.dtypes_ = labels.astype("category").dtypes.to_dict()
        table, target = self._table(X), np.log(y).to_numpy()
        folds = KFold(5, shuffle=True, random_state=self.random_state)
        residual = target - cross_val_predict(
            self._trees(100, 0.1), table, target, cv=folds
        )
        self.levels_ = None
        if "date" in X:
            self.levels_ = pd.Series(residual).groupby(self._months(X)).mean()
            target, residual = target - self._level(X), residual - self._level(X)
        self.pair_ = coordinate_names(list(X))
        if self.pair_:
            self.squeeze_ = np.cos(np.radians(X[self.pair_[0]].median()))
            self.tree_ = KDTree(self._points(X))
            self.known_ = {"residual": residual, "price": target}
        self.model_ = self._trees(400 if len(X) < 5000 else 1000, 0.03)
        self.model_.fit(table.assign(**self._nearby(X, own=True)), target)
        return self

    def predict(self, X):
        table = self._table(X).assign(**self._nearby(X, own=False))
        return np.exp(self.model_.predict(table) + self._level(X))

    def _trees(self, count, rate):
        return LGBMRegressor(
            n_estimators=count,
            learning_rate=rate,
            num_leaves=63 if count >= 1000 else 15,
            colsample_bytree=0.6,
            random_state=self.random_state,
            verbose=-1,
        )

    def _table(self, X):
        """Give labels in their sorted order: splits on many levels overfit."""
        codes = {
            name: dtype.categories.get_indexer(X[name])
            for name, dtype in self.dtypes_.items()
        }
        return X.drop(columns="date", errors="ignore").assign(**codes)

    def _months(self, X):
        return (12 * X["date"].dt.year + X["date"].dt.month).to_numpy()

    def _level(self, X):
        if self.levels_ is None:
            return 0
        months, recent = self._months(X), self.levels_.iloc[-24:]
        ahead = np.maximum(months - recent.index[-1], 0)
        slope = np.polyfit(recent.index, recent, 1)[0]
        return np.interp(months, self.levels_.index, self.levels_) + slope * ahead

    def _points(self, X):
        return X[list(self.pair_)].fillna(0).to_numpy() * [1, self.squeeze_]

    def _nearby(self, X, own):
        if not self.pair_:
            return {}
        rows = self.tree_.query(self._points(X), max(NEIGHBOURS) + own)[1]
        if own:
            itself = rows == np.arange(len(X))[:, None]
            itself[~itself.any(axis=1), -1] = True
            rows = rows[~itself].reshape(len(X), -1)
        return {
            f"{name}_of_{k}": values[rows[:, :k]].mean(axis=1)
            for name, values in self.known_.items()
            for k in NEIGHBOURS
        }


make = ExpertLightGBM
