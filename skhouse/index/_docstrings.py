"""The docstring sections that the two indices share."""

from skhouse._utils import document

document_index = document(
    index="""\
date : str or int, default="auto"
    The sale date's column. "auto" takes the only date column, or the one plainly
    named as the sale's.
freq : {"M", "Q", "Y"}, default="M"
    Months, quarters or years.
by : str or int, default=None
    A column of areas. Each gets an index: the market's, plus a smooth departure
    from it that is shrunk toward none where the area has few sales.
smooth : bool, default=False
    Smooth away as much of the noise as the sales call for. Steady growth is kept
    up to the last period.
base : str, date or Period, default=None
    The period in which the index is 100; by default the first.""",
    index_fitted="""\
index_ : Series or DataFrame
    The index in every period from the first sale to the last; with `by`, a column
    per area. A period that no sale informs follows the smoothed index.
standard_error_ : Series or DataFrame
    The standard error of the log of `index_`: 0.02 is about 2%.
market_index_ : Series
    The index of all areas together.
n_sales_ : Series or DataFrame
    How many sales inform each period.
ignored_sales_ : ndarray of int
    Positions of the rows left out for a bad price or a missing or stray date.
date_ : str
    The column taken as the sale date.
n_features_in_ : int
    The number of columns seen in `fit`.
feature_names_in_ : ndarray of str
    Their names, if they all had one.""",
)
