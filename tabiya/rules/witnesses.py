"""What a pattern with relations implies, judged on positions that match it.

Boards cannot be made up to fit a relation. So a small part of the pattern, its *core*, is sought in games
of random moves and in the sample games. It implies a concept if it has many witnesses there, and the concept
holds in every one. A pattern also implies a concept that is defined by a pattern which it implies.
"""

from functools import cached_property
from itertools import combinations

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.mining.rules_of_chess import random_positions
from tabiya.ccas.patterns import Pattern
from tabiya.concepts.items import Itemsets, item_bits, packed, unpacked
from tabiya.datasets.filters import Plies
from tabiya.datasets.positions import Positions
from tabiya.datasets.sample import sample_games
from tabiya.rules.circuits import circuit_of
from tabiya.rules.named import Rules

LONGEST_CORE = 3
FEWEST_GAMES = 100  # of random moves, with a witness
FEWEST_EXCEPTIONS = 25  # that there would be, if any one selector of the core had no bearing on the concept


class Witnesses:
    def __init__(self, rules: Rules) -> None:
        self._rules, self._concepts = rules, [concept.at_once() for concept in rules.concepts]
        self._random = random_positions()
        self._positions = Positions.concat([self._random, Positions.of(sample_games().table(), Plies())[::3]])

    @cached_property
    def _exceptions(self) -> np.ndarray:
        """Where each concept fails, as bitsets."""
        return packed(~self._rules.evaluate_many(self._concepts, self._positions))

    @cached_property
    def _definitions(self) -> list[tuple[str, Pattern]]:
        ids = [concept.id for concept in self._concepts]
        circuit = circuit_of(self._rules.program, tuple((id_, False) for id_ in ids))
        ways = [(id_, leaf) for row, id_ in enumerate(ids) for leaf in circuit.sufficient(row)]
        return [(id_, leaf) for id_, leaf in ways if isinstance(leaf, Pattern) and leaf.has_relations]

    def implied(self, patterns: PatternSet) -> list[dict[str, Pattern]]:
        """For each pattern, the id of each concept that follows with the help of a relation, and its core."""
        selectors = patterns.selectors
        items = item_bits(selectors, self._positions)

        def witnesses(core: tuple[int, ...]) -> np.ndarray:
            return Itemsets(selectors, np.array([core or (-1,)], np.int32)).intersected(items)[0]

        known: dict[tuple[int, ...], list[str]] = {}
        results = []
        for pattern, members in zip(patterns, patterns.members.tolist(), strict=True):
            found: dict[str, Pattern] = {}
            numbers = sorted(number for number in members if number >= 0)
            for length in range(1, LONGEST_CORE + 1):
                for core in combinations(numbers, length):
                    if core not in known and any(selectors[number].relation for number in core):
                        wider = [witnesses(rest) for rest in combinations(core, length - 1) if rest]
                        known[core] = self._following(witnesses(core), wider)
                    for id_ in known.get(core, ()):
                        found.setdefault(id_, Pattern(selectors[number] for number in core))
            for id_, definition in self._definitions:
                if id_ not in found and pattern.implies(definition):
                    found[id_] = Pattern(
                        selector
                        for selector in pattern.selectors
                        if any(map(selector.implies, definition.selectors))
                    )
            results.append(found)
        return results

    def _following(self, bits: np.ndarray, wider: list[np.ndarray]) -> list[str]:
        """The concepts without an exception among these witnesses. ``wider`` has those of shorter cores."""
        rows = np.flatnonzero(unpacked(bits[None], len(self._random))[0])
        games = len(np.unique(self._random.row[rows]))
        if games < FEWEST_GAMES:
            return []
        candidates = np.arange(len(self._concepts))
        for words in np.array_split(np.flatnonzero(bits), [16, 128]):  # most fail on the first few
            candidates = candidates[~(self._exceptions[np.ix_(candidates, words)] & bits[words]).any(1)]
        everywhere = packed(np.ones((1, len(self._positions)), bool))[0]
        for others in wider or [everywhere]:
            failures = np.bitwise_count((self._exceptions[candidates] & others).view(np.uint64)).sum(1)
            expected = games * failures / np.bitwise_count(others.view(np.uint64)).sum()
            candidates = candidates[expected >= FEWEST_EXCEPTIONS]
        return [self._concepts[row].id for row in candidates]
