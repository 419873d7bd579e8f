"""Items, which the miner combines, as bitsets with one bit a position and 64 to an ``int64`` word."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from tabiya.concepts import item_kernel
from tabiya.concepts.protocol import evaluate_all
from tabiya.datasets.positions import Positions


class Item(Protocol):
    """Anything that holds or fails in each position: a selector, a relation, or any concept.

    Two members are optional. A class method ``bitsets(items, positions, order)`` packs many items at once:
    see ``evaluated_bitsets``. ``variable`` names a piece of which a position may have several, as in "some
    white knight". Such an item has one bitset, or *lane*, for each of those pieces, and items that share a
    variable hold together only where they hold in the same lane.
    """

    def evaluate(self, positions: Positions) -> np.ndarray:
        """Whether it holds in each position."""


class ItemBits(NamedTuple):
    bits: np.ndarray  # (lanes of all the items, words)
    layout: (
        np.ndarray
    )  # (items, 3): each one's first row in `bits`, its lanes, and its variable's number or -1


def packed(truths: np.ndarray) -> np.ndarray:
    """Truth values (rows, positions) as bitsets (rows, words)."""
    words = np.zeros((len(truths), -(-truths.shape[1] // 64) * 8), np.uint8)
    words[:, : -(-truths.shape[1] // 8)] = np.packbits(truths, axis=1, bitorder="little")
    return words.view(np.int64)


def unpacked(bits: np.ndarray, positions: int) -> np.ndarray:
    """Bitsets (rows, words) as truth values (rows, positions)."""
    return np.unpackbits(bits.view(np.uint8), axis=1, count=positions, bitorder="little").view(bool)


def sizes(bits: np.ndarray) -> np.ndarray:
    """How many positions each bitset holds."""
    return np.bitwise_count(bits.view(np.uint64)).sum(-1, np.int64)


def evaluated_bitsets(items: Sequence[Any], positions: Positions, order: np.ndarray) -> list[np.ndarray]:
    """An array (lanes, words) for each item, in which bit ``i`` stands for position ``order[i]``."""
    return [packed(values[None, order] > 0) for values in evaluate_all(items, positions)]


def item_bits(items: Sequence[Item], positions: Positions, order: np.ndarray | None = None) -> ItemBits:
    """The items' bitsets. By default the bits are in the positions' own order."""
    order = np.arange(len(positions)) if order is None else order
    numbers_by_packer: dict[Any, list[int]] = {}
    for number, item in enumerate(items):
        numbers_by_packer.setdefault(getattr(type(item), "bitsets", evaluated_bitsets), []).append(number)
    rows: dict[int, np.ndarray] = {}
    for pack, numbers in numbers_by_packer.items():
        rows.update(zip(numbers, pack([items[number] for number in numbers], positions, order), strict=True))
    variables: dict[str | None, int] = {None: -1}
    layout = np.zeros((len(items), 3), np.int64)
    layout[:, item_kernel.LANES] = [len(rows[number]) for number in range(len(items))]
    layout[1:, item_kernel.ROW] = np.cumsum(layout[:-1, item_kernel.LANES])
    layout[:, item_kernel.VARIABLE] = [
        variables.setdefault(getattr(item, "variable", None), len(variables) - 1) for item in items
    ]
    nothing = np.empty((0, -(-len(positions) // 64)), np.int64)
    return ItemBits(np.concatenate([nothing, *(rows[number] for number in range(len(items)))]), layout)


def _identity(item: Any) -> Any:
    """Selectors are compared by value. Concepts need not be hashable, and are compared as objects."""
    return id(item) if hasattr(item, "id") else item


@dataclass(frozen=True, eq=False)
class Itemsets:
    """Many conjunctions, as rows of numbers into the items that they share."""

    items: tuple[Any, ...]
    members: np.ndarray  # (conjunctions, longest) int32, padded at the end with -1

    @staticmethod
    def from_rows(rows: Iterable[Iterable[Any]]) -> "Itemsets":
        """One conjunction for each row of items. Equal items are shared, and evaluated once."""
        numbers: dict[Any, tuple[int, Any]] = {}
        listed = [
            [numbers.setdefault(_identity(item), (len(numbers), item))[0] for item in row] for row in rows
        ]
        members = np.full((len(listed), max(map(len, listed), default=1)), -1, np.int32)
        for target, row in zip(members, listed, strict=True):
            target[: len(row)] = row
        return Itemsets(tuple(item for _, item in numbers.values()), members)

    @classmethod
    def each_alone(cls, items: Iterable[Item]) -> Self:
        """One conjunction for each item."""
        listed = tuple(items)
        return cls(listed, np.arange(len(listed), dtype=np.int32)[:, None])

    def __len__(self) -> int:
        return len(self.members)

    def items_of(self, row: int) -> list[Any]:
        """The items of one conjunction."""
        return [self.items[number] for number in self.members[row].tolist() if number >= 0]

    def take(self, rows: np.ndarray | slice | list[int]) -> Self:
        """Some of the conjunctions, in the order given."""
        return type(self)(self.items, self.members[rows])

    @cached_property
    def lengths(self) -> np.ndarray:
        """How many items each has."""
        return (self.members >= 0).sum(1)

    def total(self, by_selector: Sequence[float] | np.ndarray) -> np.ndarray:
        """For each conjunction, the sum over its items of a number given for each item."""
        return np.append(np.asarray(by_selector, float), 0)[self.members].sum(1)

    def bits(self, positions: Positions) -> np.ndarray:
        """The conjunctions' bitsets as an array (conjunctions, words)."""
        return self.intersected(item_bits(self.items, positions))

    def intersected(self, items: ItemBits) -> np.ndarray:
        """``bits``, from the items' bitsets."""
        out = np.empty((len(self), items.bits.shape[1]), np.int64)
        item_kernel.intersect_all(items.bits, items.layout, self.members.copy(), out)
        return out

    def matches(self, positions: Positions) -> np.ndarray:
        """Truth values as an array (conjunctions, positions)."""
        return unpacked(self.bits(positions), len(positions))
