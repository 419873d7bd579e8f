"""All of an atlas's files."""

from pathlib import Path

from tabiya.files import PathLike, check_folder, together
from tabiya.progress import task
from tabiya.structures.book.maps import write_map
from tabiya.structures.book.networks import NetworkScores
from tabiya.structures.book.page import write_book
from tabiya.structures.book.study import write_study
from tabiya.structures.results import Atlas

WRITER = "atlas"
FILES = ("atlas.html", "games.pgn", "map.gexf", "atlas.json", "study-white.pgn", "study-black.pgn")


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
