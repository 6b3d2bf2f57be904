import numpy as np
import pandas as pd
import pytest

from skhouse.datasets import make_sales


@pytest.fixture(scope="session")
def register():
    """Shuffled sales of two counties that move apart, a thin one, and ten of none."""
    counties = [
        ("Ash", 300, 0.1),
        ("Birch", 260, -0.05),
        ("Cedar", 30, 0),
        (None, 10, 0),
    ]
    markets = [
        make_sales(n, growth=growth, random_state=n).frame.assign(county=county)
        for county, n, growth in counties
    ]
    table = pd.concat(markets).drop(columns="parcel").sample(frac=1, random_state=0)
    table.index = 1000 + np.arange(len(table))
    return table.drop(columns="price"), table["price"]
