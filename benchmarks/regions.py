"""Time and peak memory of one model per region, from Parquet, on a cluster (Linux)."""

import argparse
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

from benchmarks.memory import in_new_process, resident_megabytes
from benchmarks.running import make_model, print_table
from skhouse.datasets import make_sales
from skhouse.model_selection import RegionalRegressor

FILE_ROWS = 250_000


def write_register(folder, n_sales, n_regions):
    """Write markets that grow by -2% to 10% a year. Every file holds all of them."""
    rng = np.random.default_rng(0)
    for start in range(0, n_sales, FILE_ROWS):
        n_rows = min(FILE_ROWS, n_sales - start)
        markets = [
            make_sales(-(-n_rows // n_regions), growth=growth, random_state=rng)
            .frame.drop(columns="parcel")
            .assign(region=f"R{number:02}")
            for number, growth in enumerate(np.linspace(-0.02, 0.1, n_regions))
        ]
        sales = pd.concat(markets).sample(n_rows, random_state=rng)
        sales.index = pd.RangeIndex(start, start + n_rows)
        sales.to_parquet(Path(folder, f"{start:012}.parquet"), index=True)


def warm_up(name):
    """Import what a fit needs, which would flatter the ratio of the times."""
    make_model(name).fit(*make_sales(100, return_X_y=True, random_state=0))


def measure(folder, name, n_workers):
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
        return {
            "fit, s": fitted - start,
            "predict, s": time.perf_counter() - fitted,
            "worker, MB": max(client.run(resident_megabytes, "VmHWM").values()),
            "client, MB": resident_megabytes("VmHWM"),
            "RMSLE (noise 0.1)": f"{np.sqrt(squared_error):.4f}",
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10**6, 10**7])
    parser.add_argument("--regions", type=int, default=40)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--model", default="BPRegressor")
    arguments = parser.parse_args()
    results = {}
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "sales").mkdir()
            write_register(Path(folder, "sales"), size, arguments.regions)
            results[f"{size:,}"] = in_new_process(
                measure, folder, arguments.model, arguments.workers
            )
    table = pd.DataFrame.from_dict(results, orient="index").rename_axis("sales")
    total = table["fit, s"] + table["predict, s"]
    table["time over the first"] = total / total.iloc[0]
    title = (
        f"{arguments.model}, {arguments.regions} regions, {arguments.workers} workers"
    )
    print_table(title, table, digits=1)
