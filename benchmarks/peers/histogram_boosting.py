"""scikit-learn's histogram boosting, on the table as `MLPRegressor` gets it."""

from sklearn.ensemble import HistGradientBoostingRegressor

from benchmarks.peers import on_encoded_table


def make(random_state):
    trees = HistGradientBoostingRegressor(random_state=random_state)
    return on_encoded_table(trees, max_categories=100)
