"""``Frequencies``: how often each attribute had each value. Every model keeps them, whatever its strategy."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tabiya.datasets import attributes as attrs
from tabiya.datasets.attributes import ABSENT, ATTRIBUTES, EXTRAS, Identity
from tabiya.datasets.positions import Positions
from tabiya.questions import stored_fields
from tabiya.questions.rules_kernel import VALUES

_FILES, _RANKS = np.arange(64) % 8, np.arange(64) // 8
_NEARNESS = 0.4 ** (abs(_FILES[:, None] - _FILES) + abs(_RANKS[:, None] - _RANKS))
_PAWN_PRIOR = np.append([0.1 ** max(code.bit_count(), 1) for code in range(64)], 1e-9)


@dataclass(frozen=True, eq=False)
class Frequencies:
    """Counts of the attributes' values. A value's code is its square, 64 for a piece that is gone, or for a
    file of pawns one bit for each of the ranks 2 to 7."""

    counts: np.ndarray  # (32, 65): by attribute and code
    with_extras: tuple[int, ...]  # positions in which White, and Black, had an extra promoted piece
    identity: Identity

    @classmethod
    def of(cls, positions: Positions) -> "Frequencies":
        """The counts in these positions, under their identity."""
        with_extras = tuple(int(np.count_nonzero(positions.column(name)[0])) for name in EXTRAS)
        return cls(value_counts(positions.codes), with_extras, positions.identity)

    @property
    def positions(self) -> int:
        """How many positions were counted."""
        return int(self.counts[0].sum())

    @property
    def tracked(self) -> bool:
        """Whether rooks and knights are named by where they started."""
        return self.identity == "tracked"

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(32, 65): the counts, smoothed so that no value is impossible. Each row sums to 1."""
        return smoothed(self.counts)

    @property
    def extra_probabilities(self) -> tuple[float, ...]:
        """The smoothed probability that White, and Black, has an extra promoted piece."""
        return tuple((count + 0.05) / (self.positions + 2) for count in self.with_extras)

    def counts_to_json(self) -> dict[str, dict[str, int]]:
        """The counts above zero, by attribute and value."""
        return {
            name: {value: count for value, count in zip(attrs.domain(name), row, strict=False) if count}
            for name, row in zip(ATTRIBUTES, self.counts.tolist(), strict=True)
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Frequencies":
        """From the fields of a model file. Raises ``ValueError`` or ``KeyError`` if they are damaged."""
        by_attribute = stored_fields.of_type(dict, data["counts"], "counts")
        counts = np.zeros((len(ATTRIBUTES), VALUES), np.int64)
        for name, row in zip(ATTRIBUTES, counts, strict=True):
            for value, count in stored_fields.of_type(dict, by_attribute[name], f"counts.{name}").items():
                row[attrs.code_of(name, value)] = stored_fields.whole_number(count, f"counts.{name}")
        total = int(counts[0].sum())
        if (counts.sum(1) != total).any():
            raise ValueError("'counts' must add up to the same number of positions for every attribute")
        with_extras = stored_fields.whole_numbers(data["with_extras"], "with_extras", length=2, most=total)
        identity = attrs.check_identity(stored_fields.of_type(str, data["identity"], "identity"))
        return cls(counts, tuple(with_extras), identity)


def value_counts(codes: np.ndarray) -> np.ndarray:
    """(32, VALUES): how often each attribute has each code."""
    return np.array([np.bincount(codes[:, column], minlength=VALUES) for column in range(len(ATTRIBUTES))])


def smoothed(counts: np.ndarray) -> np.ndarray:
    """Counts as probabilities, with a little for values never seen: most for squares near those that were."""
    probabilities = np.empty(counts.shape)
    for column, (name, row) in enumerate(zip(ATTRIBUTES, counts, strict=True)):
        prior = _PAWN_PRIOR
        if not attrs.is_pawn(name):
            near = _NEARNESS @ np.sqrt(row[:ABSENT]) + 0.05
            prior = np.append(8 * near / near.sum(), 0.5)
        probabilities[column] = (row + prior) / (row + prior).sum()
    return probabilities
