"""The error for a column that can be read in two ways."""

_REMEDIES = {
    "dayfirst": ("Say which with {} or False.", "dayfirst=True"),
    "yearfirst": (
        "Say which with {}, or with dayfirst=True or False.",
        "yearfirst=True",
    ),
    "decimal": ('Give the decimal mark with {} or ",".', 'decimal="."'),
}


class AmbiguousColumnError(ValueError):
    """A column can be read in two ways, and `parameter` settles it.

    `call` is where the user passes that parameter, with ``{}`` in its place. A caller
    that takes the parameter itself sets it, so that the advice is one that works.
    """

    def __init__(
        self, problem: str, parameter: str, call: str = "TableEncoder({})"
    ) -> None:
        super().__init__(problem, parameter)
        self.problem, self.parameter, self.call = problem, parameter, call

    def __str__(self) -> str:
        remedy, argument = _REMEDIES[self.parameter]
        return f"{self.problem} {remedy.format(self.call.format(argument))}"
