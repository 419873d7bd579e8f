"""The one move by which a plan is judged, where it can be played, and what holds after it."""

import hashlib
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.concepts.kinds import CONCEPT_KINDS
from tabiya.concepts.protocol import BaseConcept
from tabiya.datasets.decisions import RECENT_PLIES, Decisions
from tabiya.datasets.fen import encode_move
from tabiya.datasets.positions import Positions
from tabiya.errors import InputError


@dataclass(frozen=True)
class PlanMove:
    """One move in the notation of plans, such as ``d4-d5``, ``...f5`` or ``Bxh7+``."""

    step: Any  # a `PlanStep` of one leg; `structures`, which defines it, lies above this package

    @staticmethod
    @cache
    def of(plan: str) -> "PlanMove":
        """A plan's decisive move: its first if that is a capture, else its last pawn advance, else its last.

        So ``b2-b4-b5`` gives ``b4-b5``, and ``Nf3-d2-c4`` gives ``Nd2-c4``. Raises ``InputError``.
        """
        steps = CONCEPT_KINDS.named("plan").parse(plan).steps
        moves = [move for step in steps if step.colour == steps[0].colour for move in _single_moves(step)]
        advances = [move for move in moves if move.piece == chess.PAWN and not move.legs[0].capture]
        return PlanMove(moves[0] if moves[0].legs[0].capture else (advances or moves)[-1])

    def __str__(self) -> str:
        return str(self.step)

    @property
    def side(self) -> str:
        """Who plays it: ``"white"`` or ``"black"``."""
        return chess.COLOR_NAMES[self.step.colour]

    @property
    def target(self) -> chess.Square:
        """The square that it goes to."""
        return self.step.legs[0].target

    def mirrored(self) -> "PlanMove":
        """The same move for the other colour."""
        return PlanMove(self.step.mirrored())

    def codes(self, positions: Positions) -> np.ndarray:
        """The move in each position, as 16 bits; 0 where it is not legal, or its side is not to move.

        Of two pieces that could make it, the one on the lower square does. A pawn promotes to a queen,
        unless the move names another piece.
        """
        step, leg = self.step, self.step.legs[0]
        is_pawn, codes = step.piece == chess.PAWN, np.zeros(len(positions), np.int64)
        promotion = (leg.promotion or chess.QUEEN) if is_pawn and leg.target >> 3 in (0, 7) else None
        fits = positions.white_to_move == step.colour
        if leg.capture is not None and not is_pawn:
            fits &= (positions.squares[:, leg.target] > 0) == leg.capture
        piece = step.piece + (0 if step.colour else 6)
        for origin in step.origins():
            rows = np.flatnonzero(fits & (codes == 0) & (positions.squares[:, origin] == piece))
            if len(rows):
                decisions = Decisions.of(positions[rows])
                code = encode_move(chess.Move(origin, leg.target, promotion))
                codes[rows[decisions.rows[decisions.moves == code]]] = code
        if leg.check and codes.any():
            checks = Pattern("[move.mates=yes]" if leg.check == "#" else "[move.checks=yes]")
            codes[codes > 0] *= checks.evaluate(played_in(positions[codes > 0], codes[codes > 0]))
        return codes


def _single_moves(step: Any) -> list[Any]:
    """A route as one step for each of its moves."""
    later = [
        replace(step, file=chess.square_file(last.target), rank=chess.square_rank(last.target), legs=(leg,))
        for last, leg in zip(step.legs, step.legs[1:], strict=False)
    ]
    return [replace(step, legs=step.legs[:1]), *later]


def played_in(positions: Positions, codes: np.ndarray) -> Positions:
    """The position after one legal move in each of these, in the same colours."""
    return Decisions.of(positions, moves=codes).after(as_white=False, history=RECENT_PLIES)


@dataclass(frozen=True)
class CanPlay(BaseConcept):
    """Holds where a move is legal, played or not, and a pattern would hold after it: ``can_play/3``."""

    move: PlanMove
    pattern: Pattern

    @classmethod
    def parse(cls, move: str, pattern: str) -> "CanPlay":
        """Raises ``InputError`` unless they are one move and a pattern."""
        if CONCEPT_KINDS.named("plan").parse(move).size() > 1:
            raise InputError("can_play takes one move, such as 'd4-d5'.", excerpt=move)
        return cls(PlanMove.of(move), Pattern.parse(pattern))

    @property
    def id(self) -> str:
        return "m" + hashlib.sha256(f"{self.move} {self.pattern}".encode()).hexdigest()[:12]

    @property
    def name(self) -> str:
        return f"after {self.move}, {self.pattern.name}"

    def evaluate(self, positions: Positions) -> np.ndarray:
        codes = self.move.codes(positions)
        holds = codes > 0
        if holds.any():
            holds[codes > 0] = self.pattern.evaluate(played_in(positions[holds], codes[holds]))
        return holds

    def mirrored(self) -> "CanPlay":
        return CanPlay(self.move.mirrored(), self.pattern.mirrored())

    def to_json(self) -> dict[str, Any]:
        return {"kind": "can_play", "move": str(self.move), "pattern": str(self.pattern)}
