"""``atlas.html``: the whole book in one file. Its boards are drawn in the browser, a chapter at a time."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import chess

from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.structures.book import words
from tabiya.structures.book.games import AnnotatedGame
from tabiya.structures.book.maps import map_view_data
from tabiya.structures.book.networks import NetworkScores
from tabiya.structures.results import Atlas
from tabiya.structures.structures import Setup, Structure, StructurePlan
from tabiya.views.boards import Diagram
from tabiya.views.pages import write_page

LEADING_PLANS = 2  # of each side, on a chapter's first diagram
SIDE_PLANS = 4  # on the diagram of one side's plans


def write_book(atlas: Atlas, path: PathLike, *, scores: NetworkScores | None = None) -> None:
    """Write one HTML file that needs no other: contents, a chapter for each structure, and the map.

    Raises ``InputError`` unless the name ends in ``.html`` or ``.htm``.
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError("a book's name must end in .html.", path=path)
    games = [[AnnotatedGame(game, structure) for game in structure.model_games] for structure in atlas]
    write_page(
        path,
        Path(__file__).with_name("templates") / "atlas.html",
        atlas=atlas,
        words=words,
        scores=scores or {},
        games=games,
        viewer_data=[[game.viewer_data() for game in chapter] for chapter in games],
        map=map_view_data(atlas),
        drawn=_attributes,
        with_plans=_with_plans,
        with_setup=_with_setup,
        leading_plans=LEADING_PLANS,
        side_plans=SIDE_PLANS,
    )


def _attributes(diagram: Diagram) -> dict[str, str | None]:
    """A diagram as the attributes from which ``book.js`` draws it."""
    arrows = [
        arrow.colour[0].upper() + chess.square_name(arrow.tail) + chess.square_name(arrow.head)
        for arrow in diagram.arrows
    ]
    pale = diagram.context | dict(diagram.possible)
    return {
        "data-fen": _placement(diagram.pieces),
        "data-pale": _placement(pale) if pale else None,
        "data-arrows": " ".join(dict.fromkeys(arrows)) or None,
    }


def _placement(pieces: Mapping[chess.Square, chess.Piece]) -> str:
    board = chess.BaseBoard.empty()
    board.set_piece_map(pieces)
    return board.board_fen()


def _with_plans(structure: Structure, plans: Sequence[StructurePlan], most: int) -> Diagram:
    """The first ``most`` plans of each side among these, on the structure's pawns."""
    sides = ([plan for plan in plans if plan.side == side][:most] for side in ("white", "black"))
    return structure.diagram([plan for side in sides for plan in side])


def _with_setup(structure: Structure, setup: Setup) -> Diagram:
    return Diagram(structure.diagram().pieces | setup.pattern.diagram().pieces)
