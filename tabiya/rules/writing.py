"""Pieces of the rule files that Tabiya writes."""

import re
from collections.abc import Iterable

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.prolog_text import atom
from tabiya.concepts.protocol import Concept
from tabiya.errors import InputError
from tabiya.rules.named import NamedConcept
from tabiya.rules.terms import pattern_goal


def comment(text: str) -> str:
    return "% " + "".join(letter if letter.isprintable() else " " for letter in text) + "\n"


def concept_goal(concept: Concept) -> str:
    """The goal, about ``P``, that succeeds where a mined or named concept holds."""
    if isinstance(concept, Pattern):
        return f"pattern(P, {atom(str(concept))})"
    if not isinstance(concept, NamedConcept):
        raise InputError(f"'{concept.name}' cannot be written in Prolog. Use mined or named concepts.")
    return f"(swapped(P, Q), concept({concept.definition.term}, Q))" if concept.swapped else concept.goal


def definitions_of(concepts: Iterable[Concept]) -> list[str]:
    """The text of the experts' files behind these concepts, so that a written file stands alone."""
    sources = (
        source for one in concepts if isinstance(one, NamedConcept) for source in one.family.program.sources
    )
    return [
        comment(f"Definitions from {source.name}") + f"\n{source.text}\n"
        for source in dict.fromkeys(sources)
        if source.kind != "library" and source.text
    ]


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
