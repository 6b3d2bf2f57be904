"""What pickle, joblib and skops store of an estimator.

They store a format number, arrays, builtins and estimators. A fitted attribute may also
be a *record*: a dataclass that is stored as a dict, so that no saved file depends on
where a private class lives.
"""

import dataclasses
import inspect
from typing import Any, TypeVar, dataclass_transform

from skhouse._utils._upgrade import FORMAT, RECORD_KEY, upgrade

Class = TypeVar("Class", bound=type)

_FORMAT_KEY = "_skhouse_format"
_RECORDS: dict[str, type] = {}


@dataclass_transform(eq_default=False, field_specifiers=(dataclasses.field,))
def record(cls: Class) -> Class:
    """Make a dataclass that a fitted estimator may hold.

    The class's name and those of its fields are part of the saved format. A field with
    ``init=False`` is not saved: rebuild it in `__post_init__`.
    """
    if _RECORDS.get(cls.__name__, cls).__module__ != cls.__module__:
        raise ValueError(f"Another record is named {cls.__name__}.")
    _RECORDS[cls.__name__] = dataclasses.dataclass(cls, eq=False, repr=False)
    return cls


class SavedFormatMixin:
    """Stamp the saved state with its format, and upgrade older ones on loading."""

    def __getstate__(self) -> dict[str, Any]:
        state = {name: _to_plain(value) for name, value in vars(self).items()}
        return state | {_FORMAT_KEY: FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        saved_format = state.pop(_FORMAT_KEY, 1)  # Format 1 had no number.
        if saved_format > FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {saved_format}, but "
                f"this release of skhouse reads formats up to {FORMAT}. Upgrade "
                "skhouse to open it."
            )
        state = _parameter_defaults(type(self)) | upgrade(state, saved_format)
        vars(self).update({name: _from_plain(value) for name, value in state.items()})


def _parameter_defaults(cls: type) -> dict[str, Any]:
    """Return the values for parameters that were added after a file was saved."""
    parameters = inspect.signature(cls).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


def _to_plain(value: Any) -> Any:
    """Turn a record, or a list of records, into dicts. Leave anything else alone."""
    if type(value) is list and value and _is_record(value[0]):
        return [_to_plain(item) for item in value]
    if not _is_record(value):
        return value
    names = [field.name for field in dataclasses.fields(value) if field.init]
    fields = {name: _to_plain(getattr(value, name)) for name in names}
    return {RECORD_KEY: type(value).__name__} | fields


def _from_plain(value: Any) -> Any:
    if type(value) is list and value and _is_saved_record(value[0]):
        return [_from_plain(item) for item in value]
    if not _is_saved_record(value):
        return value
    fields = {name: _from_plain(item) for name, item in value.items()}
    return _RECORDS[fields.pop(RECORD_KEY)](**fields)


def _is_record(value: Any) -> bool:
    return _RECORDS.get(type(value).__name__) is type(value)


def _is_saved_record(value: Any) -> bool:
    return type(value) is dict and RECORD_KEY in value
