"""Docstring sections that every regressor shares."""

from collections.abc import Callable

from skhouse._utils import document

_SHARED = {
    "device": """\
device : {"cpu", "cuda", "auto"}, default="cpu"
    Where to train. A fitted model always predicts on the CPU.""",
    "monotone": """\
monotonic_cst : dict, array-like or None, default=None
    Columns in which the value may only rise (1) or only fall (-1), all else being
    equal: a dict by name or position, or a sign for every column, with 0 for free.""",
    "common": """\
encoder : TableEncoder, "passthrough" or None, default=None
    How to read the table; None is ``TableEncoder()``. "passthrough" takes numbers
    exactly as given: nothing is filled in, scaled or clipped.
log_target : bool or "auto", default="auto"
    Fit on log price; "auto" does if every target is positive, and not scaled from 0
    to 1. `predict` then gives the typical price, which is a little below the mean.
date : str, int or None, default="auto"
    The sale date's column, from which the market's trend is learned and continued.
    "auto" takes the only date column, or the one plainly named as the sale's.
random_state : int, RandomState or None, default=None
    Fixes the result.
verbose : int, default=0
    Print the loss after each step.""",
    "common_fitted": """\
encoder_ : TableEncoder or None
    The fitted encoder; None for an array of numbers and for "passthrough".
date_ : str or None
    The column taken as the sale date.
log_target_ : bool
    Whether the fit was on log price.
ignored_sales_ : ndarray of int
    Positions of the training rows left out for a token or absurd price.
n_features_in_ : int
    The number of columns seen in `fit`.
feature_names_in_ : ndarray of str
    Their names, if they all had one.""",
}


def document_regressor(**sections: str) -> Callable:
    """Return a decorator that fills in `sections`, and those of every regressor."""
    return document(**_SHARED | sections)
