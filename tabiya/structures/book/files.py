"""The files of an atlas: the book, and the folder that holds it with all the others."""

from pathlib import Path

from tabiya.errors import InputError
from tabiya.files import PathLike, check_folder, together, write_text
from tabiya.progress import task
from tabiya.structures import library
from tabiya.structures.atlas import Atlas
from tabiya.structures.book.maps import NetworkScores
from tabiya.structures.book.pages import Book
from tabiya.structures.book.study import study_games
from tabiya.views.graphs import write_graph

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
    study from each side, as ``study-white.pgn`` and ``study-black.pgn``. The games behind the book's counts
    go in the folder ``games``. ``plans_in_map`` adds a node for each plan to ``map.gexf``. Networks'
    ``scores``, from ``atlas_scores``, go on the page and the map.

    All the files change, or none does. Raises ``InputError`` if one cannot be written, or is not an earlier
    atlas's as it was left.
    """
    page, games, gexf, record, white, black = paths = [Path(folder) / name for name in FILES]
    with together(folder, WRITER, (*FILES, f"{library.FOLDER}/*.js")), task("Writing the book"):
        atlas.save(record)
        book = Book(atlas, scores)
        write_text(page, book.page(with_games=book.fits_in_page))
        for volume in book.volumes():
            library.write_volume(volume, folder)
        study = study_games(atlas)
        for path, sides in ((games, ("white", "black")), (white, ("white",)), (black, ("black",))):
            write_text(path, "".join(text for side, text in study if side in sides))
        write_graph(book.map.graph(plans=plans_in_map), gexf)
    return paths


def write_book(atlas: Atlas, path: PathLike, *, scores: NetworkScores | None = None) -> None:
    """Write one HTML file that needs no other: contents, a chapter for each structure, and the map.

    It holds up to 5,000 of the games behind its counts, where ``write_atlas`` keeps far more beside it.
    Raises ``InputError`` unless the name ends in ``.html`` or ``.htm``.
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError("a book's name must end in .html.", path=path)
    write_text(path, Book(atlas, scores).page(with_games=True))
