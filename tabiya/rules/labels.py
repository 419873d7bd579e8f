"""What a rule can be induced to predict: a class for each position."""

import re
from collections import Counter
from dataclasses import dataclass

import chess
import numpy as np

from tabiya.concepts.kinds import CONCEPT_KINDS
from tabiya.datasets.fen import PIECE_LETTERS, decode_move
from tabiya.datasets.filters import one_player, scorer
from tabiya.datasets.openings import eco_codes
from tabiya.datasets.positions import Positions
from tabiya.datasets.row_moves import no_moves
from tabiya.errors import EmptySelectionError, InputError, clipped

TARGETS = ("result", "next-move", "plan", "opening", "player")
OTHER = "other"

_MOVE = re.compile(r"(\.{2,3}|…)?([NBRQK]?)([a-h][1-8](?=[-x]?[a-h][1-8]))?[-x]?([a-h][1-8])")


@dataclass(frozen=True, eq=False)
class Labels:
    question: str  # in words
    positions: Positions  # those about which it can be asked
    labels: np.ndarray  # text


def label_positions(
    positions: Positions,
    target: str,
    *,
    plan: str | None = None,
    within: int = 5,
    whose: str | None = None,
    classes: int = 5,
) -> Labels:
    """``plan`` is a move such as ``...b5``, or any longer plan. Rare classes are merged as "other"."""
    if target not in TARGETS:
        raise InputError(f"`target` must be one of {', '.join(TARGETS)}, not '{clipped(target)}'.")
    if (target == "plan") != (plan is not None) or (whose and target != "player"):
        raise InputError("`plan` goes with the target plan, and `whose` with the target player.")
    if target in ("plan", "next-move") and len(positions) and positions.games.is_diagram.all():
        raise no_moves(f"the target {target}")
    if plan is not None:
        question, labels = _plan(positions, plan, within)
    elif target == "result":
        white = scorer(positions.origin)
        question = "the result" if white == "White" else f"the result, with {white} as White"
        labels = np.array(["", "white_wins", "draw", "black_wins"], object)[
            positions.games.outcomes[positions.row]
        ]
    elif target == "next-move":
        question, labels = "the next move", _next_moves(positions)
    elif target == "opening":
        codes = eco_codes(positions.games).fill_null("").to_numpy(zero_copy_only=False)
        question, labels = "the opening's ECO code", codes[positions.row]
    else:
        question, labels = _player(positions, whose)
    known = labels != ""
    if not known.any():
        raise EmptySelectionError(f"no position is left: none of them tells {question}.")
    common = {label for label, _ in Counter(labels[known].tolist()).most_common(max(classes, 2))}
    kept = np.array([label if label in common else OTHER for label in labels[known].tolist()], object)
    return Labels(question, positions[known], kept)


def _column(positions: Positions, name: str) -> np.ndarray:
    values = positions.games.column(name).fill_null("").to_numpy(zero_copy_only=False)
    return np.where(values == "?", "", values)[positions.row]


def _player(positions: Positions, whose: str | None) -> tuple[str, np.ndarray]:
    if whose is None:
        names = np.where(positions.white_to_move, _column(positions, "white"), _column(positions, "black"))
        return "the player to move", names
    player = one_player(whose, positions.games)
    white, black = (player.has_colour(positions.games, side)[positions.row] for side in ("white", "black"))
    moves = np.where(positions.white_to_move, white, black)
    return f"whether {whose} is the player to move", np.where(moves, "yes", "no").astype(object)


def _next_moves(positions: Positions) -> np.ndarray:
    moves = positions.move_codes().astype(np.int64)
    keys, index = np.unique(
        moves << 4 | positions.squares[np.arange(len(moves)), moves & 63], return_inverse=True
    )
    names = []
    for key in keys.tolist():
        letter, move = PIECE_LETTERS[key & 15], decode_move(key >> 4)
        text = letter.upper().strip("P") + chess.square_name(move.to_square)
        if letter in "Kk" and abs(move.to_square - move.from_square) == 2:
            text = "O-O" if move.to_square > move.from_square else "O-O-O"
        names.append("..." * letter.islower() + text if key >> 4 else "")
    return np.array(names, object)[index]


def _plan(positions: Positions, plan: str, within: int) -> tuple[str, np.ndarray]:
    if not 1 <= within <= 100:
        raise InputError(f"`within` must be from 1 to 100 moves, not {within}.")
    if match := _MOVE.fullmatch(plan.strip()):
        return _single_move(positions, match, within)
    concept = CONCEPT_KINDS.named("plan").parse(plan, within=within)
    answers = np.where(concept.evaluate(positions), "yes", "no")
    question = f"whether {concept.notation()} is played within {within} moves"
    return question, np.where(positions.move_codes() != 0, answers, "").astype(object)


def _single_move(positions: Positions, match: re.Match[str], within: int) -> tuple[str, np.ndarray]:
    """A capture counts too, and the question is asked only where there is a piece to make the move."""
    black, to = bool(match[1]), chess.parse_square(match[4])
    code = PIECE_LETTERS.index((match[2] or "P").lower() if black else match[2] or "P")
    origins = [chess.parse_square(match[3])] if match[3] else list(chess.SQUARES)
    able = positions.squares == code
    if not match[2]:  # a pawn that has yet to get there; where there is none, the answer is no secret
        origins = origins if match[3] else [square for square in origins if square % 8 == to % 8]
        able = able[
            :, [s for s in chess.SQUARES if s % 8 == origins[0] % 8 and (s > to if black else s < to)]
        ]
    played = np.zeros(len(positions), bool)
    for offset in range(2 * within):
        moves = positions.move_codes(offset).astype(np.int64)
        rows = np.flatnonzero((moves != 0) & (moves >> 6 & 63 == to) & np.isin(moves & 63, origins))
        before = positions[rows].shifted(offset)
        played[rows] |= before.squares[np.arange(len(rows)), moves[rows] & 63] == code
    askable = able.any(1) & (positions.move_codes() != 0)
    question = f"whether {'Black' if black else 'White'} plays {match[0]} within {within} moves"
    return question, np.where(askable, np.where(played, "yes", "no"), "").astype(object)
