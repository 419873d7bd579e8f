"""The model games as PGN that Lichess imports as a study."""

import textwrap
from dataclasses import replace
from pathlib import Path

import chess
import chess.pgn

from tabiya.datasets.tags import pgn_tags
from tabiya.errors import InputError, clipped
from tabiya.files import PathLike, write_text
from tabiya.structures.book import words
from tabiya.structures.book.games import AnnotatedGame
from tabiya.structures.results import Atlas

ANNOTATOR = "Tabiya"
STUDY_CHAPTERS = 64  # the most that a Lichess study holds
NAME_LENGTH = 80  # of a chapter, on Lichess


def write_study(
    atlas: Atlas, path: PathLike, *, max_games: int | None = STUDY_CHAPTERS, side: str | None = None
) -> None:
    """Write model games with comments and ``[%cal]`` arrows, in the order of the atlas's chapters.

    A Lichess study holds 64 games. So each structure in turn gives its first game, then each its second,
    until there are ``max_games``. With None, all are written.

    Lichess shows all the games of one import from the same side. With ``side``, ``"white"`` or ``"black"``,
    only those of them are written that are to be seen from that side. Raises ``InputError`` unless the name
    ends in ``.pgn``.
    """
    if side not in (None, "white", "black"):
        raise InputError(f"`side` must be white or black, not '{clipped(str(side))}'.")
    if Path(path).suffix.lower() != ".pgn":
        raise InputError("a study's name must end in .pgn.", path=path)
    places = sorted(
        (turn, chapter)
        for chapter, structure in enumerate(atlas)
        for turn in range(len(structure.model_games))
    )
    texts = []
    for turn, chapter in sorted(places[:max_games], key=lambda place: place[::-1]):
        annotated = AnnotatedGame(atlas[chapter].model_games[turn], atlas[chapter])
        if side not in (None, chess.COLOR_NAMES[annotated.seen_from]):
            continue
        tags = annotated.game.tags | _study_tags(annotated, chapter + 1, words.title(atlas))
        game = _commented(annotated, tags)
        texts.append(game.accept(chess.pgn.StringExporter(columns=None)) + "\n\n")
    write_text(path, "".join(texts))


def _study_tags(annotated: AnnotatedGame, number: int, title: str) -> dict[str, str]:
    theme = f": {annotated.theme}" if annotated.theme else ""
    room = max(NAME_LENGTH - len(theme), NAME_LENGTH // 2)
    name = textwrap.shorten(f"{number}. {annotated.structure.name}", room, placeholder="…") + theme
    return {
        "StudyName": title,
        "ChapterName": name[:NAME_LENGTH],
        "Orientation": chess.COLOR_NAMES[annotated.seen_from],
        "Annotator": ANNOTATOR,
    }


def _commented(annotated: AnnotatedGame, tags: dict[str, str]) -> chess.pgn.Game:
    model, structure = annotated.game, annotated.structure
    game = replace(model, tags=pgn_tags(tags, model.fen, tags.get("Result", "*"))).game()
    notes = annotated.notes()
    introduction = (
        f"{structure.name}. {words.pawns(structure.pattern, structure.fen)} {annotated.remark} "
        f"The key position comes at move {(model.key_ply + 1) // 2}. {notes.get(0, '')}"
    )
    notes[0] = " ".join(introduction.split())
    arrows = {annotated.key_step: annotated.arrows(model.plans[0]) if model.plans else []}
    for played in model.plans:
        for step in annotated.steps(played):  # the move itself, and those still to come
            arrows.setdefault(step, []).extend(annotated.arrows(played, after=step - 1))
    for step, node in enumerate([game, *game.mainline()]):
        drawn = f"[%cal {','.join(dict.fromkeys(arrows[step]))}]" if arrows.get(step) else ""
        if comment := f"{notes.get(step, '').replace('[%', '[')} {drawn}".strip():
            node.comments = [comment]
    return game
