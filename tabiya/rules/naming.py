"""Names for mined patterns: the named concepts that a pattern implies.

A definition is any Prolog, so implication is tested rather than proved. A pattern implies a concept if the
concept holds on each of 200 made-up boards that share nothing but the pattern. Real positions would not
do: in Benoni games, nearly every pattern would "imply" a queenside majority. For relations, see
``witnesses``.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from tabiya.ccas.mining.bitsets import PatternSet
from tabiya.ccas.patterns import Pattern
from tabiya.concepts.measured import Naming
from tabiya.progress import task
from tabiya.rules.completions import completions
from tabiya.rules.named import NamedConcept, Rules
from tabiya.rules.witnesses import Witnesses

SCREENING = (1, 2, 7, 20)  # boards at a time: most false hopes end in the first few
CONFIRMING = (*SCREENING, 50, 120)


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
            holds = self.rules.holds([(left, terms)])[0].T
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
    def _witnesses(self) -> Witnesses:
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
            naming._replace(name=f"{naming.known_as[0]}: {pattern.name}")
            if naming and uses[naming.name] > 1
            else naming
            for pattern, naming in zip(patterns, named, strict=True)
        ]
