"""Fill shared sections into docstrings."""

import re
import textwrap
from collections.abc import Callable
from typing import TypeVar

Documented = TypeVar("Documented", bound=Callable)


def document(**sections: str) -> Callable[[Documented], Documented]:
    """Return a decorator that replaces each ``{name}`` line of a docstring."""

    def fill(documented: Documented) -> Documented:
        documented.__doc__ = re.sub(
            r"^( *)\{(\w+)\}$",
            lambda line: textwrap.indent(sections[line[2]], line[1]),
            documented.__doc__ or "",
            flags=re.MULTILINE,
        )
        return documented

    return fill
