import pickle

import pandas as pd
import pytest

from skhouse.datasets import read_sales
from skhouse.index import RepeatSalesIndex
from skhouse.preprocessing import TableEncoder

SALES = pd.DataFrame({"parcel": [1, 1], "date": ["01/02/2020", "03/04/2021"]})


def test_the_advice_names_a_call_that_takes_the_parameter(tmp_path):
    SALES.to_csv(tmp_path / "sales.csv", index=False)
    for advice, call in {
        "TableEncoder(dayfirst=True)": lambda: TableEncoder().fit(SALES),
        "read_sales(dayfirst=True)": lambda: read_sales(tmp_path / "sales.csv"),
        "to_datetime(..., dayfirst=True)": lambda: RepeatSalesIndex().fit(
            SALES, [1, 2]
        ),
    }.items():
        with pytest.raises(ValueError, match="'01/02/2020'") as raised:
            call()
        assert raised.value.parameter == "dayfirst"
        # An error in a worker of a search reaches the user through a pickle.
        assert advice in str(pickle.loads(pickle.dumps(raised.value)))
