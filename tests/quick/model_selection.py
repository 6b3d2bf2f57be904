from sklearn.linear_model import Ridge

from skhouse import BPRegressor

ARGUMENTS = {
    "NarrowingSearchCV": {
        "estimator": Ridge(),
        "param_distributions": {"alpha": [0.1, 1.0]},
        "n_iter": 2,
        "cv": 2,
        # The checks expect the estimator's own error, not a summary of failed fits.
        "error_score": "raise",
    },
    "RegionalRegressor": {
        "regressor": BPRegressor(max_iter=15, random_state=0),
        "by": 0,
        "min_sales": 5,  # So that the checks' tables of whole numbers have regions.
    },
}
