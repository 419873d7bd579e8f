"""Pieces of the rule files that Tabiya writes."""

import re
from collections.abc import Iterable
from typing import Any

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.prolog_text import atom
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.concepts.sets import ConceptSet
from tabiya.errors import InputError
from tabiya.rules.terms import pattern_goal


def comment(text: str) -> str:
    return "% " + "".join(letter if letter.isprintable() else " " for letter in text) + "\n"


def concept_goal(concept: Concept) -> str:
    """The goal, about ``P``, that succeeds where a concept holds. Raises ``InputError`` if it has none."""
    goal = with_defaults(concept).prolog_goal()
    if goal is None:
        raise InputError(f"'{concept.name}' cannot be written in Prolog. Use mined or named concepts.")
    return goal


def definitions_of(concepts: Iterable[Concept]) -> list[str]:
    """The clauses behind these concepts, beyond the library's, so that a written file stands alone."""
    texts = (text for concept in concepts for text in with_defaults(concept).prolog_definitions())
    return [f"% Definitions that the rules above use\n\n{text}\n" for text in dict.fromkeys(texts)]


def definitions_by_id(sets: Iterable[Iterable[Concept]] | ConceptSet[Any]) -> str:
    """Clauses that make each concept of one set, or of several, ``concept(Id, P)``."""
    concepts: dict[str, Concept] = {}
    for given in [sets] if isinstance(sets, ConceptSet) else sets:
        concepts |= {concept.id: concept for concept in ConceptSet.holding(given).bare()}
    clauses = []
    for concept in concepts.values():
        selectors = getattr(concept, "selectors", ())
        goal = pattern_goal(Pattern(selectors)) if selectors else with_defaults(concept).prolog_goal()
        if goal is not None and not goal.startswith("concept("):
            name = atom(concept.id)
            clauses.append(f"concept({name}, P) :- {goal}.\ntitle({name}, {atom(concept.name)}).\n")
    return "".join(clauses + definitions_of(concepts.values()))


def concept_clause(title: str, pattern: Pattern) -> str:
    """The clauses that give a pattern a name, with any text for its title."""
    title = " ".join(title.split())
    name = re.sub(r"\W+", "_", title.lower().replace("'", "")).strip("_")
    if not name or len(title) > 80:
        raise InputError("a name needs a letter or a digit, and at most 80 characters.")
    return (
        f"{comment(pattern.describe())}concept({atom(name)}, "
        f"P) :- {pattern_goal(pattern)}.\ntitle({atom(name)}, {atom(title)}).\n"
    )
