"""MetaPerceptron's network, whose weights a Mealpy search finds."""

from metaperceptron import MhaMlpRegressor

from benchmarks.peers import on_encoded_table

SEARCHES = {
    "GABPRegressor": "BaseGA",
    "PSOBPRegressor": "LDW_PSO",
    "SeagullBPRegressor": "OriginalSOA",
}


def network(search, generations=30, random_state=0):
    """Return a 20-unit tanh network searched by 50 candidates."""
    return MhaMlpRegressor(
        hidden_layers=(20,),
        act_names="Tanh",
        dropout_rates=None,
        optim=search,
        # Mealpy scores its first population before it counts generations.
        optim_params={"epoch": generations - 1, "pop_size": 50},
        obj_name="MSE",
        seed=random_state,
        verbose=False,
    )


def make(random_state=0, search="BaseGA"):
    return on_encoded_table(
        network(search, random_state=random_state), max_categories=100
    )
