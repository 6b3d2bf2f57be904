"""The Madrid paper's four-way ablation on the Ames sales, in one grid search."""

from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import Pipeline

from skhouse.datasets import load_ames
from skhouse.deep import BGRUCNNRegressor, CNNRegressor

X, y = load_ames(return_X_y=True)
# All four hold out the same sales, which only the adaptive loss needs.
shared = {"n_members": 1, "validation_fraction": 0.03, "n_iter_no_change": None}
networks = [cls(**shared, random_state=0) for cls in (CNNRegressor, BGRUCNNRegressor)]
search = GridSearchCV(
    Pipeline([("model", networks[0])]),
    {"model": networks, "model__loss": ["mse", "adaptive"]},
    scoring="neg_root_mean_squared_log_error",
    cv=ShuffleSplit(1, test_size=0.2, random_state=0),
    refit=False,
).fit(X, y)

# One split and one seed: small differences are chance.
print(f"{'network':18}{'loss':10}{'RMSLE':>6}")
results = search.cv_results_
for setting, score in zip(results["params"], results["mean_test_score"], strict=True):
    name = type(setting["model"]).__name__
    print(f"{name:18}{setting['model__loss']:10}{-score:6.3f}")

model = BGRUCNNRegressor(random_state=0).fit(X, y)
print(f"\n{'epoch':>5}{'MSE weight':>12}{'Dice weight':>13}{'validation MSE':>16}")
history = zip(model.loss_weights_, model.validation_curve_, strict=True)
for epoch, ((mse, dice), error) in enumerate(history, start=1):
    print(f"{epoch:5}{mse:12.2f}{dice:13.2f}{error:16.3f}")

weights = model.factor_weights_.sort_values(ascending=False)
print(f"\nThe agent raised {(weights > 1).sum()} of {len(weights)} columns. The ends:")
print(weights.iloc[[*range(5), *range(-5, 0)]].round(2).to_string())
last = model.history_[-1]
print(f"The B-GRU's last rate was {last['gru_rate_factor']:.2f} times the schedule's.")
