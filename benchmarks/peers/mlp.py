"""scikit-learn's network on an imputed, scaled and one-hot encoded table."""

from sklearn.neural_network import MLPRegressor

from benchmarks.peers import on_encoded_table


def make(random_state=0):
    network = MLPRegressor(early_stopping=True, random_state=random_state)
    # Uncapped, thousands of street and block columns would flatter our timings.
    return on_encoded_table(network, max_categories=100)
