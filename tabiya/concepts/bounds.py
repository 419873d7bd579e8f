"""What a stored figure can be. A field's type gives its bounds, and ``check_fields`` holds it to them."""

import math
from dataclasses import dataclass, fields
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints


@dataclass(frozen=True)
class Between:
    """The bounds of a number. ``most`` may name another field of the same object."""

    least: float
    most: float | str = math.inf


Count = Annotated[int, Between(0, 2**62)]
Positive = Annotated[int, Between(1, 2**62)]
Fraction = Annotated[float, Between(0, 1)]
Ratio = Annotated[float, Between(0)]


@cache
def field_types(kind: type) -> dict[str, Any]:
    """The types of a dataclass's fields, with their bounds."""
    hints = get_type_hints(kind, include_extras=True)
    return {field.name: hints[field.name] for field in fields(kind)}


def check_fields(stored: Any) -> Any:
    """Return a dataclass that was read from a file. Raises ``ValueError`` for an impossible figure."""
    for name, kind in field_types(type(stored)).items():
        check_value(getattr(stored, name), kind, name, stored)
    return stored


def check_value(value: Any, kind: Any, name: str, holder: Any = None) -> Any:
    """Return a number, text or tuple of them if it is of this type. Values of other classes pass."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return (
            value
            if value is None and NoneType in arguments
            else check_value(value, arguments[0], name, holder)
        )
    if origin is tuple:
        kinds = [arguments[0]] * len(value) if arguments[-1] is ... else arguments
        for item, part in zip(value, kinds, strict=True):
            check_value(item, part, name, holder)
        return value
    if origin is Annotated and not isinstance(arguments[1], Between):  # a narrower type
        return check_value(value, arguments[1], name)
    if origin is Annotated:
        least, most = arguments[1].least, arguments[1].most
        check_value(value, arguments[0], name)
        fits = least <= value <= (getattr(holder, most) if isinstance(most, str) else most)
    elif origin is Literal:
        fits = value in arguments
    elif kind is float:
        fits = type(value) in (int, float) and math.isfinite(value)
    else:
        fits = kind not in (int, str, bool) or type(value) is kind
    if not fits:
        raise ValueError(f"{name} cannot be {value!r}")
    return value


def check_share(share: float, part: int, whole: int, name: str) -> None:
    """Raise ``ValueError`` unless ``part`` is that share of ``whole``."""
    if part > whole or not math.isclose(share * whole, part, rel_tol=1e-6):
        raise ValueError(f"{name} has {part:,} of {whole:,}, and a share of {share:.3g}")
