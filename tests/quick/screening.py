from skhouse import BPRegressor

ARGUMENTS = {
    "ScreenedRegressor": {"regressor": BPRegressor(max_iter=15, random_state=0)}
}
