from sklearn.linear_model import Ridge

ARGUMENTS = {
    "NarrowingSearchCV": {
        "estimator": Ridge(),
        "param_distributions": {"alpha": [0.1, 1.0]},
        "n_iter": 2,
        "cv": 2,
        # The checks expect the estimator's own error, not a summary of failed fits.
        "error_score": "raise",
    }
}
