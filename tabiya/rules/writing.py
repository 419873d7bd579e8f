"""Pieces of the rule files that Tabiya writes."""

from collections.abc import Collection, Iterable
from itertools import chain, count

from tabiya.ccas.patterns import Pattern
from tabiya.ccas.prolog_text import atom, comment, name_for, readable_atom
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
            if concept.to_json().get("kind") == "structure":
                clauses[name] += f"must_stand({name}).\n"
    return "".join(clauses.values())


def concept_clause(title: str, pattern: Concept, *, taken: Collection[str] = ()) -> str:
    """The clauses that give a pattern, or any concept with a goal, a name. Its title may be any text.

    The name is made from the title, with a number if it is among the ``taken`` ids. A motif of either colour
    becomes a concept for each. Raises ``InputError`` for a title without a letter or digit, or of over 80
    characters.
    """
    name, title = concept_name(title, taken=taken), " ".join(title.split())
    name, sides = readable_atom(name), with_defaults(pattern).by_side()
    forms = {f"{name}(white)": sides[0], f"{name}(black)": sides[1]} if sides else {name: pattern}
    clauses = ""
    for head, form in forms.items():
        goal = pattern_goal(form) if isinstance(form, Pattern) else concept_goal(form)
        clauses += f"{comment(with_defaults(form).describe())}concept({head}, P) :- {goal}.\n"
    return f"{clauses}title({name}{'(_)' if sides else ''}, {readable_atom(title)}).\n"


def concept_name(title: str, *, taken: Collection[str] = ()) -> str:
    """The id that ``concept_clause`` gives a concept of this title. Raises as it does."""
    stem = name_for(title)
    if not stem or len(" ".join(title.split())) > 80:
        raise InputError("a name needs a letter or a digit, and at most 80 characters.")
    return next(
        name for name in chain([stem], (f"{stem}_{number}" for number in count(2))) if name not in taken
    )
