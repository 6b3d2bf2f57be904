"""One module per peer, whose ``make(random_state)`` takes raw tables and prices."""

import numpy as np
import pandas as pd
from sklearn.compose import (
    ColumnTransformer,
    TransformedTargetRegressor,
    make_column_selector,
)
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler


def dates_as_days(X):
    dates = X.select_dtypes("datetime")
    epoch = pd.Timestamp("1970-01-01")
    return X.assign(**{name: (X[name] - epoch).dt.days for name in dates})


def on_encoded_table(regressor, max_categories=None):
    """Impute, scale and one-hot encode, then fit on standardised log price."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    labels = OneHotEncoder(
        handle_unknown="infrequent_if_exist",
        max_categories=max_categories,
        sparse_output=False,
    )
    columns = ColumnTransformer(
        [
            ("numbers", numbers, make_column_selector(dtype_include="number")),
            ("labels", labels, make_column_selector(dtype_exclude="number")),
        ]
    )
    log_price = make_pipeline(FunctionTransformer(np.log, np.exp), StandardScaler())
    return make_pipeline(
        FunctionTransformer(dates_as_days),
        columns,
        TransformedTargetRegressor(regressor, transformer=log_price),
    )
