ARGUMENTS = {"ComparablesRegressor": {"max_iter": 30, "n_trees": 10, "n_members": 1}}
