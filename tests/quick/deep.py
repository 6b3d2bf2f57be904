SMALL = {"n_members": 1, "max_iter": 6, "alpha": 0.1}
ARGUMENTS = {
    "DeepMLPRegressor": SMALL | {"hidden_layer_sizes": (16,)},
    "CNNRegressor": SMALL | {"hidden_layer_sizes": (16,), "n_filters": 8},
    "BGRUCNNRegressor": SMALL | {"hidden_layer_sizes": (16,)},
}
