"""Speed of TableEncoder beside skrub, and of read_sales beside pandas."""

import argparse
import gzip
import tempfile
import warnings
from pathlib import Path

import pandas as pd
from skrub import TableVectorizer

from benchmarks.running import print_table, seconds
from benchmarks.tasks import read_table
from skhouse.datasets import read_sales
from skhouse.preprocessing import TableEncoder

FILES = ["singapore_full", "seattle", "king_county", "madrid"]


def time_encoders(X, y):
    tenth = X.sample(frac=0.1, random_state=0).index
    tables = {
        f"{len(tenth):,} rows": (X.loc[tenth], y[tenth]),
        f"{len(X):,} rows": (X, y),
    }
    return pd.DataFrame(
        {
            size: {
                "skrub TableVectorizer": seconds(
                    TableVectorizer().fit_transform, X, y, repeats=1
                ),
                "TableEncoder": seconds(TableEncoder().fit_transform, X, y, repeats=3),
                "TableEncoder, no prices": seconds(
                    TableEncoder().fit_transform, X, repeats=3
                ),
            }
            for size, (X, y) in tables.items()
        }
    )


def plain_files(data, folder):
    """Yield each table uncompressed, so that unpacking flatters neither reader."""
    for table in FILES:
        content = gzip.decompress(Path(data, "sales", f"{table}.csv.gz").read_bytes())
        parts = {table: content}
        if table == FILES[0]:
            parts[f"{table}, a tenth"] = b"".join(content.splitlines(True)[::10])
        for name, part in parts.items():
            path = Path(folder, f"{name}.csv")
            path.write_bytes(part)
            yield path
    yield Path(data, "as_saved", "bronx.csv")


def time_readers(data):
    with tempfile.TemporaryDirectory() as folder:
        times = {
            path.stem: [
                1000 * seconds(read, path, repeats=3)
                for read in (pd.read_csv, read_sales)
            ]
            for path in plain_files(data, folder)
        }
    table = pd.DataFrame(times, ["read_csv", "read_sales"]).T
    return table.assign(ratio=table["read_sales"] / table["read_csv"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="holds sales/ and as_saved/")
    parser.add_argument("--only", choices=["encoders", "readers"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", pd.errors.DtypeWarning)
    if arguments.only != "readers":
        encoders = time_encoders(*read_table(arguments.data, FILES[0]))
        print_table("Seconds for fit_transform", encoders)
    if arguments.only != "encoders":
        print_table("Milliseconds to read", time_readers(arguments.data), digits=1)


if __name__ == "__main__":
    main()
