"""Searches, backtests and regional fits give the local results on a Dask cluster."""

import os
from unittest import mock

import dask.dataframe as dd
import joblib
import pytest
from distributed import Client, LocalCluster, get_task_stream
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from skhouse import BPRegressor
from skhouse.datasets import make_macro
from skhouse.index import IndexForecaster, backtest
from skhouse.metrics import get_scorer
from skhouse.model_selection import (
    LayerSizes,
    NarrowingSearchCV,
    RegionalRegressor,
    SaleDateSplit,
    compare_models,
)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        mock.patch.dict(os.environ),  # Dask leaves its workers' thread limits there.
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            # Its status pages would otherwise listen on every interface.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address=None,
            local_directory=tmp_path_factory.mktemp("workers"),
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_cluster_gives_the_local_results(client, sales):
    model, cv = BPRegressor(max_iter=3, random_state=0), SaleDateSplit(2)
    scoring = {
        "cod": get_scorer("coefficient_of_dispersion"),
        "process": lambda model, X, y: os.getpid(),
    }
    options = {"cv": cv, "scoring": scoring, "refit": "cod"}
    layers = {"hidden_layer_sizes": LayerSizes([1, 2], range(2, 9))}

    def run(n_jobs):
        searches = [
            GridSearchCV(model, {"hidden_layer_sizes": [2, 4]}, **options),
            NarrowingSearchCV(model, layers, n_iter=12, random_state=0, **options),
        ]
        results = [
            s.set_params(n_jobs=n_jobs).fit(*sales).cv_results_ for s in searches
        ]
        return results, compare_models([model], *sales, cv, n_jobs=n_jobs, verbose=0)

    with threadpool_limits(1):  # As in a worker; more threads round differently.
        local_results, local_table = run(None)
    with joblib.parallel_config(backend="dask"):
        results, table = run(-1)
    workers = set(client.run(os.getpid).values()) - {os.getpid()}
    for there, here in zip(results, local_results, strict=True):
        assert set(there["split0_test_process"]) <= workers
        assert there["params"] == here["params"]
        assert_allclose(there["mean_test_cod"], here["mean_test_cod"], rtol=1e-5)
    figures = ["rmsle", "mae", "cod", "prd"]
    assert_allclose(table[figures], local_table[figures], rtol=1e-5)

    # On the same cluster, since starting one takes longer than all of the above.
    given = IndexForecaster(), *make_macro(return_X_y=True, random_state=0)
    with joblib.parallel_config(backend="dask"), get_task_stream(client) as tasks:
        errors = backtest(*given, step=24, confidence=0.8, n_jobs=-1)
    assert any("replay" in str(task["key"]) for task in tasks.data)
    assert_allclose(errors, backtest(*given, step=24, confidence=0.8))


def test_regions_are_fitted_by_the_workers(client, register, tmp_path):
    X, y = register
    # Each file has its own streets, and together more than one byte can number.
    X = X.assign(street=[f"street {row // 3}" for row in range(len(X))])
    for start in range(0, len(X), 150):
        part = X.assign(price=y)[start : start + 150].astype({"street": "category"})
        part.to_parquet(tmp_path / f"{start:03}.parq", index=False)
    sales = dd.read_parquet(tmp_path)
    homes = sales.drop(columns="price")
    network = BPRegressor(max_iter=3, random_state=0)
    model = RegionalRegressor(network, by="county", max_fallback_sales=150)
    with threadpool_limits(1):
        expected = model.fit(X, y).predict(X)
    # A fit in this process would fail; the workers have their own copy of the class.
    with mock.patch.object(BPRegressor, "_fit_model", side_effect=AssertionError):
        model.fit(homes, sales["price"])
    values = model.predict(homes)
    assert isinstance(values, dd.Series)
    valued = sales.assign(value=values).compute()
    assert valued.index.tolist() == [*range(150)] * 4
    assert_allclose(valued["value"], expected, rtol=1e-7)

    by_arrow = dd.read_parquet(tmp_path, dtype_backend="pyarrow")
    model.set_params(regressor=DummyRegressor())
    model.fit(by_arrow[["county", "street"]], by_arrow["price"])
    assert model.regressors_["Ash"].constant_ == pytest.approx(
        y[X["county"] == "Ash"].mean()
    )
