"""``combine``: the miner, with concepts of any kinds as its items."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabiya.ccas.mining.rows import HeldRows
from tabiya.ccas.mining.search import Tree, grow
from tabiya.ccas.mining.settings import DEFAULT_BUDGET, MiningSettings
from tabiya.concepts.conjunction import Conjunction
from tabiya.concepts.items import Itemsets, sizes
from tabiya.concepts.kinds import as_concepts
from tabiya.concepts.measured import MeasuredConcept
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.concepts.sets import ConceptSet
from tabiya.concepts.support import DEFAULT_SUPPORT, min_count
from tabiya.datasets.positions import Positions


@dataclass(frozen=True, eq=False)
class _Item:
    """Hashable, whatever the concept's class."""

    concept: Concept

    def evaluate(self, positions: Positions) -> np.ndarray:
        return self.concept.evaluate(positions)

    @classmethod
    def bitsets(cls, items: Sequence["_Item"], positions: Positions, order: np.ndarray) -> list[np.ndarray]:
        return list(Itemsets.each_alone(item.concept for item in items).bits(positions[order])[:, None])


def combine(
    positions: Positions,
    concepts: Sequence[Concept | str],
    *,
    min_support: float | str = DEFAULT_SUPPORT,
    max_length: int = 3,
    max_patterns: int = DEFAULT_BUDGET,
) -> ConceptSet[MeasuredConcept]:
    """The frequent conjunctions of two or more of these concepts, commonest first. Text is read as a pattern.

    A concept is never joined with one that it implies. Raises ``LimitError`` past ``max_patterns``.
    """
    MiningSettings(min_support=min_support, max_length=max_length, max_patterns=max_patterns)
    rows, least = HeldRows(positions, ()), min_count(min_support, len(positions))
    given = list({concept.id: concept for concept in as_concepts(concepts)}.values())
    found = zip(given, sizes(Itemsets.each_alone(given).bits(positions)).tolist(), strict=True)
    counts = {_Item(concept): count for concept, count in found if count >= least}
    tree = Tree([[[item]] for item in counts], counts, keys=0, in_order=False)
    implied = ConceptSet(item.concept for item in tree.items).implications()

    def prune(tree: Tree) -> None:
        earlier, last = tree.levels[-1][:, :-1], tree.levels[-1][:, -1:]
        tree.drop((implied[earlier, last] | implied[last, earlier]).any(1))

    grow([tree], rows, least, max_length=max_length, budget=max_patterns, prune=prune)
    joined = [
        (count, Conjunction(tuple(with_defaults(tree.items[number].concept).bare() for number in members)))
        for level, level_counts in zip(tree.levels[1:], tree.counts[1:], strict=True)
        for members, count in zip(level.tolist(), level_counts.tolist(), strict=True)
    ]
    joined.sort(key=lambda pair: -pair[0])
    return ConceptSet(conjunction for _, conjunction in joined).measured(positions)
