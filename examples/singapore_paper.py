"""The study of Hu (2025) on the Ames sales: four networks and a random forest."""

import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from skhouse import (
    BPRegressor,
    LionSwarmBPRegressor,
    PSOBPRegressor,
    SeagullBPRegressor,
)
from skhouse.datasets import load_ames
from skhouse.feature_selection import grey_relational_grade
from skhouse.preprocessing import TableEncoder

X, y = load_ames(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)

# The grey relational analysis picks the seven inputs, from the training sales alone.
inputs = make_pipeline(
    TableEncoder(max_one_hot=0), MinMaxScaler(), SelectKBest(grey_relational_grade, k=7)
)
train, test = inputs.fit_transform(X_train, y_train), inputs.transform(X_test)
grades = pd.Series(inputs[-1].scores_, inputs[0].get_feature_names_out())
print("Grey relational grades\n" + grades.nlargest(7).round(3).to_string())

network = {
    "hidden_layer_sizes": 20,
    "encoder": "passthrough",
    "log_target": False,
    "random_state": 0,
}
swarm = network | {
    "population_size": 50,
    "n_generations": 300,  # The paper ran 60,000.
    "weight_bounds": (-5, 5),
    "solve_output": False,
    "solver": None,
}
models = {
    "BP": BPRegressor(solver="gd", alpha=0, **network),
    "PSO-BP": PSOBPRegressor(**swarm),
    "LSO-BP": LionSwarmBPRegressor(variant="lso", **swarm),
    "SLSO-BP": LionSwarmBPRegressor(variant="slso", **swarm),
    "random forest": RandomForestRegressor(random_state=0),
    # The paper compares neither of these.
    "seagulls alone": SeagullBPRegressor(**swarm),
    "SLSO-BP, refined": LionSwarmBPRegressor(20, random_state=0),
}


def scores(prices, estimates):
    rmse = root_mean_squared_error(prices, estimates)
    return f"{r2_score(prices, estimates):10.3f}{rmse:10,.0f}"


# One split and one seed: small differences are chance.
print(f"\n{'':18}{'train R2':>10}{'RMSE':>10}{'test R2':>10}{'RMSE':>10}")
for name, regressor in models.items():
    model = TransformedTargetRegressor(regressor, transformer=MinMaxScaler())
    model.fit(train, y_train)
    fitted, predicted = model.predict(train), model.predict(test)
    print(f"{name:18}{scores(y_train, fitted)}{scores(y_test, predicted)}")

# Our defaults, on every column of the raw table.
model = LionSwarmBPRegressor(random_state=0).fit(X_train, y_train)
fitted, predicted = model.predict(X_train), model.predict(X_test)
print(f"{'all columns':18}{scores(y_train, fitted)}{scores(y_test, predicted)}")
