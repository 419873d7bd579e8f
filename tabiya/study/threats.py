"""What each side could win by force in a position, found by the small search and with no engine."""

from collections.abc import Sequence
from dataclasses import dataclass

import chess

from tabiya.ccas.combinations.lines import Line
from tabiya.concepts.protocol import Concept
from tabiya.datasets.fen import encode_move
from tabiya.datasets.positions import Positions
from tabiya.study.tactics import Tactic, tactics_in
from tabiya.views.boards import Arrow


@dataclass(frozen=True, kw_only=True)
class Threat:
    """A line that mates or wins material: at once for the side to move, and after a pass for the other."""

    side: str
    is_to_move: bool
    moves: tuple[str, ...]  # in UCI, until the mate or the gain
    names: tuple[str, ...]  # of its tactics, such as "fork"
    sentence: str  # such as "White threatens Nc7+, which wins a rook (fork)."
    explanation: str  # the moves, in words that name the pieces
    arrows: tuple[Arrow, ...]


def threats_in(board: chess.Board, concepts: Sequence[Concept] = ()) -> list[Threat]:
    """The side to move's wins and then the other side's threats, each the gravest first.

    A side has its best line, and unless that mates, any other piece that hangs: longer lines often win only
    because the first threat stands. A side that gives check has no threats.
    The user's ``concepts`` may name a line before the library's tactics do.
    """
    threats = [_threat(tactic, is_to_move=True) for tactic in _wins(board, concepts)]
    if board.is_check() or not any(board.legal_moves):
        return threats
    passed = board.copy(stack=False)
    passed.turn, passed.ep_square = not board.turn, None
    passed.fullmove_number += board.turn == chess.BLACK
    return threats + [_threat(tactic, is_to_move=False) for tactic in _wins(passed, concepts)]


def _wins(board: chess.Board, concepts: Sequence[Concept]) -> list[Tactic]:
    forced = filter(None, (Line.of(board, [move]).by_force(1) for move in board.legal_moves))
    lines = [[encode_move(line.move(ply)) for ply in range(1, line.length + 1)] for line in forced]
    if not lines:
        return []
    found = filter(None, tactics_in(Positions.from_fens([board])[[0] * len(lines)], lines, concepts))
    tactics = sorted(found, key=lambda tactic: (-tactic.gain, tactic.outcome.end))
    wins = {tactic.moves()[0].to_square: tactic for tactic in tactics[:1]}
    for tactic in tactics[1:] if tactics and not tactics[0].mates else ():
        if "hanging_piece_taken" in tactic.names and tactic.outcome.end == 1:
            wins.setdefault(tactic.moves()[0].to_square, tactic)
    return list(wins.values())


def _threat(tactic: Tactic, *, is_to_move: bool) -> Threat:
    board, moves = tactic.board(), tactic.moves()
    side, move = chess.COLOR_NAMES[board.turn], "..." * (board.turn == chess.BLACK) + board.san(moves[0])
    titles = [theme.title for theme in tactic.themes if theme.name in tactic.names]
    kinds = ", ".join(title for title in titles if title not in ("checkmate", "hanging piece taken"))
    verb = "can play" if is_to_move else "threatens"
    return Threat(
        side=side,
        is_to_move=is_to_move,
        moves=tuple(move.uci() for move in moves),
        names=tuple(tactic.names),
        sentence=f"{side.title()} {verb} {move}, which {tactic.result()}{f' ({kinds})' if kinds else ''}.",
        explanation=tactic.sentence() if len(moves) > 1 else "",
        arrows=tuple(tactic.arrows()),
    )
