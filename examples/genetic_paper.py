"""The study of Sun (2019) on synthetic sales: a genetic start against a random one."""

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import mean_absolute_percentage_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from skhouse import BPRegressor, GABPRegressor
from skhouse.datasets import make_sales
from skhouse.preprocessing import TableEncoder

X, y = make_sales(1000, return_X_y=True, random_state=0)
X = X.drop(columns="parcel")

network = {
    "hidden_layer_sizes": 8,
    "solver": "gd",
    "alpha": 0,
    "target_error": 0.1,  # A training R2 of 0.9.
    "encoder": "passthrough",
    "log_target": False,
}
search = {
    "population_size": 60,
    "n_generations": 7,
    "weight_bounds": (-1, 1),
    "solve_output": False,
}


def scaled(model):
    model = TransformedTargetRegressor(model, transformer=MinMaxScaler())
    return make_pipeline(TableEncoder(), MinMaxScaler(), model)


def models(seed):
    def genetic(rate, n_mate_candidates=4):
        mating = {"crossover_rate": rate, "n_mate_candidates": n_mate_candidates}
        return scaled(GABPRegressor(**network, **search, **mating, random_state=seed))

    rates = 0.06, 0.1, 0.15, 0.2
    return {
        "the paper's baseline": scaled(BPRegressor(**network, random_state=seed)),
        **{f"its GA-BP, crossover rate {rate}": genetic(rate) for rate in rates},
        "rate 0.2, mates at random": genetic(0.2, n_mate_candidates=1),
        "our defaults, random start": BPRegressor(random_state=seed),
        "our defaults, genetic start": GABPRegressor(random_state=seed),
    }


errors = {}
for seed in range(5):
    for name, model in models(seed).items():
        estimate = model.fit(X[:500], y[:500]).predict(X[500:])
        error = mean_absolute_percentage_error(y[500:], estimate)
        errors.setdefault(name, []).append(error)

print(f"{'relative error, five seeds':32}{'mean':>7}{'best':>7}{'worst':>7}")
for name, values in errors.items():
    print(f"{name:32}{np.mean(values):7.1%}{min(values):7.1%}{max(values):7.1%}")
