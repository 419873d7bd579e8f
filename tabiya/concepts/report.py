"""The HTML report: concepts as diagrams, with their figures and games, in one self-contained file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tabiya.concepts.evidence import Example
from tabiya.concepts.measured import figures_of
from tabiya.concepts.protocol import Concept, with_defaults
from tabiya.concepts.sides import has_scores, side_names, side_of, turning_note
from tabiya.datasets.filters import scorer
from tabiya.files import PathLike
from tabiya.views.pages import write_page

MAX_CARDS = 3_000  # of a larger set the report holds the most telling, and says so


@dataclass(frozen=True)
class Card:
    concept: Concept
    ranked: bool  # in the short ranking that the page opens on
    specific: bool  # implied by no other


def write_cards(path: PathLike, cards: Sequence[Card], *, concepts: Sequence[Concept]) -> None:
    """``concepts`` is the whole set, whose selection and lists the page describes."""
    examples: dict[Example, int] = {}
    shown = []
    for card in cards:
        concept, figures = with_defaults(card.concept), figures_of(card.concept)
        games = [examples.setdefault(game, len(examples)) for game in figures.examples] if figures else []
        bare = with_defaults(concept.bare())
        shown.append(
            vars(card)
            | {
                "concept": concept,
                "bare": bare,
                "figures": figures,
                "examples": games,
                "side": side_of(card.concept) or 0,
            }
        )
    titled = [{"title": str(example), **vars(example)} for example in examples]
    provenance = getattr(concepts, "provenance", {})
    write_page(
        path,
        Path(__file__).with_name("report.html"),
        concepts=concepts,
        cards=shown,
        games=titled,
        scored=has_scores(provenance),
        sides=side_names(provenance),
        turning=turning_note(provenance),
        scorer=scorer(provenance),
    )
