"""Dataclasses to JSON's values and back. A field's type is its schema, and msgspec holds a file to it."""

from collections.abc import Callable, Collection
from dataclasses import fields
from typing import Annotated, Any, TypeVar

import msgspec

from tabiya.stats import Estimate

T = TypeVar("T")
_SCALARS = {int, float, str, bool, type(None)}

Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
Positive = Annotated[int, msgspec.Meta(ge=1, le=2**62)]
Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]
Ratio = Annotated[float, msgspec.Meta(ge=0)]


def _plain_value(value: Any) -> Any:
    """What msgspec does not know: a concept describes itself, and NumPy's values become Python's."""
    return value.to_json() if hasattr(value, "to_json") else value.tolist()


def to_plain(value: Any, *, encode: Callable[[Any], Any] = _plain_value) -> Any:
    """A dataclass, or anything that holds some, as plain values. ``encode`` describes other objects."""
    return msgspec.to_builtins(value, enc_hook=encode, str_keys=True)


def estimate_keys(name: str, estimate: Estimate | None) -> dict[str, Any]:
    """An estimate as the commands print it: its mean under ``name``, beside ``name_interval``."""
    return {name: estimate and estimate.mean, f"{name}_interval": estimate and estimate.interval}


def to_figures(record: Any, *, without: Collection[str] = ()) -> dict[str, Any]:
    """A dataclass's fields as plain values, as for ``--json``: each estimate is two keys."""
    figures: dict[str, Any] = {}
    for field in fields(record):
        if field.name in without:
            continue
        value = getattr(record, field.name)
        is_estimate = field.type in (Estimate, Estimate | None)
        figures |= estimate_keys(field.name, value) if is_estimate else {field.name: to_plain(value)}
    return figures


def from_plain(data: Any, kind: type[T], *, decode: Callable[[type, Any], Any] | None = None) -> T:
    """The ``kind`` that ``to_plain`` described. Keys that are not its fields are ignored.

    ``decode`` makes an object of a class that msgspec does not know from its plain value.
    Raises ``ValueError``, with the field's path, for a value that is missing or does not fit its type.
    """
    value = msgspec.convert(data, kind, dec_hook=decode, str_keys=True)
    _keep_defaults(value)
    return value


def _keep_defaults(value: Any) -> None:
    """msgspec leaves a default on the class, and would then leave its key out when the value is written."""
    if names := getattr(value, "__dataclass_fields__", None):
        own = vars(value)
        own.update({name: getattr(value, name) for name in names if name not in own})
        value = own
    if not isinstance(value, dict | list | tuple):
        return
    for inner in value.values() if isinstance(value, dict) else value:
        if type(inner) not in _SCALARS:
            _keep_defaults(inner)
