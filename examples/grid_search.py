"""All the regressors behind MinMaxScaler in one Pipeline, under GridSearchCV."""

from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler

import skhouse
from skhouse.datasets import make_sales
from skhouse.preprocessing import TableEncoder

X, y = make_sales(600, return_X_y=True, random_state=0)
X = X.drop(columns="parcel")

small_networks = [
    skhouse.BPRegressor(random_state=0),
    skhouse.GABPRegressor(random_state=0),
    skhouse.PSOBPRegressor(random_state=0),
    skhouse.LionSwarmBPRegressor(random_state=0),
    skhouse.SeagullBPRegressor(random_state=0),
]
others = [
    skhouse.DeepMLPRegressor(random_state=0),
    skhouse.CNNRegressor(random_state=0),
    skhouse.BGRUCNNRegressor(random_state=0),
    # Behind a scaler it finds no coordinates or date. It does better on the raw table.
    skhouse.ComparablesRegressor(random_state=0),
    # These two are made to explain an index, so they take no log unless told to.
    skhouse.MacroDNNRegressor(log_target=True, n_starts=2, random_state=0),
    skhouse.MacroSVRRegressor(log_target=True),
]
steps = [("table", TableEncoder()), ("scale", MinMaxScaler()), ("model", others[0])]
search = GridSearchCV(
    Pipeline(steps),
    [
        {"model": small_networks, "model__hidden_layer_sizes": [4, 16]},
        {"model": others},
    ],
    scoring="neg_root_mean_squared_log_error",
    cv=KFold(2, shuffle=True, random_state=0),
    error_score="raise",
).fit(X, y)

results = search.cv_results_
print(f"{'model':22}{'units':>6}{'RMSLE':>7}")
for row in results["rank_test_score"].argsort():
    setting, score = results["params"][row], results["mean_test_score"][row]
    units = setting.get("model__hidden_layer_sizes", "")
    print(f"{type(setting['model']).__name__:22}{units:>6}{-score:7.3f}")
print("\nThe winner's values for three homes:", search.predict(X[:3]).round())
