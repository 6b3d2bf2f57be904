"""The Ames sales that ship with the package."""

from importlib.resources import files

import pandas as pd
from sklearn.utils import Bunch

from skhouse._utils import validate_params
from skhouse.datasets._bunch import pack

DESCRIPTION = """\
Ames house sales

2,930 homes sold in Ames, Iowa, from January 2006 to July 2010. Prices are in US
dollars and areas in square feet; `date` is the first day of the month of sale.

Compiled by Dean De Cock (2011), "Ames, Iowa: Alternative to the Boston Housing Data
as an End of Semester Regression Project", Journal of Statistics Education 19(3).

This is the `ames` table of the R package modeldata, which derives from AmesHousing,
has coordinates and omits some quality ratings. Here `date` replaces Year_Sold and
Mo_Sold, Sale_Price is named `price`, and levels have no trailing spaces. In this
version BsmtFin_SF_1 is a code for BsmtFin_Type_1, not an area.
"""


@validate_params({"return_X_y": ["boolean"]}, prefer_skip_nested_validation=True)
def load_ames(*, return_X_y: bool = False) -> Bunch | tuple[pd.DataFrame, pd.Series]:
    """Load 2,930 house sales from Ames, Iowa, 2006 to 2010.

    The data are De Cock's (2011), in the version of the R package modeldata.

    Parameters
    ----------
    return_X_y : bool, default=False
        If True, return ``(data, target)`` instead of a Bunch.

    Returns
    -------
    ames : Bunch or tuple
        data : DataFrame of shape (2930, 72)
            Numbers, categories, `Latitude`, `Longitude` and `date`, the first day
            of the month of sale. Nothing is missing.
        target : Series of shape (2930,)
            `price`, in US dollars.
        frame : DataFrame of shape (2930, 73)
            Both together.
        feature_names : list of str
            The columns of `data`.
        DESCR : str
            Description and credit.

    Examples
    --------
    >>> X, y = load_ames(return_X_y=True)
    >>> X.shape, float(y.median())
    ((2930, 72), 160000.0)
    """
    with (files(__package__) / "data" / "ames.csv.gz").open("rb") as file:
        # By default pandas would read the level "None" as a missing value.
        frame = pd.read_csv(
            file, compression="gzip", na_filter=False, parse_dates=["date"]
        )
    text = frame.select_dtypes(exclude=["number", "datetime"]).columns
    frame = frame.astype(dict.fromkeys(text, "category") | {"price": float})
    return pack(frame, DESCRIPTION, return_X_y)
