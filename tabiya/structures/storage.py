"""An atlas's dataclasses as JSON values, and back by their fields' types and bounds."""

from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, Union, get_args, get_origin

from tabiya.ccas.patterns import Pattern
from tabiya.concepts.bounds import check_fields, field_types
from tabiya.structures.chapters import Plans, StructurePlan
from tabiya.structures.plans import PLAN_MOVES, ChessPlan

_KEYS = {"title": "name"}  # where a key is not the field's name


def to_plain(value: Any) -> Any:
    """Patterns and plans become their printed forms."""
    if isinstance(value, Pattern | ChessPlan):
        return str(value)
    if is_dataclass(value):
        return {
            _KEYS.get(field.name, field.name): to_plain(getattr(value, field.name)) for field in fields(value)
        }
    return list(map(to_plain, value)) if isinstance(value, tuple) else value


def from_plain(kind: Any, value: Any) -> Any:
    """The value of this type that ``to_plain`` gave. Raises ``TypeError`` or the like for another."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return None if value is None else from_plain(arguments[0], value)
    if kind is Pattern:
        return Pattern.parse(value)
    if kind is ChessPlan:
        return ChessPlan.parse(value, PLAN_MOVES)
    if kind is Plans:
        return Plans(from_plain(StructurePlan, item) for item in value)
    if isinstance(kind, type) and is_dataclass(kind):
        parts = {
            name: from_plain(hint, value[_KEYS.get(name, name)]) for name, hint in field_types(kind).items()
        }
        return check_fields(kind(**parts))
    if origin is tuple:
        kinds = [arguments[0]] * len(value) if arguments[-1] is ... else arguments
        return tuple(from_plain(part, item) for part, item in zip(kinds, value, strict=True))
    return dict(value) if origin is dict else value
