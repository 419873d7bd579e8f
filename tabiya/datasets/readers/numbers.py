"""Columns of numbers as spreadsheets write them: with separators, decimal commas, percent signs and so on.

A column is read as a whole, since one cell such as ``1,200`` does not show what its comma means.
"""

import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tabiya.datasets.readers.columns import MISSING
from tabiya.errors import InputError, clipped

MARKS = ".,"  # either may be the decimal mark; the other then divides thousands
LARGEST = 1e15

_TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "wahr": 1.0, "falsch": 0.0}
_SIGNS = str.maketrans("−–—’ʼ", "---''")
_NEGATIVE = re.compile(r"\(([^()+-]+)\)|([0-9][^()+-]*)-")  # as accountants write one
_WRAPPED = re.compile(r"""="(.*)"|'(.*)""")  # to keep a spreadsheet from changing it


def _form(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?:([{other} '_])(?:[0-9]{{2,3}}\3)*[0-9]{{3}})"
    return re.compile(
        rf"([-+]?) ?(?=[{mark}]?[0-9])({grouped}|[0-9]*)(?:[{mark}]([0-9]*))?(e[-+]?[0-9]+)? ?(%?)"
    )


_FORMS = {".": _form(".", ","), ",": _form(",", ".")}


@dataclass(frozen=True)
class NumberColumn:
    """A column's cells, and their values with either decimal mark: NaN if left open, and None for text."""

    name: str
    cells: Sequence[str]
    readings: dict[str, list[float | None]]

    @classmethod
    def of(cls, name: str, cells: Sequence[str]) -> "NumberColumn":
        """Read each distinct cell with both marks."""
        words = {cell: _plain(cell) for cell in set(cells)}
        values = {mark: {cell: _number(word, mark) for cell, word in words.items()} for mark in MARKS}
        return cls(name, cells, {mark: [values[mark][cell] for cell in cells] for mark in MARKS})

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell needs, as ``0,25`` and ``1,200.5`` do."""
        pairs = zip(*self.readings.values(), strict=True)
        return {"," if a is None else "." for a, b in pairs if (a is None) != (b is None)}

    @property
    def doubtful(self) -> list[str]:
        """The cells that are a different number with each mark, as ``1,200`` is."""
        pairs = zip(self.cells, *self.readings.values(), strict=True)
        return [cell for cell, a, b in pairs if a is not None and b is not None and abs(a - b) > 0]

    @property
    def is_numeric(self) -> bool:
        """Whether at least half of the cells that say something are numbers."""
        values = [b if a is None else a for a, b in zip(*self.readings.values(), strict=True)]
        texts = values.count(None)
        return 2 * texts <= sum(value is None or not math.isnan(value) for value in values)

    @property
    def percentages(self) -> list[str]:
        """The cells that end with a percent sign."""
        return [cell for cell in self.cells if cell.rstrip(" )-").endswith(("%", "％"))]

    def values(self, separator: str | None, table_marks: Collection[str]) -> list[float | None]:
        """Each cell's value, with a percentage as a share of 1. Raises ``InputError`` rather than guess.

        ``separator`` divides the table's cells, and is None where they have types. ``table_marks`` are the
        decimal marks that the table's columns need.
        """
        mark = self._mark(separator, table_marks)
        other = self.readings["," if mark == "." else "."]
        values = [b if a is None else a for a, b in zip(self.readings[mark], other, strict=True)]
        if shares := set(self.percentages):
            for cell, value in zip(self.cells, values, strict=True):
                if cell not in shares and value is not None and abs(value) > 0:
                    raise InputError(
                        f"the column {clipped(self.name)} has both '{clipped(self.percentages[0])}' and "
                        f"'{clipped(cell)}'. Give every number a percent sign, or none."
                    )
        return values

    def _mark(self, separator: str | None, table_marks: Collection[str]) -> str:
        """The decimal mark, by the column's own cells, or else by the other columns and the table's form."""
        doubtful, marks = self.doubtful, self.marks
        if not doubtful:
            return "."
        if len(marks) == 1:
            return marks.pop()
        has_points, has_commas = (any(mark in cell for cell in doubtful) for mark in MARKS)
        # Whoever writes 980 with no decimals would not pad 1,2 to 1,200: that is a sign of thousands.
        padded = any(cell.endswith("0") for cell in doubtful) and any(map(str.isdigit, self.cells))
        if not marks and has_points != has_commas:
            if separator is not None and len(table_marks) == 1:
                (mark,) = table_marks
                if not (padded and mark in doubtful[0]):
                    return mark
            elif separator != ";" and (separator is None or not table_marks) and padded == has_commas:
                return "."  # as programs write: 1.234 is a decimal, and 1,200 beside 980 is in thousands
        cell = doubtful[0]
        first, second = sorted(self.readings[mark][self.cells.index(cell)] or 0 for mark in MARKS)
        raise InputError(
            f"in the column {clipped(self.name)}, '{clipped(cell)}' may mean {first:g} or {second:g}. "
            "Save the column without thousands separators, or with four decimals."
        )


def _plain(cell: str) -> str:
    word = unicodedata.normalize("NFKC", cell).strip().lower().translate(_SIGNS)
    if match := _WRAPPED.fullmatch(word):
        word = match[1] or match[2] or ""
    match = _NEGATIVE.fullmatch(word)
    return f"-{match[1] or match[2]}" if match else word


def _number(word: str, mark: str) -> float | None:
    if word in MISSING or word in _TRUTHS:
        return _TRUTHS.get(word, math.nan)
    match = _FORMS[mark].fullmatch(word)
    if match is None:
        return None
    sign, whole, _, decimals, exponent, percent = match.groups("")
    value = float(f"{sign}{re.sub('[^0-9]', '', whole)}.{decimals}{exponent}") / (100 if percent else 1)
    return value if abs(value) < LARGEST else None
