"""The ending or the structure that a decision is made in, and the plans that its position calls for."""

from collections import defaultdict
from collections.abc import Iterator

import chess
import numpy as np

from tabiya.ccas.patterns import Pattern
from tabiya.datasets.decisions import Decisions
from tabiya.datasets.fen import decode_move
from tabiya.datasets.positions import Positions
from tabiya.engines.analysis import Analysis
from tabiya.structures.atlas import Atlas
from tabiya.structures.plans import ChessPlan
from tabiya.study.endings import ending_names
from tabiya.study.lessons.topics import Topic
from tabiya.study.stages import Stage, stages_of

_QUIET = "[move.takes=-] & [move.escapes_check=no] & [move.checks=no]"
_EARLY = "[white.pieces=5+] & [white.pawns=6|7|8]"
# Plans that any position may call for: a name, its words, and the moves that carry it out.
COMMON_PLANS = (
    ("pawn_break", "a pawn break", f"[move.piece=wP] & [move.attacks=bP] & {_QUIET}"),
    ("castling", "castling", "[move.castles=short|long]"),
    ("development", "developing a piece", f"[move.piece=wN] & [move.from=b1|g1] & {_EARLY} & {_QUIET}"),
    ("development", "developing a piece", f"[move.piece=wB] & [move.from=c1|f1] & {_EARLY} & {_QUIET}"),
    (
        "rook_to_open_file",
        "a rook to an open file",
        "[move.piece=wR] & [move.rank=1] & [move.direction=sideways] & [move.file=open|half_open] & "
        f"[white.pieces=3-4|5+] & {_QUIET}",
    ),
    ("knight_to_outpost", "a knight to an outpost", f"[move.piece=wN] & [move.outpost=yes] & {_QUIET}"),
    ("queen_exchange", "exchanging queens", "[move.piece=wQ] & [move.takes=bQ] & [move.recaptures=no]"),
    ("passed_pawn_push", "pushing a passed pawn", f"[move.piece=wP] & [move.passed=yes] & {_QUIET}"),
    (
        "active_king",
        "centralising the king",
        f"[move.piece=wK] & [move.centralises=yes] & [move.castles=-] & [black.queens=0] & {_QUIET}",
    ),
)
ENDINGS = Topic("ending", "ending", "endings")


def situations(first: Analysis, atlas: Atlas | None) -> dict[int, list[Topic]]:
    """By row, the ending or the structure on the board, and the plans that the best move belongs to."""
    positions, topics = first.positions, defaultdict[int, list[Topic]](list)
    for row, name in enumerate(ending_names(positions)):
        if name:
            topics[row] += [*_ending_topics(positions.squares[row]), ENDINGS]
    best = Decisions.of(positions, moves=first.best_moves)
    for name, words, text in COMMON_PLANS:
        for row in best.rows[best.evaluate(Pattern.parse(text)) > 0].tolist():
            topics[row].append(Topic("plan", name, words))
    games, starts = np.unique(positions.row, return_index=True)
    for start, stages in zip(starts, stages_of(positions.games.take(games), atlas, plans=False), strict=True):
        for stage in (stage for stage in stages if stage.kind == "structure"):
            last = min(stage.last, positions.games.lengths[positions.row[start]] - 1)
            for row in range(start + stage.first, start + last + 1):
                topics[row] += _structure_topics(stage, positions[row], int(first.best_moves[row]))
    return topics


def _ending_topics(squares: np.ndarray) -> Iterator[Topic]:
    """The ending's class, by its heaviest pieces: few pupils have enough games for finer ones."""
    kinds = set(((squares[squares > 0] - 1) % 6 + 1).tolist())
    has_minor_piece = not kinds.isdisjoint((chess.KNIGHT, chess.BISHOP))
    if chess.QUEEN in kinds:
        name, words = "queen_ending", "endings with queens"
    elif chess.ROOK in kinds and has_minor_piece:
        name, words = "rook_and_minor_piece_ending", "endings with rooks and minor pieces"
    elif chess.ROOK in kinds:
        name, words = "rook_ending", "rook endings"
    elif has_minor_piece:
        name, words = "minor_piece_ending", "minor-piece endings"
    else:
        name, words = "pawn_ending", "pawn endings"
    yield Topic("ending", name, words, ENDINGS.name, is_variant=True)


def _structure_topics(stage: Stage, position: Positions, best: int) -> Iterator[Topic]:
    """The structure, from the mover's side of it, and the chapter's plans that the best move belongs to."""
    side = "white" if position.white_to_move[0] else "black"
    name, owner = stage.name, stage.owner
    if not owner and stage.chapter and stage.chapter.pattern != stage.chapter.pattern.mirrored():
        owner = stage.side
    if owner:
        name += " (your side)" if owner == side else " (the opponent's side)"
    yield Topic("structure", name, _in_words(name))
    if not stage.chapter:
        return
    board, move = position.board(0), decode_move(best)
    for plan in stage.usual_plans(side):
        if belongs_to(plan, board, move):
            in_chapter = plan.mirrored() if stage.reversed else plan
            words = f"{in_chapter} in {_in_words(stage.chapter.name)}"
            yield Topic("plan", words, words)


def _in_words(structure: str) -> str:
    return f"the {structure}" if "structure" in structure.lower() else f"the structure {structure}"


def belongs_to(plan: ChessPlan, board: chess.Board, move: chess.Move) -> bool:
    """Whether a move takes a piece one leg further along one of a plan's routes."""
    for step in plan.steps:
        if board.piece_at(move.from_square) == chess.Piece(step.piece, step.colour):
            origins = [step.origins(), *([leg.target] for leg in step.legs)]
            for squares, leg in zip(origins, step.legs, strict=False):
                if move.from_square in squares and move.to_square == leg.target:
                    return True
    return False
