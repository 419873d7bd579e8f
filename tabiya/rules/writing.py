"""Pieces of the rule files that Tabiya writes."""

import re
from collections.abc import Iterable

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.prolog_text import atom, comment
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.errors import InputError
from tabiya.rules.terms import pattern_goal


def concept_goal(concept: Concept) -> str:
    """The goal, about ``P``, that succeeds where a concept holds. Raises ``InputError`` if it has none."""
    goal = with_defaults(concept).prolog_goal()
    if goal is None:
        raise InputError(f"'{concept.name}' cannot be written in Prolog. Use mined or named concepts.")
    return goal


def is_named(concept: Concept) -> bool:
    """Whether Prolog clauses define it, so that it has a name there already."""
    return concept.to_json().get("kind") == "named"


def definition_texts(concepts: Iterable[Concept]) -> list[str]:
    """The clauses behind these concepts, beyond the library's, without repeats."""
    texts = (text for concept in concepts for text in with_defaults(concept).prolog_definitions())
    return list(dict.fromkeys(texts))


def definitions_of(concepts: Iterable[Concept]) -> list[str]:
    """``definition_texts``, each under a heading, so that a written file stands alone."""
    return [f"% Definitions that the rules above use\n\n{text}\n" for text in definition_texts(concepts)]


def definitions_by_id(concepts: Iterable[Concept]) -> str:
    """Clauses that make each concept ``concept(Id, P)``; none for a named one, or one that has no goal."""
    clauses = {}
    for concept in concepts:
        name, goal = atom(concept.id), with_defaults(concept).prolog_goal()
        if goal is not None and not is_named(concept):
            clauses[name] = f"concept({name}, P) :- {goal}.\ntitle({name}, {atom(concept.name)}).\n"
    return "".join(clauses.values())


def concept_clause(title: str, pattern: Pattern) -> str:
    """The clauses that give a pattern a name, with any text for its title.

    Raises ``InputError`` for a title without a letter or digit, or of over 80 characters.
    """
    title = " ".join(title.split())
    name = re.sub(r"\W+", "_", title.lower().replace("'", "")).strip("_")
    if not name or len(title) > 80:
        raise InputError("a name needs a letter or a digit, and at most 80 characters.")
    return (
        f"{comment(pattern.describe())}concept({atom(name)}, "
        f"P) :- {pattern_goal(pattern)}.\ntitle({atom(name)}, {atom(title)}).\n"
    )
