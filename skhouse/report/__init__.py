"""Self-contained HTML pages for people who do not program."""

from skhouse.report._page import Report
from skhouse.report._roll import roll_report

__all__ = ["Report", "roll_report"]
