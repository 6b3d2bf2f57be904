import pytest

from skhouse import BPRegressor, ComparablesRegressor
from skhouse.datasets import make_sales


@pytest.fixture(scope="session")
def market():
    """2,000 sales to train on and 1,000 more, of a market that rises 8% a year."""
    X, y = make_sales(3000, return_X_y=True, growth=0.08, random_state=0)
    X = X.drop(columns="parcel")
    return X[:2000], y[:2000], X[2000:], y[2000:]


@pytest.fixture(params=["network", "comparables"])
def new_model(request):
    """Makes one of the two kinds of model: these slips are mended for all alike."""
    if request.param == "network":
        return lambda **options: BPRegressor(random_state=0, **options)
    quick = {"max_iter": 40, "n_trees": 30, "n_members": 1, "random_state": 0}
    return lambda **options: ComparablesRegressor(**quick | options)
