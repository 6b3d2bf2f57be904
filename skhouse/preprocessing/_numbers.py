"""Read numbers and yes/no answers out of text."""

import re

import numpy as np

_NOTHING = {"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "nat", "none", "null"}
_ANSWERS = {"true": 1, "yes": 1, "y": 1, "false": 0, "no": 0, "n": 0}
_PLAIN = re.compile(
    r"[-+]?(?:(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:e[-+]?[0-9]++)?|inf|infinity)", re.I
)
# Not followed by more digits: "1,250" and "1.250" may be thousands or decimals.
_LEADING = re.compile(r"-?[0-9]{1,15}+(?:\.[0-9]{1,2}+)?+(?![.,]?[0-9])")
_ZERO_PADDED = re.compile(r"0[0-9]+")


def is_nothing(label: str) -> bool:
    return label.casefold() in _NOTHING


def is_zero_padded(label: str) -> bool:
    return _ZERO_PADDED.fullmatch(label) is not None


def plain_numbers(labels: list[str]) -> np.ndarray:
    """Return each label's value, NaN unless it is a number and nothing else."""
    return np.array([float(s) if _PLAIN.fullmatch(s) else np.nan for s in labels])


def leading_numbers(labels: list[str]) -> np.ndarray:
    """Return the number that each label starts with: 4 for ``04 TO 06``."""
    matches = map(_LEADING.match, labels)
    return np.array([float(match[0]) if match else np.nan for match in matches])


def answers(labels: list[str]) -> np.ndarray:
    """Return 1 for yes, 0 for no and NaN for anything else."""
    return np.array([_ANSWERS.get(s.casefold(), np.nan) for s in labels], dtype=float)
