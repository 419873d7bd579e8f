"""``CommentedGame``: one annotated game, as records and as PGN."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import chess

from tabiya.datasets.tags import game_title
from tabiya.schema import to_plain
from tabiya.study.pgn_notes import BETTER, Note, SideLine, annotated_movetext, users_asides
from tabiya.study.stages import Stage


@dataclass(frozen=True, kw_only=True)
class CommentedMistake:
    """An inaccuracy, a mistake or a blunder. Moves are in UCI."""

    ply: int  # of the position in which it was played
    fen: str
    played: str
    best: str | None  # None without an engine
    judgement: str
    loss: float  # in points of winning chances
    missed: list[str]  # at most two names, the most telling first; none unless the best line bears them out
    allowed: list[str]  # the same for the refutation
    line: list[str]  # the better line
    refutation: list[str]  # if it allowed something
    comment: str


@dataclass(frozen=True)
class PlayedTactic:
    """A tactic that worked in the game."""

    ply: int  # of the position in which it began
    move: str
    names: list[str]


@dataclass(frozen=True, kw_only=True, repr=False)
class CommentedGame:
    """A game with its stages, its mistakes, and the notes on its moves."""

    game: int  # its place, from 0, in the input
    tags: dict[str, str]
    start: chess.Board
    moves: tuple[chess.Move, ...]
    text: str  # its PGN as it came
    analysed: bool  # whether an engine has judged its moves
    chances: list[float | None]  # White's winning chances in each position, where they are known
    stages: tuple[Stage, ...]
    mistakes: tuple[CommentedMistake, ...]
    tactics: tuple[PlayedTactic, ...]
    notes: tuple[Note, ...]  # without those that open the stages
    from_black: bool = False  # whether the page shows it from Black's side

    def __repr__(self) -> str:
        return f"<{self.title}: {len(self.stages)} stages, {len(self.mistakes)} mistakes>"

    @property
    def title(self) -> str:
        return game_title(self.tags)

    @property
    def result(self) -> str:
        return self.text.split()[-1]

    def asides(self) -> list[list[str]]:
        """The user's comments, variations and glyphs on each position, as they were written."""
        return users_asides(self.text.partition("\n\n")[2])

    def pgn(self) -> str:
        """With a blank line after it."""
        header = self.text.partition("\n\n")[0]
        if "Annotator" not in self.tags:
            header += '\n[Annotator "Tabiya"]'
        openings = [Note(stage.first, stage.sentence()) for stage in self.stages]
        notes = [*(replace(note, lines=tuple(self._variations(note))) for note in self.notes), *openings]
        return (
            f"{header}\n\n{annotated_movetext(self.start, self.moves, self.asides(), notes, self.result)}\n\n"
        )

    def _variations(self, note: Note) -> Iterator[SideLine]:
        """Its lines that PGN needs. A refutation is left out if it was played, or is the next better line."""
        is_followed = any(other.step == note.step + 1 and other.lines for other in self.notes)
        for line in note.lines:
            if line.title == BETTER:
                yield line
            elif line.start == len(self.moves):  # a variation needs a move to stand beside
                yield SideLine(line.title, line.start - 1, (self.moves[-1], *line.moves))
            elif not is_followed and line.moves[0] != self.moves[line.start]:
                yield line

    def to_json(self) -> dict[str, Any]:
        """One of the ``games`` that ``annotate --json`` prints."""
        stages = [
            {"kind": stage.kind, "name": stage.name, "moves": stage.moves, "text": stage.sentence()}
            | {"plans": [str(played.plan) for played in stage.told_plans()]}
            for stage in self.stages
        ]
        about = {"game": self.game, "title": self.title, "analysed": self.analysed, "stages": stages}
        return to_plain(about | {"mistakes": self.mistakes, "tactics": self.tactics})
