"""The names of what is found, and giving, changing and removing the expert's own."""

import re
from dataclasses import replace

import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.concepts.measured import Naming
from tabiya.concepts.protocol import Concept
from tabiya.datasets.positions import Positions
from tabiya.errors import EmptySelectionError, InputError, MissingDependencyError
from tabiya.rules.clauses import concept_clause, concept_name, with_concept_renamed, without_concept
from tabiya.rules.named import Rules
from tabiya.schema import from_plain
from tabiya.views.boards import Diagram
from tabiya.workbench.documents import NO_PROLOG, ConflictError
from tabiya.workbench.routes.concepts import figures, strongest
from tabiya.workbench.routes.games import concept_of
from tabiya.workbench.state import Page, Reply


def names(page: Page, text: str, patterns: list[str]) -> Reply:
    """Asked for after the concepts are on screen, since Prolog takes longer than mining."""
    try:
        found = page.names(text).of_patterns(patterns)
    except MissingDependencyError:
        return {"names": {}, "note": NO_PROLOG}
    for pattern, naming in found.items():
        naming["title"] = from_plain(naming, Naming).title(Pattern.parse(pattern).caption())
    return {"names": found}


def own_names(page: Page, text: str) -> Reply:
    """The expert's concepts, each on a position that shows it."""
    try:
        known = page.names(text)
    except MissingDependencyError:
        return {"concepts": [], "note": NO_PROLOG}
    positions, concepts, cards = page.selection.positions, known.checked().own_concepts, []
    for concept, matches in zip(concepts, known.rules.evaluate_many(concepts, positions), strict=True):
        example, found = strongest(positions, matches), figures(positions, matches)
        if page.selection.lacks_moves_for([concept]):
            example, found = _by_their_moves(page, concept)
        words = {"id": concept.id, "title": concept.name, "description": concept.description}
        diagram = Diagram(example.board(0).piece_map() if len(example) else {})
        picture = {"svg": page.svg(diagram, concept.name), "replaces": concept.id in known.remarks.replaced}
        cards.append(found | words | picture)
    return {"concepts": cards}


def _by_their_moves(page: Page, concept: Concept) -> tuple[Positions, Reply]:
    """An example and the figures, from the moves that a table gives beside its positions."""
    chosen = page.selection
    try:
        positions, rows = chosen.showing((concept,), True)
    except EmptySelectionError:
        return chosen.positions[:0], {"support": None, "games": None, "score": None, "interval": None}
    if not len(rows):
        return positions, figures(chosen.positions, np.zeros(len(chosen.positions), bool))
    found = figures(positions, np.ones(len(positions), bool))
    return positions[rows[:1]], found | {"support": len(rows) / chosen.positions.game_count}


def name(
    page: Page, text: str, pattern: str, title: str, either: bool = False, confirmed: bool = False
) -> Reply:
    """The texts with one more clause, in the rule file if there is one. ``either`` is for a motif.

    A name of the library's must be ``confirmed``.
    """
    concept = concept_of(pattern, either)
    clause = concept_clause(title, concept, taken=_taken(page, text, title, confirmed))
    if page.workbench.rules is None:
        return {"text": f"{text.rstrip()}\n\n{clause}".lstrip("\n"), "clause": clause}
    rule_text = f"{page.rule_file_text.rstrip()}\n\n{clause}".lstrip("\n")
    return {"text": text, "rule_text": rule_text, "clause": clause}


def rename(page: Page, text: str, concept: str, title: str, confirmed: bool = False) -> Reply:
    """The texts in which the expert's concept with this id has another name."""
    taken = _taken(page, text, title, confirmed, renamed=concept)
    return {
        "text": with_concept_renamed(text, concept, title, taken=taken),
        "rule_text": with_concept_renamed(page.rule_file_text, concept, title, taken=taken),
    }


def unname(page: Page, text: str, concept: str) -> Reply:
    """The texts without the expert's concept of this id. Refused if another clause needs it."""
    page.names(text).checked()
    text, rule_text = (without_concept(old, concept) for old in (text, page.rule_file_text))
    if replace(page, rule_text=rule_text).names(text).remarks.errors:
        raise InputError("another of your concepts or rules uses this one. Change that first.")
    return {"text": text, "rule_text": rule_text}


def _stem(id_: str) -> str:
    return re.sub(r"\(\w+\)$", "", id_).strip("'")


def _plain(title: str) -> str:
    return " ".join(re.sub(r" \((White|Black)\)$", "", title).replace("’", "'").casefold().split())


def _taken(page: Page, text: str, title: str, confirmed: bool, renamed: str = "") -> set[str]:
    """The names that a concept of this title must not get. Raises if the title itself is in use."""
    rules = page.names(text).checked()
    own = [concept for concept in rules.own_concepts if _stem(concept.id) != _stem(renamed)]
    if any(_plain(concept.name) == _plain(title) for concept in own):
        raise InputError("one of your concepts has that name already. Choose another.")
    taken = {_stem(concept.id) for concept in own}
    if not confirmed:
        _ask_first(concept_name(title, taken=taken), title)
    return taken


def _ask_first(new_id: str, title: str) -> None:
    """Raise ``ConflictError`` if the library has a concept of this id or title."""
    library = Rules.read().concepts
    namesakes = [
        concept for concept in library if _stem(concept.id) == new_id or _plain(concept.name) == _plain(title)
    ]
    if not namesakes:
        return
    users = [concept.name for concept in library if new_id in concept.definition.uses]
    also = f", also inside {', '.join(users)}" if users else ""
    message = f"Tabiya's library has a concept named “{namesakes[0].name}”. Yours would take its place{also}."
    raise ConflictError(message, {"conflict": "library"})
