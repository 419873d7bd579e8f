"""Checks on the fields of models, sessions and quizzes. Nothing is converted: "no" is not a truth value.

Each raises ``ValueError``, which ``stored.reading`` reports as a damaged file.
"""

import json
from typing import Any, TypeVar

import numpy as np

from tabiya.errors import clipped

T = TypeVar("T")

MAX_COUNT = 10**12
MAX_PLY = 2**31 - 1  # positions keep it in 32 bits
MAX_WEIGHT = 10**6  # far above any that is fitted, and far below where sums overflow
_TYPE_NAMES: dict[type, str] = {bool: "true or false", str: "text", list: "a list", dict: "an object"}


def _refusal(name: str, wanted: str, value: Any) -> ValueError:
    return ValueError(f"'{name}' must be {wanted}, not {clipped(json.dumps(value), 20)}")


def of_type(kind: type[T], value: Any, name: str) -> T:
    if not isinstance(value, kind):
        raise _refusal(name, _TYPE_NAMES[kind], value)
    return value


def list_of(kind: type[T], values: Any, name: str) -> list[T]:
    return [
        of_type(kind, value, f"{name}[{index}]") for index, value in enumerate(of_type(list, values, name))
    ]


def whole_number(value: Any, name: str, most: int = MAX_COUNT) -> int:
    if type(value) is not int or not 0 <= value <= most:
        raise _refusal(name, f"a whole number from 0 to {most:,}", value)
    return value


def whole_numbers(values: Any, name: str, *, length: int, most: int = MAX_COUNT) -> list[int]:
    if len(of_type(list, values, name)) != length:
        raise _refusal(name, f"{length} whole numbers", values)
    return [whole_number(value, name, most) for value in values]


def optional_ply(value: Any) -> int | None:
    return None if value is None else whole_number(value, "ply", MAX_PLY)


def fingerprint(value: Any) -> int:
    if type(value) is not int or not -(2**63) <= value < 2**63:
        raise _refusal("game", "a 64-bit integer", value)
    return value


def weights(values: Any, name: str) -> list[float]:
    for value in of_type(list, values, name):
        if type(value) not in (int, float) or not abs(value) <= MAX_WEIGHT:
            raise _refusal(name, f"numbers of at most {MAX_WEIGHT:,} in size", value)
    return values


def check_weight_array(array: np.ndarray, name: str) -> None:
    if array.dtype.kind != "f" or not (np.abs(array, dtype=float) <= MAX_WEIGHT).all():
        raise ValueError(f"'{name}' must be floating-point numbers of at most {MAX_WEIGHT:,} in size")


def seconds(value: Any) -> float:
    if type(value) not in (int, float) or not 0 <= value <= MAX_COUNT:
        raise _refusal("seconds", "a number that is not negative", value)
    return value
