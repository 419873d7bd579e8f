"""Names for mined patterns: the named concepts that a pattern implies.

A definition is any Prolog, so implication is tested rather than proved. A pattern implies a concept if the
concept holds on each of 200 made-up boards that share nothing but the pattern. Real positions would not
do: in Benoni games, nearly every pattern would "imply" a queenside majority.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import combinations, islice

import chess
import numpy as np

from tabiya.ccas.mining.frequent import random_positions
from tabiya.ccas.patterns import Pattern, PatternSet
from tabiya.ccas.selectors import Selector
from tabiya.concepts.items import Itemsets, item_bits, packed, unpacked
from tabiya.concepts.measured import Naming
from tabiya.datasets import attributes as attrs
from tabiya.datasets.filters import Plies
from tabiya.datasets.positions import Positions
from tabiya.datasets.sample import sample_games
from tabiya.progress import task
from tabiya.rules.evaluation import circuit_of, truths_of_terms
from tabiya.rules.named import NamedConcept, Rules
from tabiya.rules.terms import made_up_instance

SCREENING = (1, 2, 7, 20)  # boards at a time: most false hopes end in the first few
CONFIRMING = (*SCREENING, 50, 120)

DENSITIES = (0.0, 1.0, 0.5, 0.85, 0.2)  # in turn, the chance that a piece left open is on the board
ATTEMPTS = 20

LONGEST_CORE = 3
FEWEST_GAMES = 100  # of random moves, with a witness
FEWEST_EXCEPTIONS = 25  # that there would be, if any one selector of the core had no bearing on the concept


class Namer:
    """Names patterns after the concepts of ``rules`` that they imply.

    It remembers each smallest pattern, or *core*, found to imply a concept, so later calls are quicker.
    """

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.concepts = {concept.id: concept for concept in rules.concepts}
        self._board_ids = [concept.id for concept in rules.without_moves()]
        self.cores: dict[tuple[Pattern, str], None] = {}

    def _surviving(self, pattern: Pattern, ids: Sequence[str], stages: Sequence[int]) -> list[str]:
        boards, left = completions(pattern), list(ids)
        for size in stages:
            terms = list(islice(boards, size)) if left else []
            if not terms:
                return []
            holds = truths_of_terms(self.rules.program, left, terms)
            left = [id_ for id_, row in zip(left, holds, strict=True) if row.all()]
        return left

    def _core(self, pattern: Pattern, id_: str) -> Pattern | None:
        """Selectors are dropped on a quick test; if what is left fails the full one, on the full one."""
        for stages in (SCREENING, CONFIRMING):
            core = pattern
            for selector in pattern.selectors:
                rest = [other for other in core.selectors if other != selector]
                if rest and self._surviving(Pattern(rest), [id_], stages):
                    core = Pattern(rest)
            if self._surviving(core, [id_], CONFIRMING):
                return core
            if not self._surviving(pattern, [id_], CONFIRMING):
                break
        return None

    def implied(self, patterns: PatternSet) -> list[dict[str, Pattern]]:
        """For each pattern, the id of every concept that it implies, with the core that does so."""
        if not any(selector.relation for selector in patterns.selectors):
            return self._implied_by_squares(patterns)
        found = self._witnesses.implied(patterns)
        plain = [
            tuple(selector for selector in pattern.selectors if not selector.relation) for pattern in patterns
        ]
        distinct = list(filter(None, dict.fromkeys(plain)))
        by_squares = dict(
            zip(distinct, self._implied_by_squares(PatternSet.of(map(Pattern, distinct))), strict=True)
        )
        return [implied | by_squares.get(part, {}) for implied, part in zip(found, plain, strict=True)]

    @cached_property
    def _witnesses(self) -> "Witnesses":
        return Witnesses(self.rules)

    def _implied_by_squares(self, patterns: PatternSet) -> list[dict[str, Pattern]]:
        found: list[dict[str, Pattern]] = [{} for _ in range(len(patterns))]

        def spread(core: Pattern, id_: str) -> None:
            tables = (
                [selector.implies(wanted) for selector in patterns.selectors] for wanted in core.selectors
            )
            for row in np.flatnonzero(
                np.all([patterns.total(table) > 0 for table in tables], axis=0)
            ).tolist():
                found[row].setdefault(id_, core)

        for known in self.cores:
            spread(*known)
        # What a pattern does not imply, none of its parts does. So only the most specific are tested.
        rows = np.flatnonzero(patterns.most_specific()).tolist() if len(patterns) else []
        with task("Naming the patterns", len(rows)) as advance:
            for row in rows:
                pattern = patterns.pattern(row)
                open_ids = [id_ for id_ in self._board_ids if id_ not in found[row]]
                for id_ in self._surviving(pattern, open_ids, SCREENING):
                    if core := self._core(pattern, id_):
                        self.cores[core, id_] = None
                        spread(core, id_)
                advance(1)
        return found

    def most_telling(self, implied: dict[str, Pattern]) -> list[NamedConcept]:
        """Longest core first, without those that another implies or whose core is part of another's."""

        def covered(id_: str, other: str) -> bool:
            narrower = implied[other].implies(implied[id_]) and implied[other] != implied[id_]
            return narrower or (
                id_ in self.rules.implications[other] and other not in self.rules.implications[id_]
            )

        kept = [id_ for id_ in implied if not any(covered(id_, other) for other in implied)]
        kept.sort(
            key=lambda id_: (-len(implied[id_]), self.concepts[id_].definition.source.kind != "user", id_)
        )
        return [self.concepts[id_] for id_ in kept]

    def namings(self, patterns: PatternSet) -> list[Naming | None]:
        """For each pattern, its name and all that it implies; None if it implies no concept."""
        named: list[Naming | None] = []
        for pattern, implied in zip(patterns, self.implied(patterns), strict=True):
            if not (best := self.most_telling(implied)):
                named.append(None)
                continue
            name, core = best[0].name, implied[best[0].id]
            if rest := [selector for selector in pattern.selectors if selector not in core.selectors]:
                name = f"{name} + {Pattern(rest).name}"
            # "Kg8" is shorter than its name, and a relation says its own: "knight on d5, on an outpost".
            if rest and (len(core) == 1 or core.has_relations):
                name = pattern.name
            named.append(Naming(name, tuple(concept.name for concept in best), tuple(implied)))
        uses = Counter(naming.name for naming in named if naming)
        return [
            replace(naming, name=f"{naming.known_as[0]}: {pattern.name}")
            if naming and uses[naming.name] > 1
            else naming
            for pattern, naming in zip(patterns, named, strict=True)
        ]


