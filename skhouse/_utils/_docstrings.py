"""Fill shared sections into docstrings."""

import re
import textwrap
from collections.abc import Callable
from typing import TypeVar

Class = TypeVar("Class", bound=type)


def document(**sections: str) -> Callable[[Class], Class]:
    """Return a decorator that replaces each ``{name}`` line of a class's docstring."""

    def fill(cls: Class) -> Class:
        cls.__doc__ = re.sub(
            r"^( *)\{(\w+)\}$",
            lambda line: textwrap.indent(sections[line[2]], line[1]),
            cls.__doc__ or "",
            flags=re.MULTILINE,
        )
        return cls

    return fill
