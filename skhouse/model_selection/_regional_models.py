"""Call the fitted model of a region, and say which one raised an error."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from skhouse.model_selection._regions import Regions


class RegionalModels(NamedTuple):
    regions: Regions
    by_number: dict[int, Any]  # With the fallback.

    def call(self, number: int, method: str, /, *args: Any, **options: Any) -> Any:
        with noting(self.regions.describe(number)):
            return getattr(self.by_number[number], method)(*args, **options)


@contextlib.contextmanager
def noting(source: str) -> Iterator[None]:
    """Say where an error arose, since its counts are not those of the whole table."""
    try:
        yield
    except Exception as error:
        error.add_note(f"This arose in {source}, and counts only the rows there.")
        raise
