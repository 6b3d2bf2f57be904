"""One model per region, from a Dask frame. `test_dask.py` does it on a cluster."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import make_pipeline

from skhouse import BPRegressor, ComparablesRegressor
from skhouse.model_selection import RegionalRegressor, _regional_dask
from skhouse.screening import ScreenedRegressor

NETWORK = BPRegressor(max_iter=5, random_state=0)


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def lazy(X, y, n=4):
    sales = dd.from_pandas(X.assign(price=y), npartitions=n, sort=False)
    return sales.drop(columns="price"), sales["price"]


def means():
    return RegionalRegressor(DummyRegressor(), "county", min_sales=2)


# Under pandas 2, Dask warns when it reads the empty file together with another.
@pytest.mark.filterwarnings("ignore:.*concatenation with empty:FutureWarning:dask")
def test_files_saved_in_different_ways_give_the_local_results(register, tmp_path):
    X, y = register
    y = y.mask(y.index % 200 == 7, 1)
    sales = X.assign(price=y, label=0, position=X["size"] > 90, unused="x")
    sales = sales.sort_values("district").reset_index(drop=True)
    for number, rows in enumerate(
        [slice(200), slice(0), slice(200, 210), slice(210, 600)]
    ):
        part = sales[rows].astype({"district": str}).astype({"district": "category"})
        part.to_parquet(tmp_path / f"{number}.parquet", index=False)
    frame = dd.read_parquet(tmp_path)
    columns = [*X, "label", "position"]
    model = RegionalRegressor(NETWORK, "county", max_fallback_sales=150)
    local = clone(model).fit(sales[columns], sales["price"])
    model.fit(frame[columns], frame["price"])
    assert_allclose(
        model.predict(frame[columns]).compute(), local.predict(sales[columns])
    )
    assert_frame_equal(model.regions_, local.regions_)
    assert model.ignored_sales_.tolist() == np.flatnonzero(sales["price"] == 1).tolist()
    assert model.score(frame[columns], frame["price"]) == pytest.approx(
        local.score(sales[columns], sales["price"])
    )


def test_a_task_holds_one_region_or_a_few_thin_ones(monkeypatch):
    sizes = dict(zip("abcdefghijkl", [20] * 6 + [4] * 6, strict=True))
    X = pd.DataFrame({"county": np.repeat(list(sizes), list(sizes.values()))})
    X, held, fit = X.sample(frac=1, random_state=0), [], _regional_dask._fit_partition

    def watched(*arguments):
        held.append("".join(sorted(set(arguments[-1].iloc[:, 0]))))
        return fit(*arguments)

    monkeypatch.setattr(_regional_dask, "_fit_partition", watched)
    means().set_params(min_sales=5, max_fallback_sales=12).fit(*lazy(X, 1.0))
    assert sorted(held) == [*"abcdef", "gh", "ijk", "l"]


@pytest.mark.parametrize("n_partitions", [1, 3])
@pytest.mark.parametrize("counties", ["aaaaa", "abcde", "abab?"])
def test_any_number_of_regions_and_partitions(counties, n_partitions):
    X, y = pd.DataFrame({"county": list(counties)}), [1.0, 2, 4, 8, 16]
    model = means().fit(*lazy(X, y, n_partitions))
    assert_allclose(model.predict(X), means().fit(X, y).predict(X))


def test_a_partition_may_have_its_columns_in_another_order():
    X, y = pd.DataFrame({"county": list("abab"), "street": "a"}), [1.0, 10, 3, 30]
    homes = dd.from_map(pd.DataFrame, [X[:2], X.iloc[2:, ::-1]], meta=X[:0])
    assert means().fit(homes, lazy(X, y, 2)[1]).predict(X[:2]).tolist() == [2, 20]


def test_predict_reads_nothing_until_it_is_computed():
    X = pd.DataFrame({"county": list("abab")}, [4, 4, 9, 2])
    model, reads = means().fit(X, [1, 10, 3, 30]), []

    def read(part):
        reads.append(len(part))
        return part

    homes = dd.from_map(read, [X[:3], X[:0], X[3:]], meta=X[:0])
    values = model.predict(homes)
    assert isinstance(values, dd.Series)
    assert not reads
    model.fit(X, [0, 0, 0, 0])
    expected = pd.Series([2.0, 20, 2, 20], X.index, name="value")
    assert_series_equal(values.compute(), expected)
    assert_series_equal(model.fallback_flags(homes).compute(), model.fallback_flags(X))
    with pytest.raises(ValueError, match="unseen at fit time"):
        model.predict(homes.assign(pool=1))


def test_weights_and_prices_in_text_go_with_their_rows():
    X = pd.DataFrame({"county": list("ababc"), "weight": [3, 1, 1, 0, 0]})
    homes, y = lazy(X, ["$10", "$100", "$50", "$200", "$999"], 2)
    model = means().fit(homes, y, sample_weight=homes["weight"])
    assert model.predict(X).tolist() == [20, 36, 20, 36, 36]
    with sklearn.config_context(enable_metadata_routing=True):
        inner = make_pipeline(DummyRegressor().set_fit_request(sample_weight="trust"))
        with dask.config.set(scheduler="threads", num_workers=1):
            model.set_params(regressor=inner).fit(homes, y, trust=homes["weight"])
    assert model.predict(X[:2]).tolist() == [20, 100]


def test_the_comparables_keep_their_labels(register):
    X, y = register
    X, y = X.rename_axis("size"), y.rename_axis("size")
    inner = ComparablesRegressor(max_iter=3, n_trees=2, n_members=1, random_state=0)
    model = RegionalRegressor(inner, "county", min_sales=280, max_fallback_sales=150)
    local = clone(model).fit(X, y)
    model.fit(*lazy(X, y))
    homes = lazy(X[:30], y[:30], 2)[0]
    assert_frame_equal(model.appraise(homes).compute(), local.appraise(X[:30]))
    assert_frame_equal(
        model.comparables(homes, n=2).compute(), local.comparables(X[:30], n=2)
    )
    interval = model.predict_interval(homes, 0.5)[["low", "high"]].compute()
    assert_allclose(interval, local.predict_interval(X[:30], 0.5))
    with pytest.raises(ValueError, match="in memory"):
        model.update(*lazy(X, y))


def test_bad_input_names_its_cause(register):
    X, y = register
    homes, prices = lazy(X, y)
    for wrong in y, y.to_numpy(), None, lazy(X, y, 3)[1], prices.to_frame():
        with pytest.raises(ValueError, match="y must be a Dask series"):
            means().fit(homes, wrong)
    with pytest.raises(ValueError, match="sample_weight must be a Dask series"):
        means().fit(homes, prices, sample_weight=np.ones(len(X)))
    piped = means().set_params(regressor=make_pipeline(DummyRegressor()))
    with pytest.raises(ValueError, match="__sample_weight must be a Dask series"):
        piped.fit(homes, prices, dummyregressor__sample_weight=np.ones(len(X)))
    with pytest.raises(ValueError, match="indexes of X and y disagree"):
        means().fit(X, y).score(homes, lazy(X[::-1], y)[1])
    with pytest.raises(ValueError, match="X is no Dask frame"):
        means().fit(X, prices)
    with pytest.raises(ValueError, match="indexes of X and y disagree"):
        means().fit(homes, lazy(X[::-1], y)[1])
    with pytest.raises(ValueError, match=r"(?s)missing \(NaN\).*a partition"):
        means().fit(*lazy(X, y.mask(y.index == 1300)))
    with pytest.raises(ValueError, match="no rows"):
        means().fit(*lazy(X[:0], y[:0]))


def test_prices_from_another_reading_of_the_files_are_refused(tmp_path):
    sales = pd.DataFrame({"county": list("ab"), "rooms": 1, "size": 1, "price": 1.0})
    for number in range(4):
        sales.to_parquet(tmp_path / f"{number}.parquet")
    homes = dd.read_parquet(tmp_path, columns=["county", "rooms", "size"])
    with pytest.raises(ValueError, match="Take both from one frame"):
        means().fit(homes, dd.read_parquet(tmp_path, columns=["price"])["price"])


def test_a_frame_that_changes_between_readings_is_refused():
    sales = pd.DataFrame({"county": list("aaabbb"), "price": 1.0})
    readings = iter([sales, sales[1:]])
    frame = dd.from_map(lambda _: next(readings), [0], meta=sales[:0])
    with pytest.raises(ValueError, match="other rows when it was read again"):
        means().fit(frame[["county"]], frame["price"])


@pytest.mark.parametrize("screens", [False, True])
def test_other_estimators_read_a_dask_frame_as_the_table_that_it_is(sales, screens):
    model = BPRegressor(max_iter=5, random_state=0)
    model = ScreenedRegressor(model) if screens else model
    X, y = sales
    lazy = dd.from_pandas(X.assign(price=y), npartitions=3)
    expected = model.fit(X, y).predict(X)
    homes = lazy.drop(columns="price")
    assert_allclose(model.fit(homes, lazy["price"]).predict(homes), expected)
    assert list(model.feature_names_in_) == list(X)