@cache
def _squares(attribute: str, value: str) -> tuple[int, ...]:
    return tuple(attrs.placed(attribute, value))


@cache
def _present_values(attribute: str) -> tuple[str, ...]:
    """Single pawns are listed often enough to outnumber doubled ones."""
    if attrs.is_pawn(attribute):
        return (*"234567" * 12, *(value for value in attrs.PAWN_VALUES if len(value) == 3))
    if attribute[-1] == "B":
        light = attribute in ("wkB", "bqB")
        return tuple(
            attrs.SQUARES[s]
            for s in chess.SquareSet(chess.BB_LIGHT_SQUARES if light else chess.BB_DARK_SQUARES)
        )
    return attrs.SQUARES


@cache
def _accepted(selector: Selector) -> tuple[str, ...]:
    name = selector.attribute
    if not selector.negated:
        return selector.values
    if name in attrs.EXTRAS:
        return tuple(filter(selector.accepts, ("-", "Qa4", "Nh5")))
    values = (
        attrs.SQUARE_VALUES if attrs.is_square(name) else (*_present_values(name), attrs.absent_value(name))
    )
    return tuple(filter(selector.accepts, values))


def _put(values: dict[str, str], square: int, piece: str) -> bool:
    """Give a piece that a square's selector names to an attribute. False if none is free to take it."""
    name = attrs.SQUARES[square]
    if piece[1] == "P":
        attribute = f"{piece[0]}{name[0]}p"
        ranks = set(values.get(attribute, "0").split("+")) - {"0"} | {name[1]}
        values[attribute] = "+".join(sorted(ranks))
        return values[attribute] in attrs.PAWN_VALUES
    roles = [
        role for role in attrs.ATTRIBUTES if role[0] + role[-1] == piece and name in _present_values(role)
    ]
    free = [role for role in roles if values.get(role) == name] or [
        role for role in roles if role not in values
    ]
    if free:
        values[free[0]] = name
    return bool(free)


def _complete(pattern: Pattern, density: float, rng: random.Random) -> dict[str, str] | None:
    values = {selector.attribute: rng.choice(_accepted(selector) or ("-",)) for selector in pattern.selectors}
    named = {attrs.SQUARES.index(name): value for name, value in values.items() if attrs.is_square(name)}
    if not all(piece == "-" or _put(values, square, piece) for square, piece in named.items()):
        return None
    placed = [s for name, value in values.items() if not attrs.is_square(name) for s in _squares(name, value)]
    if len(set(placed)) < len(placed) or any(named.get(square) == "-" for square in placed):
        return None
    taken = {*placed, *named}
    for name in rng.sample(attrs.ATTRIBUTES, len(attrs.ATTRIBUTES)):
        while name not in values:
            wanted = name[1] == "K" or rng.random() < density
            value = rng.choice(_present_values(name)) if wanted else attrs.absent_value(name)
            if taken.isdisjoint(_squares(name, value)):
                values[name] = value
                taken.update(_squares(name, value))
            elif name[1] != "K" and rng.random() < 0.2:
                values[name] = attrs.absent_value(name)
    values = {"wX": "-", "bX": "-"} | values
    return values if pattern.holds(values) else None


def completions(pattern: Pattern) -> Iterator[str]:
    """Made-up boards that match a pattern and are otherwise as unlike as can be, as instance terms.

    They never end, and are the same in every run. There are none if the pattern cannot be matched.
    """
    rng, number = random.Random(pattern.id), 0
    while True:
        tries = (_complete(pattern, DENSITIES[number % len(DENSITIES)], rng) for _ in range(ATTEMPTS))
        if (values := next(filter(None, tries), None)) is None:
            return
        yield made_up_instance(
            values, rng.randint(1, 80), rng.random() < 0.5, rng.choice((0, rng.randrange(16)))
        )
        number += 1


class Witnesses:
    """What a pattern with relations implies, judged on positions that match it.

    Boards cannot be made up to fit a relation. So a small part of the pattern, its *core*, is sought in games
    of random moves and in the sample games. It implies a concept if it has many witnesses there, and the
    concept holds in every one. A pattern also implies any concept that a more general pattern defines.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules, self._concepts = rules, [concept.at_once() for concept in rules.without_combinations()]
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
