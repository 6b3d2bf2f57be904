"""How new a home was when it sold.

Price changes more in a building's first years than in its next thirty: a new home has a
premium, and one sold before it was finished may have fetched the price of its land. No
smooth model finds so narrow a band in the year of building and the date apart.
"""

import numpy as np

from skhouse._tables import DAYS_PER_YEAR, ColumnSchema, choose_sale_date

AGE_RANGE = -1.0, 3.0  # In years. Older homes, and those of unknown age, count as 3.
_SAMPLE_ROWS = 5000
_PLAUSIBLE_AGES, _MIN_YEAR_SHARE = (-5, 200), 0.8  # So a column holds years.
_MIN_NEW_SALES = 10
_NEW_AGE, _MAX_NEW_SHARE = 1.0, 0.5  # With more, the column is the year of the sale.


def age_sources(schemas: list[ColumnSchema], values: np.ndarray) -> list[int]:
    """Return the year of building and the sale date, if enough homes sold new.

    `values` are of shuffled sales.
    """
    kinds = {schema["name"]: schema["kind"] for schema in schemas}
    try:
        date = choose_sale_date("auto", kinds)
    except ValueError:  # Of several dates, none is plainly the sale's.
        return []
    if date is None:
        return []
    sold = list(kinds).index(date)
    numbers = [j for j, kind in enumerate(kinds.values()) if kind == "number"]
    ages = (
        1970
        + values[:_SAMPLE_ROWS, [sold]] / DAYS_PER_YEAR
        - values[:_SAMPLE_ROWS, numbers]
    )
    is_age = (ages > _PLAUSIBLE_AGES[0]) & (ages < _PLAUSIBLE_AGES[1])
    is_year = is_age.mean(axis=0) > _MIN_YEAR_SHARE
    if not is_year.any():
        return []
    # A renovation or a garage comes after the building.
    sources = [numbers[np.argmax(is_year * ages.sum(axis=0, where=is_age))], sold]
    n_new = np.count_nonzero(age_at_sale(values[:, sources]) < _NEW_AGE)
    return sources if _MIN_NEW_SALES <= n_new < _MAX_NEW_SHARE * len(values) else []


def age_at_sale(built_and_sold: np.ndarray) -> np.ndarray:
    built, days = built_and_sold.T
    return np.fmin(1970 + days / DAYS_PER_YEAR - built, AGE_RANGE[1]).clip(AGE_RANGE[0])
