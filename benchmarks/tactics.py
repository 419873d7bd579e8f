"""The library's tactics: how often Stockfish confirms a gain, and how well they match Lichess's themes.

Stockfish, at depth 12, *confirms a gain* if its best line after the move mates for the player, or leaves the
player with more material than before the move, and than before any exchange that was under way. The material
is counted after six half-moves of the line, or as soon after those as the next is no capture and nobody is in
check. The definitions were adjusted on the amateur games with even numbers, and on another quarter of the
puzzles than is reported here.
"""

import random
from pathlib import Path

import chess
import numpy as np
from harness import TABIYA, command, masters, run_jobs, show
from scipy.stats import binomtest

import tabiya
from tabiya.engines.analyst import EngineLine

DEPTH, PLAYED_OUT = 12, 6
POINTS = {chess.PAWN: 1, chess.KNIGHT: 3, chess.BISHOP: 3, chess.ROOK: 5, chess.QUEEN: 9}
THEMES = {
    "fork": "fork",
    "pin": "pin",
    "skewer": "skewer",
    "discovered_attack": "discoveredAttack",
    "deflection": "deflection",
    "attraction": "attraction",
    "removing_the_defender": "capturingDefender",
    "interference": "interference",
    "clearance": "clearance",
    "x_ray": "xRayAttack",
    "in_between_move": "intermezzo",
    "trapped_piece": "trappedPiece",
    "hanging_piece_taken": "hangingPiece",
    "double_check": "doubleCheck",
    "sacrifice": "sacrifice",
    "promotion": "promotion",
    "back_rank_mate": "backRankMate",
    "smothered_mate": "smotheredMate",
    "arabian_mate": "arabianMate",
    "anastasia_mate": "anastasiaMate",
    "hook_mate": "hookMate",
    "boden_mate": "bodenMate",
    "double_bishop_mate": "doubleBishopMate",
    "dovetail_mate": "dovetailMate",
}
WINNING = list(THEMES)[:12]
TARGETS = {"fork": 0.85, "skewer": 0.85, "discovered_attack": 0.85}
# A baseline: definitions by the shape of one move, which need not win. Some hold only at the final capture.
_THREAT = "[move.piece=wP|wN|wB|wR|wQ] & [move.loose=no] & [move.threatens={}] & [move.threatens={}]"
SHAPES = {
    "fork": [
        _THREAT.format(*pair)
        for pair in (("bK", "bN|bB|bR|bQ"), ("bR", "bN|bB|bQ"), ("bB", "bN|bQ"), ("bN", "bQ"))
    ],
    "pin": [
        "[move.piece=wP|wN|wB|wR|wQ|wK] & [bAny.piece=bN|bB|bR|bQ] & [bAny.pinned=yes] & [bAny.loose=yes]",
        "[move.piece=wN|wB|wR|wQ] & [move.attacked_by!=-] & [bAny.attacked_by=wB|wR|wQ] & [bAny.pinned=yes]"
        " & [bAny.threatens=wN|wB|wR|wQ]",
    ],
    "skewer": [
        "[move.piece=wB|wR|wQ] & [move.takes=bN|bB|bR|bQ] & [move.crosses=enemy] & [move.trade=up|free]"
        " & [reply.piece=bR|bQ|bK]"
    ],
    "discovered_attack": [
        "[move.uncovers=bK]",
        "[move.takes=bP|bN|bB|bR|bQ] & [move.crosses=own] & [move.takes_mover=no] & [move.same_piece=no]",
    ],
}


def lead(board: chess.Board, side: chess.Color) -> int:
    return sum(
        points * (len(board.pieces(kind, side)) - len(board.pieces(kind, not side)))
        for kind, points in POINTS.items()
    )


def stake(board: chess.Board) -> int:
    """The lead of the side to move, or its lead before the captures and checks that led here, if greater."""
    calm = board.copy()
    while calm.move_stack:
        was_check, move = calm.is_check(), calm.pop()
        if not (was_check or calm.is_check() or calm.is_capture(move)):
            calm.push(move)
            break
    return max(lead(board, board.turn), lead(calm, board.turn))


