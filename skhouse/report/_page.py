"""Fill in a template, and hold the finished page."""

import operator
import os
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

from skhouse.report import _formats

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("skhouse.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "cell": _formats.cell,
    "count": "{:,}".format,
    "distance": _formats.distance,
    "home_cell": _formats.home_cell,
    "percent": _formats.percent,
    "shorten": _formats.shorten,
}
_TEMPLATES.tests["has"] = operator.contains


class Report:
    """A finished page, as `home_report` and `roll_report` return it.

    It shows itself in a notebook. It holds its styles and plots, runs no script and
    fetches nothing.

    Parameters
    ----------
    title : str
        The page's title, as plain text.
    content : str
        Its content, as HTML.
    """

    def __init__(self, title: str, content: str) -> None:
        self.title, self.content = title, content

    def to_html(self) -> str:
        """Return the whole HTML document."""
        page = _TEMPLATES.get_template("page.html")
        return page.render(title=self.title, content=self.content)

    def save(self, path: str | os.PathLike) -> None:
        """Write the page to a file, such as "roll.html", replacing any that is there.

        For a PDF, open that file in a browser and print it.
        """
        path = Path(path)
        if path.suffix.lower() == ".pdf":
            raise ValueError(
                f"A report is HTML, but the path is {str(path)!r}. Save it as .html; a "
                "browser can print that to a PDF."
            )
        path.write_bytes(self.to_html().encode("utf-8"))

    def _repr_html_(self) -> str:
        return self.content

    def __repr__(self) -> str:
        return f"<Report {self.title!r}>"


def render(template: str, title: str, currency: str, **context: Any) -> Report:
    money = partial(_formats.money, currency=currency)
    content = _TEMPLATES.get_template(template).render(
        title=title, money=money, **context
    )
    return Report(title, content)
