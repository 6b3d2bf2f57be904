import numpy as np
import pandas as pd
import pytest

from skhouse.preprocessing import TableEncoder


@pytest.mark.parametrize(("spread", "kept"), [(0.3, 0.97), (0.05, 0.5), (0.0, 0.0)])
def test_a_column_is_shrunk_by_its_own_variance(spread, kept):
    """With four sales a level and noise of 0.1, the share is 4s² / (4s² + 0.01)."""
    rng, building = np.random.default_rng(0), np.arange(4000) // 4
    X = pd.DataFrame({"building": building, "street": rng.integers(400, size=4000)})
    X = X.map("no. {}".format)
    log_price = rng.normal(0, spread, 1000)[building] + rng.normal(12, 0.1, 4000)
    encoder = TableEncoder(kinds=dict.fromkeys(X, "category")).fit(X, np.exp(log_price))
    effects = encoder.set_output(transform="pandas").transform(X)
    means = pd.Series(log_price).groupby(building).transform("mean")
    assert np.polyfit(means, effects["building_effect"], 1)[0] == pytest.approx(
        kept, abs=0.12
    )
    assert effects["street_effect"].std() < 0.006