def is_gain(board: chess.Board, line: EngineLine | None) -> bool:
    """Whether the board's last move gains, given the engine's line after it."""
    if line is None or line.mate:
        return board.is_checkmate() if line is None else line.mate < 0
    later, player = board.copy(), not board.turn
    for played, move in enumerate(line.moves):
        if played >= PLAYED_OUT and not later.is_capture(move) and not later.is_check():
            break
        later.push(move)
    return lead(later, player) > stake(taken_back(board))


def taken_back(board: chess.Board) -> chess.Board:
    before = board.copy()
    before.pop()
    return before


def sample(positions: tabiya.Positions, holds: np.ndarray, size: int) -> list[chess.Board]:
    """A seeded sample of the cases, with their moves so far. No two are from one game."""
    cases, boards = np.random.default_rng(0).permutation(np.flatnonzero(holds)), []
    for case in cases[np.sort(np.unique(positions.game[cases], return_index=True)[1])][:size]:
        boards.append(positions.games.start(positions.row[case]))
        for move in positions.games.moves(positions.row[case])[: positions.steps[case]]:
            boards[-1].push(move)
    return boards


def either_side(stems: list[str], positions: tabiya.Positions) -> np.ndarray:
    rules = tabiya.Rules.read()
    concepts = [rules[f"{stem}({side})"] for stem in stems for side in ("white", "black")]
    return rules.evaluate_many(concepts, positions).reshape(len(stems), 2, -1).any(1)


def show_confirmed(label: str, boards: list[chess.Board], least: float | None = None) -> None:
    if not boards:
        print(f"  {label}")
        return
    found = tabiya.analyse(boards, depth=DEPTH, workers=1).lines
    count = sum(
        is_gain(board, lines[0] if lines else None) for board, lines in zip(boards, found, strict=True)
    )
    low, high = binomtest(count, len(boards)).proportion_ci(method="wilson")
    show(f"{label}: of {len(boards)} ({low:.3f} to {high:.3f})", count / len(boards), least=least)


def gains(data: Path) -> None:
    positions = tabiya.read_games(data / "games/amateur.pgn.zst").positions(ply="0-999")
    positions, rng = positions[positions.game % 2 == 1], random.Random(0)
    for stem, holds in zip(WINNING, either_side(WINNING, positions), strict=True):
        boards = sample(positions, holds, 300 if stem in TARGETS else 100)
        show_confirmed(f"{stem}, {holds.sum():,} cases", boards, TARGETS.get(stem))
        if stem in TARGETS:
            others = list(map(taken_back, boards[:100]))
            for board in others:
                board.push(rng.choice(list(board.legal_moves)))
            show_confirmed("  a random move in its place", others)
    show_confirmed("any move that was played", sample(positions, positions.steps > 0, 100))
    for stem, texts in SHAPES.items():
        patterns = [tabiya.Pattern.parse(text) for text in texts]
        forms = [*patterns, *(pattern.mirrored() for pattern in patterns)]
        holds = np.any([form.evaluate(positions) for form in forms], 0)
        show_confirmed(f"{stem} by its shape, {holds.sum():,} cases", sample(positions, holds, 100))


def themes(data: Path) -> None:
    """A puzzle counts if the tactic holds after any of the solver's moves."""
    puzzles = tabiya.read_games(data / "puzzles/lichess-puzzles.csv.zst", rows="games")
    positions = puzzles.positions(ply="0-999")
    games = positions.games
    is_reported = np.random.default_rng(0).permutation(len(games)) % 4 == 3
    positions = positions[is_reported[positions.row] & (positions.steps % 2 == 0)]
    listed = [games.tags(row)["Themes"].split() for row in np.flatnonzero(is_reported)]
    for (stem, theme), holds in zip(THEMES.items(), either_side(list(THEMES), positions), strict=True):
        found = np.bincount(positions.row[holds], minlength=len(games))[is_reported] > 0
        tagged = np.array([theme in tags for tags in listed])
        show(f"{stem}: precision", (found & tagged).sum() / found.sum())
        show(f"{stem}: recall, of {tagged.sum():,}", (found & tagged).sum() / tagged.sum())


def find(data: Path) -> None:
    for stem in ("fork", "pin", "deflection"):
        line = [*TABIYA, "find", masters(data)[0], "--concept", stem]
        show(f"seconds to find {stem} in 25,000 games", min(command(*line)[0] for _ in range(2)))


if __name__ == "__main__":
    run_jobs(__doc__, {"gains": gains, "themes": themes, "find": find})
