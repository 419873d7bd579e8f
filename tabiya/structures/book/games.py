"""A model game with its notes, for the page and for the study."""

from dataclasses import dataclass
from typing import Any

import chess

from tabiya.structures.book import words
from tabiya.structures.structures import ModelGame, PlayedPlan, Structure


@dataclass(frozen=True)
class AnnotatedGame:
    """Steps count the game's moves from its first position, which need not be the usual one."""

    game: ModelGame
    structure: Structure

    @property
    def first_ply(self) -> int:
        return chess.Board(self.game.fen).ply()

    @property
    def key_step(self) -> int:
        return self.game.key_ply - self.first_ply

    @property
    def players(self) -> str:
        return " – ".join(self.game.tags.get(side) or "?" for side in ("White", "Black"))

    @property
    def title(self) -> str:
        """Such as "Kasparov – Karpov, Moscow 1985, 1-0"."""
        tags = self.game.tags
        event, year = tags.get("Event", "").strip("?"), tags.get("Date", "")[:4]
        where = f"{event} {year}".strip() if year.isdigit() and year not in event else event
        return ", ".join(filter(None, (self.players, where, tags.get("Result", "").strip("*"))))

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
            often = f"played in {words.percent(plan.share)} of this structure's games"
            if len(steps) == 1:
                notes.setdefault(steps[0], []).append(f"{side}'s {plan.kind} {played.plan}, {often}.")
            else:
                notes.setdefault(steps[0], []).append(f"{side} begins {played.plan}, {often}.")
                notes.setdefault(steps[-1], []).append(f"{side} completes {played.plan}.")
        return {step: " ".join(sentences) for step, sentences in notes.items()}

    def viewer_data(self) -> dict[str, Any]:
        """What ``GameViewer`` in ``games.js`` takes."""
        board = chess.Board(self.game.fen)
        main = self.game.plans[:1]
        return {
            "title": self.title,
            "remark": self.remark,
            "reversed": self.game.reversed,
            "result": self.game.tags.get("Result", "*"),
            "fen": self.game.fen,
            "start": self.first_ply,
            "key": self.key_step,
            "uci": list(self.game.moves),
            "san": [board.san_and_push(chess.Move.from_uci(move)) for move in self.game.moves],
            "marked": sorted({step for played in self.game.plans for step in self.steps(played)}),
            "arrows": [
                pair for plan in main for pair in zip(self.steps(plan), self.arrows(plan), strict=True)
            ],
            "notes": self.notes(),
        }
