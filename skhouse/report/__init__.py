"""Self-contained HTML pages for people who do not program."""

from skhouse.report._home import home_report
from skhouse.report._page import Report
from skhouse.report._roll import roll_report

__all__ = ["Report", "home_report", "roll_report"]
