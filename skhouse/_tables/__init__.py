"""Read the cells of a table as typed columns. Nothing here knows of models."""

from skhouse._tables._amounts import parse_amount
from skhouse._tables._cells import (
    Cells,
    as_labels,
    check_table,
    column_names,
    column_position,
    is_frame,
    split_columns,
)
from skhouse._tables._columns import (
    as_cells,
    find_date,
    infer_kind,
    named_columns,
    pick,
    read_codes,
    read_coordinates,
    require_date,
    table_columns,
    with_column,
)
from skhouse._tables._dates import DAYS_PER_YEAR, first_days, months_of
from skhouse._tables._errors import AmbiguousColumnError
from skhouse._tables._estimates import check_aligned, check_pair, positive_prices
from skhouse._tables._labels import are_stated, level_keys, ungrouped
from skhouse._tables._names import (
    choose_coordinates,
    choose_sale_date,
    coordinate_names,
    names_a_code,
    names_money,
)
from skhouse._tables._numbers import leading_numbers
from skhouse._tables._prices import (
    check_prices,
    looks_like_prices,
    plausible_sales,
    read_prices,
    takes_log,
)
from skhouse._tables._reading import (
    FIRST_LEVEL,
    MISSING_LEVEL,
    UNKNOWN_LEVEL,
    ColumnSchema,
    read_column,
    read_levels,
    read_numbers,
    refuse_infinity,
)
from skhouse._tables._rows import (
    Rows,
    check_weights,
    content_keys,
    distinct_rows,
    take_by_column,
    take_rows,
)
from skhouse._tables._schema import drop_rare_levels, infer_column, infer_schema
from skhouse._tables._words import Bag, are_phrases, fingerprints, label_bags

__all__ = [
    "DAYS_PER_YEAR",
    "FIRST_LEVEL",
    "MISSING_LEVEL",
    "UNKNOWN_LEVEL",
    "AmbiguousColumnError",
    "Bag",
    "Cells",
    "ColumnSchema",
    "Rows",
    "are_phrases",
    "are_stated",
    "as_cells",
    "as_labels",
    "check_aligned",
    "check_pair",
    "check_prices",
    "check_table",
    "check_weights",
    "choose_coordinates",
    "choose_sale_date",
    "column_names",
    "column_position",
    "content_keys",
    "coordinate_names",
    "distinct_rows",
    "drop_rare_levels",
    "find_date",
    "fingerprints",
    "first_days",
    "infer_column",
    "infer_kind",
    "infer_schema",
    "is_frame",
    "label_bags",
    "leading_numbers",
    "level_keys",
    "looks_like_prices",
    "months_of",
    "named_columns",
    "names_a_code",
    "names_money",
    "parse_amount",
    "pick",
    "plausible_sales",
    "positive_prices",
    "read_codes",
    "read_column",
    "read_coordinates",
    "read_levels",
    "read_numbers",
    "read_prices",
    "refuse_infinity",
    "require_date",
    "split_columns",
    "table_columns",
    "take_by_column",
    "take_rows",
    "takes_log",
    "ungrouped",
    "with_column",
]
