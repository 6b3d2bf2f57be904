"""Cross-validate the papers' networks and the comparables on the raw Ames table."""

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline

import skhouse
from skhouse.datasets import load_ames
from skhouse.model_selection import compare_models
from skhouse.preprocessing import TableEncoder

X, y = load_ames(return_X_y=True)

boosting = TransformedTargetRegressor(
    HistGradientBoostingRegressor(random_state=0), func=np.log, inverse_func=np.exp
)
regressors = [
    skhouse.BPRegressor,
    skhouse.GABPRegressor,
    skhouse.LionSwarmBPRegressor,
    skhouse.SeagullBPRegressor,
    skhouse.BGRUCNNRegressor,
    skhouse.ComparablesRegressor,
]
models = {"histogram boosting": make_pipeline(TableEncoder(), boosting)}
models |= {cls.__name__: cls(random_state=0) for cls in regressors}
table = compare_models(models, X, y, cv=3)

print(f"\n{len(X):,} sales, each valued by a model that was fitted on two other folds")
print(f"{'model':22}{'RMSLE':>7}{'behind the best':>18}{'R2':>7}{'seconds a fit':>15}")
for row in table.itertuples():
    margin = row.difference_high - row.difference
    behind = f"{row.difference:.3f} +/- {margin:.3f}" if row.difference else ""
    print(
        f"{row.Index:22}{row.rmsle:7.3f}{behind:>18}{row.r2:7.3f}{row.fit_time:15.1f}"
    )
print("Where the 95% margin exceeds the gap, these sales do not tell the two apart.")
