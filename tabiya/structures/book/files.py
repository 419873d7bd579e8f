"""The book as one HTML page, and the folder that holds all of an atlas's files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import chess

from tabiya.errors import InputError
from tabiya.files import PathLike, check_folder, together
from tabiya.progress import task
from tabiya.structures.atlas import Atlas
from tabiya.structures.book import words
from tabiya.structures.book.maps import NetworkScores, map_view_data, write_map
from tabiya.structures.book.study import AnnotatedGame, write_study
from tabiya.structures.chapters import PieceSetup, Structure, StructurePlan
from tabiya.views.boards import Diagram
from tabiya.views.pages import write_page

WRITER = "atlas"
FILES = ("atlas.html", "games.pgn", "map.gexf", "atlas.json", "study-white.pgn", "study-black.pgn")

LEADING_PLANS = 2  # of each side, on a chapter's first diagram
SIDE_PLANS = 4  # on the diagram of one side's plans


def check_atlas_folder(folder: PathLike) -> None:
    """Raise ``InputError`` now if ``write_atlas`` would refuse this folder."""
    check_folder(folder, WRITER, FILES)


def write_atlas(
    atlas: Atlas, folder: PathLike, *, plans_in_map: bool = False, scores: NetworkScores | None = None
) -> list[Path]:
    """Write an atlas's files, and return their paths in this order.

    They are ``atlas.html``, ``games.pgn``, ``map.gexf``, ``atlas.json``, and the games again for a Lichess
    study from each side, as ``study-white.pgn`` and ``study-black.pgn``. ``plans_in_map`` adds a node for
    each plan to ``map.gexf``. Networks' ``scores``, from ``atlas_scores``, go on the page and the map.

    All the files change, or none does. Raises ``InputError`` if one cannot be written, or is not an earlier
    atlas's as it was left.
    """
    book, games, gexf, record, white, black = paths = [Path(folder) / name for name in FILES]
    with together(folder, WRITER, FILES), task("Writing the book"):
        atlas.save(record)
        write_book(atlas, book, scores=scores)
        write_study(atlas, games)
        write_study(atlas, white, side="white")
        write_study(atlas, black, side="black")
        write_map(atlas, gexf, plans=plans_in_map, scores=scores)
    return paths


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


def _with_setup(structure: Structure, setup: PieceSetup) -> Diagram:
    return Diagram(structure.diagram().pieces | setup.pattern.diagram().pieces)
