# Fifteen steps would not converge; a loose stop ends after a hundred or two instead.
ARGUMENTS = {"MacroDNNRegressor": {"max_iter": 10_000, "stall": 0.9, "n_starts": 3}}
