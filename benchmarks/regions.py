"""Time, memory and results of one model per region, on a cluster (Linux)."""

import argparse
import tempfile
import time
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_limits

from benchmarks.memory import in_new_process, resident_megabytes
from benchmarks.running import make_model, print_table
from benchmarks.tasks import rmsle
from skhouse.datasets import make_sales
from skhouse.model_selection import RegionalRegressor

FILE_ROWS = 250_000


def make_register(n_sales, n_regions, rng):
    """Return shuffled sales of markets that grow by -2% to 10% a year."""
    markets = [
        make_sales(-(-n_sales // n_regions), growth=growth, random_state=rng)
        .frame.drop(columns="parcel")
        .assign(region=f"R{number:02}")
        for number, growth in enumerate(np.linspace(-0.02, 0.1, n_regions))
    ]
    return pd.concat(markets).sample(n_sales, random_state=rng, ignore_index=True)


def write_register(folder, n_sales, n_regions):
    """Every file holds all regions, so the fit must shuffle all of the sales."""
    rng = np.random.default_rng(0)
    folder.mkdir()
    for start in range(0, n_sales, FILE_ROWS):
        sales = make_register(min(FILE_ROWS, n_sales - start), n_regions, rng)
        sales.index += start
        sales.to_parquet(folder / f"{start:012}.parquet", index=True)


def two_markets(name, n_sales):
    """Return the errors on the last year's sales, of models of the years before."""
    sales = make_register(n_sales, 2, np.random.default_rng(0))
    X, y = sales.drop(columns="price"), sales["price"]
    is_later = X["date"] >= X["date"].max() - pd.DateOffset(years=1)

    def values(model, X):
        known, later = X[~is_later[X.index]], X[is_later[X.index]]
        return pd.Series(model.fit(known, y[known.index]).predict(later), later.index)

    def apart(table):
        markets = table.groupby(sales["region"])
        return pd.concat(values(make_model(name), own) for _, own in markets)

    found = {
        "apart": apart(X),
        "apart, without the region's column": apart(X.drop(columns="region")),
        "RegionalRegressor": values(RegionalRegressor(make_model(name), "region"), X),
        "one model": values(make_model(name), X),
    }
    errors = pd.Series({way: rmsle(y[v.index], v) for way, v in found.items()})
    return pd.DataFrame({"RMSLE": errors, "over apart": errors / errors.iloc[0]})


def warm_up(name):
    """Import what a fit needs, which would flatter the ratio of the times."""
    make_model(name).fit(*make_sales(100, return_X_y=True, random_state=0))


def measure(folder, name, n_workers, against_local):
    dask.config.set(
        {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}
    )
    with (
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            memory_limit=None,  # Or Dask would spill to disk, and hide the true peak.
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address=None,
            local_directory=Path(folder, "workers"),
        ) as cluster,
        Client(cluster) as client,
    ):
        client.run(warm_up, name)
        sales = dd.read_parquet(Path(folder, "sales"))
        X, y = sales.drop(columns="price"), sales["price"]
        start = time.perf_counter()
        model = RegionalRegressor(make_model(name), by="region").fit(X, y)
        fitted = time.perf_counter()
        squared_error = (np.log(model.predict(X) / y) ** 2).mean().compute()
        found = {
            "fit, s": fitted - start,
            "predict, s": time.perf_counter() - fitted,
            "worker, MB": max(client.run(resident_megabytes, "VmHWM").values()),
            "client, MB": resident_megabytes("VmHWM"),
            "training RMSLE (noise 0.1)": f"{np.sqrt(squared_error):.4f}",
            "most off the local value": "",
        }
        if against_local:  # Last, since it raises the peaks.
            values = model.predict(X).compute()
            X = pd.read_parquet(Path(folder, "sales"))
            y = X.pop("price")
            with threadpool_limits(1):  # As in a worker; more round differently.
                local = pd.Series(model.fit(X, y).predict(X), X.index)
            gap = (values / local - 1).abs().max(skipna=False)
            found["most off the local value"] = f"{gap:.0e}"
        return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10**6, 10**7])
    parser.add_argument("--regions", type=int, default=40)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--model", default="BPRegressor")
    parser.add_argument("--pair", type=int, default=20_000, help="sales of two markets")
    arguments = parser.parse_args()
    errors = two_markets(arguments.model, arguments.pair)
    print_table(f"{arguments.model}, two markets", errors, digits=4)
    results = {}
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            write_register(Path(folder, "sales"), size, arguments.regions)
            is_smallest = size == min(arguments.sizes)
            results[f"{size:,}"] = in_new_process(
                measure, folder, arguments.model, arguments.workers, is_smallest
            )
    table = pd.DataFrame.from_dict(results, orient="index").rename_axis("sales")
    total = table["fit, s"] + table["predict, s"]
    table["time over the first"] = total / total.iloc[0]
    title = (
        f"{arguments.model}, {arguments.regions} regions, {arguments.workers} workers"
    )
    print_table(title, table, digits=1)
