"""Selectors on pieces and squares as bitsets, many at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tabiya.ccas import packing_kernel
from tabiya.datasets.attributes import ABSENT, EXTRAS, code_of
from tabiya.datasets.positions import Positions


class Test(NamedTuple):
    """A selector's fields."""

    attribute: str
    values: tuple[str, ...]
    negated: bool


def pack(tests: Sequence[Test], positions: Positions, order: np.ndarray) -> np.ndarray:
    """An array (tests, words), in which bit ``i`` stands for position ``order[i]``."""
    names = list(dict.fromkeys(test.attribute for test in tests))
    extra_codes: dict[tuple[str, str], int] = {}  # wX and bX have no fixed codes
    wanted = [
        extra_codes.setdefault((test.attribute, value), len(extra_codes) + 1)
        if test.attribute in EXTRAS
        else code_of(test.attribute, value)
        for test in tests
        for value in test.values
    ]
    columns = np.empty((len(names), len(positions)), np.uint16)
    for column, name in zip(columns, names, strict=True):
        codes, labels = positions.column(name)
        if name in EXTRAS:
            codes = np.array([extra_codes.get((name, label), 0) for label in labels])[codes]
        column[:] = codes
    bits = np.empty((-(-len(order) // 64), len(tests)), np.int64)
    packing_kernel.pack(
        columns,
        order.astype(np.uint32),
        np.array([names.index(test.attribute) for test in tests], np.int64),
        np.cumsum([0, *(len(test.values) for test in tests)]),
        np.array(wanted, np.int64),
        np.array([test.negated for test in tests], bool),
        np.empty((len(names), max(ABSENT, len(extra_codes)) + 1), np.int64),
        bits,
    )
    return bits.T
