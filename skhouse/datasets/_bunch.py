"""The shape in which every dataset is returned."""

import pandas as pd
from sklearn.utils import Bunch


def pack(
    frame: pd.DataFrame, description: str, return_X_y: bool, **extras: object
) -> Bunch | tuple[pd.DataFrame, pd.Series]:
    """Split the last column, the target, off `frame`, as scikit-learn's loaders do."""
    data, target = frame.drop(columns=frame.columns[-1]), frame[frame.columns[-1]]
    if return_X_y:
        return data, target
    return Bunch(
        data=data,
        target=target,
        frame=frame,
        feature_names=list(data.columns),
        DESCR=description,
        **extras,
    )
