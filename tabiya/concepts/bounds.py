"""What a stored figure can be. A field's type gives its bounds, and ``check_fields`` holds it to them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints


@dataclass(frozen=True)
class Between:
    """The bounds of a number. ``most`` may name another field of the same object."""

    least: float
    most: float | str = math.inf

    def allow(self, number: float, holder: Any) -> bool:
        return (
            self.least <= number <= (getattr(holder, self.most) if isinstance(self.most, str) else self.most)
        )


Count = Annotated[int, Between(0, 2**62)]
Positive = Annotated[int, Between(1, 2**62)]
Fraction = Annotated[float, Between(0, 1)]
Ratio = Annotated[float, Between(0)]

_Test = Callable[[Any, Any], bool]  # of a value, and the object that holds it


@cache
def field_types(kind: type) -> dict[str, Any]:
    """The types of a dataclass's fields, with their bounds."""
    hints = get_type_hints(kind, include_extras=True)
    return {field.name: hints[field.name] for field in fields(kind)}


def check_fields(stored: Any) -> Any:
    """Return a dataclass that was read from a file. Raises ``ValueError`` for an impossible figure."""
    kind: type = type(stored)
    for name, fits in _field_tests(kind).items():
        if not fits(value := getattr(stored, name), stored):
            raise ValueError(f"{name} cannot be {value!r}")
    return stored


def check_value(value: Any, kind: Any, name: str) -> Any:
    """Return the value. Raises ``ValueError`` unless it is of this type, and within its bounds."""
    if not _test_of(kind)(value, None):
        raise ValueError(f"{name} cannot be {value!r}")
    return value


@cache
def _field_tests(kind: type) -> dict[str, _Test]:
    return {name: _test_of(hint) for name, hint in field_types(kind).items()}


@cache
def _test_of(kind: Any) -> _Test:
    """The test for numbers, text and tuples of them. Values of any other class pass."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        options = list(map(_test_of, arguments))
        return lambda value, holder: any(fits(value, holder) for fits in options)
    if origin is tuple and arguments[-1] is ...:
        each = _test_of(arguments[0])
        return lambda value, holder: all(each(item, holder) for item in value)
    if origin is tuple:
        parts = list(map(_test_of, arguments))
        return lambda value, holder: all(fits(item, holder) for fits, item in zip(parts, value, strict=True))
    if origin is Annotated and isinstance(bounds := arguments[1], Between):
        is_number = _test_of(arguments[0])
        return lambda value, holder: is_number(value, holder) and bounds.allow(value, holder)
    if origin is Annotated:  # with a narrower type
        return _test_of(arguments[1])
    if origin is Literal:
        return lambda value, _: value in arguments
    if kind is float:
        return lambda value, _: type(value) in (int, float) and math.isfinite(value)
    return lambda value, _: kind not in (int, str, bool, NoneType) or type(value) is kind


def check_share(share: float, part: int, whole: int, name: str) -> None:
    """Raise ``ValueError`` unless ``part`` is that share of ``whole``."""
    if part > whole or not math.isclose(share * whole, part, rel_tol=1e-6):
        raise ValueError(f"{name} has {part:,} of {whole:,}, and a share of {share:.3g}")
