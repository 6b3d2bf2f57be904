"""The study of Hu (2025) on synthetic sales: swarms alone, and with our defaults."""

from functools import partial

from sklearn.metrics import mean_absolute_percentage_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from skhouse import (
    BPRegressor,
    LionSwarmBPRegressor,
    PSOBPRegressor,
    SeagullBPRegressor,
)
from skhouse.datasets import make_sales
from skhouse.preprocessing import TableEncoder

X, y = make_sales(1000, return_X_y=True, random_state=0)
X = X.drop(columns="parcel")

network = {"hidden_layer_sizes": 20, "encoder": "passthrough", "log_target": False}
swarm_alone = network | {
    "population_size": 50,
    "n_generations": 300,  # The paper ran 60,000.
    "weight_bounds": (-5, 5),
    "solve_output": False,
    "solver": None,
}
contenders = {
    "back-propagation": (BPRegressor, network | {"solver": "gd"}),
    "particle swarm": (PSOBPRegressor, swarm_alone),
    "lion swarm": (partial(LionSwarmBPRegressor, variant="lso"), swarm_alone),
    "spiral lion swarm": (LionSwarmBPRegressor, swarm_alone),
    "seagulls": (SeagullBPRegressor, swarm_alone),
}


def error(model):
    estimate = model.fit(X[:500], y[:500]).predict(X[500:])
    return mean_absolute_percentage_error(y[500:], estimate)


# One split and one seed: small differences are chance.
print(f"{'relative error':20}{'as in the paper':>16}{'our defaults':>14}")
for name, (build, protocol) in contenders.items():
    as_published = make_pipeline(
        TableEncoder(), MinMaxScaler(), build(**protocol, random_state=0)
    )
    print(f"{name:20}{error(as_published):16.1%}{error(build(random_state=0)):14.1%}")
