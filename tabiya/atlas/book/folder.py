"""All of an atlas's files."""

from pathlib import Path

from tabiya.atlas.book.maps import write_map
from tabiya.atlas.book.networks import NetworkScores
from tabiya.atlas.book.page import write_book
from tabiya.atlas.book.study import is_study, write_study
from tabiya.atlas.results import Atlas
from tabiya.errors import InputError
from tabiya.files import PathLike, check_replaceable
from tabiya.progress import task

FILES = ("atlas.html", "games.pgn", "map.gexf", "atlas.json")


def check_folder(folder: PathLike) -> None:
    """Raise ``InputError`` if an atlas cannot go in this folder, or would replace someone's own games."""
    if Path(folder).is_file():
        raise InputError("is a file. An atlas needs a folder.", path=folder)
    study, record = Path(folder) / "games.pgn", Path(folder) / "atlas.json"
    if study.is_file() and not (record.is_file() and is_study(study)):
        raise InputError(
            "is not an earlier atlas's, and the model games would replace it. Choose another folder.",
            path=study,
        )


def write_atlas(
    atlas: Atlas, folder: PathLike, *, plans_in_map: bool = False, scores: NetworkScores | None = None
) -> list[Path]:
    """Write ``atlas.html``, ``games.pgn``, ``map.gexf`` and ``atlas.json``, and return their paths.

    The folder is made if need be. ``plans_in_map`` adds a node for each plan to ``map.gexf``. Networks'
    ``scores``, from ``atlas_scores``, go on the page and the map. Raises ``InputError`` if the folder is a
    file, cannot be written to, or has a ``games.pgn`` that is not an earlier atlas's. Nothing is
    written then.
    """
    check_folder(folder)
    paths = [Path(folder) / name for name in FILES]
    for path in paths:
        check_replaceable(path)
    book, study, gexf, record = paths
    atlas.save(record)  # first, since the others can be made from it
    with task("Writing the book"):
        write_book(atlas, book, scores=scores)
        write_study(atlas, study)
        write_map(atlas, gexf, plans=plans_in_map, scores=scores)
    return paths
