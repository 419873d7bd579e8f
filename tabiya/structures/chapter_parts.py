"""What a chapter says beside its plans: scores, shares, placements, combinations, exchanges and endings.

Each count of ``games`` has those games in its ``moments``. A ``share`` is of the structure's games, and a
``lift`` says how many times as often it happens as in other games at the same stage.
"""

from dataclasses import dataclass
from typing import Annotated

import chess
import numpy as np
from msgspec import Meta

from tabiya.ccas.patterns import Pattern
from tabiya.schema import Count, Fraction, Ratio
from tabiya.stats import Estimate
from tabiya.structures.moments import Moments
from tabiya.structures.plans import ChessPlan

FALSE_DISCOVERY_RATE = 0.05
LEAST_EXCESS = 0.02  # points a game. In thousands of games less is significant, but tells a player nothing.

Side = Annotated[str, Meta(pattern="^(white|black)$")]
SquareName = Annotated[str, Meta(pattern="^[a-h][1-8]$")]


@dataclass(frozen=True)
class SideScore:
    """How a side did, in points a game, beside what was to be expected."""

    games: Count  # the finished games that were scored
    score: Fraction
    expected: Fraction
    excess: Estimate  # the score less the expected score, with its 95% interval
    p_value: Fraction
    q_value: Fraction = 1.0  # corrected for all the scores of its kind in the atlas (Benjamini-Hochberg)

    @property
    def is_significant(self) -> bool:
        """Whether the excess stands at a false discovery rate of 5%."""
        return self.q_value <= FALSE_DISCOVERY_RATE

    @property
    def is_clear(self) -> bool:
        """Whether it is worth a remark: significant, and by at least two points in 100 games."""
        return self.is_significant and abs(self.excess.mean) >= LEAST_EXCESS


def score_columns(score: SideScore | None) -> dict[str, float]:
    """A score as columns of a table; NaN where there is none."""
    names = ("scored_games", "score", "expected", "excess", "excess_low", "excess_high", "q_value")
    if score is None:
        return dict.fromkeys(names, np.nan)
    low, high = score.excess.interval or (np.nan, np.nan)
    values = (score.games, score.score, score.expected, score.excess.mean, low, high, score.q_value)
    return dict(zip(names, values, strict=True))


@dataclass(frozen=True)
class Share:
    """Something that some of the games have: an opening, a variant of the pawns, or a move."""

    name: str  # a move is in the notation of plans, such as "Ra1-b1" or "...a6xb5"
    games: Count
    share: Fraction  # of the structure's games; for a preparation or an answer, of the plan's
    moments: Moments | None = None  # for a move, the position before it


@dataclass(frozen=True, kw_only=True)
class Placement:
    """A square on which a piece belongs: it stands there for two moves or more while the structure does."""

    side: Side
    piece: Annotated[str, Meta(pattern="^[NBRQK]$")]
    square: SquareName
    games: Count
    share: Fraction
    lift: Ratio
    aims: tuple[str, ...]  # what it does there in most of the games, such as "blockades the pawn on d4"
    fen: str  # a typical position with the piece there
    moments: Moments  # from the first position in which it stands there, to the last

    def __str__(self) -> str:
        """Such as "Nd5"."""
        return self.piece + self.square


@dataclass(frozen=True)
class PieceSetup:
    """Some of one side's placements that are often on the board together."""

    side: Side
    pattern: Pattern
    share: Fraction
    games: Count = 0  # 0 in an atlas of format version 1, whose share is of a sample
    moments: Moments | None = None  # the first position that has them all

    def __str__(self) -> str:
        """Such as "Qc2 Rb1 Bd3 Ne5"."""
        pieces = sorted(self.pattern.diagram().pieces.items(), key=lambda pair: -pair[1].piece_type)
        return " ".join(piece.symbol().upper() + chess.square_name(square) for square, piece in pieces)


@dataclass(frozen=True, kw_only=True)
class TypicalCombination:
    """A sacrifice, or a blow that wins material, that is played on the same square in many of the games."""

    side: Side
    kind: str  # "sacrifice" if the material stays given, and "combination" if it comes back
    move: ChessPlan  # its first move, such as Bxh7
    description: str  # such as "gives a bishop for the pawn on h7, and draws out the king"
    games: Count
    share: Fraction
    lift: Ratio
    fen: str  # a position from one of the games, just before it
    line: tuple[str, ...]  # how that game went on, in UCI
    moments: Moments  # the position before its first move

    def __str__(self) -> str:
        return str(self.move)


@dataclass(frozen=True, kw_only=True)
class Exchange:
    """An exchange of pieces that one side begins while the structure stands."""

    side: Side
    move: ChessPlan  # the capture that begins it, such as Bxf6
    description: str  # such as "gives the dark-squared bishop for the knight on f6"
    aims: tuple[str, ...]  # what else it does in most of the games, such as "doubles the f-pawns"
    games: Count
    share: Fraction
    lift: Ratio
    score: SideScore | None  # for its side, on held-out games; it is shown only if it `is_clear`
    fen: str  # a typical position just before it
    moments: Moments  # the position before the capture

    def __str__(self) -> str:
        return str(self.move)


@dataclass(frozen=True, kw_only=True)
class Ending:
    """A kind of ending that the structure's games reach, with material level to within a pawn."""

    name: str  # such as "rook ending", or "White's knight against Black's bishop, with rooks"
    games: Count
    share: Fraction
    lift: Ratio
    first_move: Count  # the median move number at which it arises
    features: tuple[str, ...]  # true in most of them, such as "White has an isolated d-pawn"
    fen: str  # a typical position
    moments: Moments  # its first position

    def __str__(self) -> str:
        return self.name
