"""Support: the share of positions in which a concept holds."""

import math
import re
from fractions import Fraction

from tabiya.errors import InputError, clipped

DEFAULT_SUPPORT = 0.05

_SHARE = re.compile(r"\+?[0-9.]{1,40}(?:[eE][-+]?[0-9]{1,3}|/[0-9]{1,20})?")


def min_count(min_support: float | str, positions: int) -> int:
    """The fewest matches that reach a support, in exact decimals: 0.07 of 100 is 7."""
    text = str(min_support).strip()
    try:
        share = Fraction(text) if _SHARE.fullmatch(text) else None
    except (ValueError, ZeroDivisionError):
        share = None
    if share is None or not 0 <= share <= 1:
        raise InputError(f"`min_support` must be a share from 0 to 1, such as 0.05, not {clipped(text)}.")
    return max(1, math.ceil(share * positions))
