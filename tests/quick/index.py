from sklearn.linear_model import LinearRegression

ARGUMENTS = {"TimeAdjustedRegressor": {"regressor": LinearRegression()}}
