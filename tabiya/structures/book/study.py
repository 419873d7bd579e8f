"""Model games with their comments and arrows, for the book's page and for a Lichess study."""

import textwrap
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import chess
import chess.pgn

from tabiya.datasets.tags import game_title, pgn_tags
from tabiya.errors import InputError, clipped
from tabiya.files import PathLike, write_text
from tabiya.structures.atlas import Atlas
from tabiya.structures.book import words
from tabiya.structures.chapters import ModelGame, PlayedPlan, Structure, StructurePlan
from tabiya.structures.piece_aims import mirrored_words
from tabiya.views.games import viewer_data

ANNOTATOR = "Tabiya"
STUDY_CHAPTERS = 64  # the most that a Lichess study holds
NAME_LENGTH = 80  # of a chapter, on Lichess


@dataclass(frozen=True)
class AnnotatedGame:
    """Steps count the game's moves from its first position, which need not be the usual one."""

    game: ModelGame
    structure: Structure

    @cached_property
    def first_ply(self) -> int:
        return chess.Board(self.game.fen).ply()

    @property
    def key_step(self) -> int:
        return self.game.key_ply - self.first_ply

    @property
    def title(self) -> str:
        return game_title(self.game.tags)

    @property
    def theme(self) -> str:
        """The plan that it was chosen for, in the game's own colours; empty if there is none."""
        return str(self.game.plans[0].plan) if self.game.plans else ""

    @property
    def remark(self) -> str:
        if not self.game.reversed:
            return ""
        return "The colours are reversed here: Black has the pawns and plans that the chapter gives to White."

    @property
    def seen_from(self) -> chess.Color:
        """The player's side of the board, or else that of the side whose plan it shows."""
        if self.structure.player_side:
            return (self.structure.player_side == "white") != self.game.reversed
        return self.game.plans[0].plan.side == "white" if self.game.plans else not self.game.reversed

    def steps(self, played: PlayedPlan) -> list[int]:
        return [ply - self.first_ply for ply in played.plies]

    def arrows(self, played: PlayedPlan, after: int = 0) -> list[str]:
        """A plan's moves after a step, as in ``[%cal]``: green for White's and blue for Black's."""
        colour = "G" if played.plan.side == "white" else "B"
        return [colour + self.game.moves[step - 1][:4] for step in self.steps(played) if step > after]

    def notes(self) -> dict[int, str]:
        """The comment after each step that has one."""
        key_note = f"The key position: {self.structure.name}."
        if self.game.plans:
            key_note += f" Watch for {self.game.plans[0].plan.side.title()}'s {self.theme}."
        notes = {self.key_step: [key_note]}
        for played in self.game.plans:
            side, steps = played.plan.side.title(), self.steps(played)
            plan = self.structure.plans[played.index]
            told = f"{side}'s {plan.kind}" if len(steps) == 1 else f"{side} begins"
            often = f"played in {words.percent(plan.share)} of this structure's games"
            notes.setdefault(steps[0], []).extend([f"{told} {played.plan}, {often}.", *self._lesson(plan)])
            if len(steps) > 1:
                notes.setdefault(steps[-1], []).append(f"{side} completes {played.plan}.")
        return {step: " ".join(sentences) for step, sentences in notes.items()}

    def _lesson(self, plan: StructurePlan) -> list[str]:
        """What a plan achieves and when it works, in its model game. Rules are in the chapter's colours."""
        is_model = plan.model_game is not None and self.structure.model_games[plan.model_game] is self.game
        if not is_model:
            return []
        aims = list(map(mirrored_words, plan.aims)) if self.game.reversed else plan.aims
        rules = plan.conditions.rules if plan.conditions and not self.game.reversed else ()
        works = [rule.sentence for rule in rules if rule.verdict == "works"]
        return [words.doing("the plan usually", aims), *works[:1]] if aims else works[:1]

    def viewer_data(self) -> dict[str, Any]:
        """What ``GameViewer`` in ``games.js`` takes, and the arrows of each plan under its number.

        It lacks the moves in SAN, which the page works out for the few games that are opened.
        """
        arrows = {
            played.index + 1: list(zip(self.steps(played), self.arrows(played), strict=True))
            for played in self.game.plans
        }
        data = viewer_data(
            chess.Board(self.game.fen),
            [],
            title=self.title,
            key=self.key_step,
            result=self.game.tags.get("Result", "*"),
            remark=self.remark,
            marked=(step for played in self.game.plans for step in self.steps(played)),
            notes=self.notes(),
        )
        main = next(iter(arrows.values()), [])
        return data | {
            "uci": self.game.moves,
            "reversed": self.game.reversed,
            "arrows": main,
            "plans": arrows,
        }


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
    games = study_games(atlas, max_games)
    write_text(path, "".join(text for seen_from, text in games if side in (None, seen_from)))


def study_games(atlas: Atlas, max_games: int | None = STUDY_CHAPTERS) -> list[tuple[str, str]]:
    """The games of ``write_study``, each as the side that it is seen from and its PGN."""
    places = sorted(
        (turn, chapter)
        for chapter, structure in enumerate(atlas)
        for turn in range(len(structure.model_games))
    )
    games = []
    for turn, chapter in sorted(places[:max_games], key=lambda place: place[::-1]):
        annotated = AnnotatedGame(atlas[chapter].model_games[turn], atlas[chapter])
        tags = annotated.game.tags | _study_tags(annotated, chapter + 1, words.title(atlas))
        text = _commented(annotated, tags).accept(chess.pgn.StringExporter(columns=None))
        games.append((tags["Orientation"], text + "\n\n"))
    return games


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
