"""A motif learned from the moments that an expert has marked in games."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import chess
import chess.pgn
import numpy as np

import tabiya
from tabiya.workbench.state import Page, Reply

PLIES = 3  # relations look no further back than a side's move before last
FEWEST_EXAMPLES, MOST_EXAMPLES = 6, 200  # `learn_motif` needs five to learn from, and one to hold out
EXAMPLES_A_FORM = 12  # with fewer, a second form would only learn the exceptions by heart
LONGEST_FORM = 4
OTHERS = 600
HELD_OUT = 0.15
SPLITS = 200


@dataclass(frozen=True, kw_only=True)
class Moment:
    """A position, and the three half-moves in UCI that lead from it to the one that was marked."""

    fen: str
    moves: list[str]

    def as_white(self) -> chess.pgn.Game:
        """As a game of three half-moves, the last of them White's. Raises ``InputError`` if it is none."""
        try:
            board, moves = chess.Board(self.fen), list(map(chess.Move.from_uci, self.moves))
            if board.turn == chess.BLACK:
                board = board.mirror()
                moves = [
                    chess.Move(*map(chess.square_mirror, (move.from_square, move.to_square)), move.promotion)
                    for move in moves
                ]
            board.fullmove_number = 1
            for move in moves:
                board.push_uci(move.uci())
        except ValueError as error:
            raise tabiya.InputError("an example is no position with legal moves. Mark it again.") from error
        if len(moves) != PLIES:
            raise tabiya.InputError(f"an example needs the {PLIES} half-moves that led to it.")
        return chess.pgn.Game.from_board(board)


def motif(page: Page, examples: list[Moment]) -> Reply:
    """What the examples share, and other moments of the chosen games do not."""
    if not FEWEST_EXAMPLES <= len(examples) <= MOST_EXAMPLES:
        raise tabiya.InputError(f"a motif is learned from {FEWEST_EXAMPLES} to {MOST_EXAMPLES} examples.")
    with tempfile.TemporaryDirectory(prefix="tabiya-") as folder:
        marked = _games(examples, Path(folder) / "examples.pgn")
        positions = marked.positions(ply=PLIES)
        learned = tabiya.learn_motif(
            marked,
            _games(_other_moments(page.selection.positions), Path(folder) / "others.pgn"),
            name="the motif",
            max_patterns=min(max(len(examples) // EXAMPLES_A_FORM, 1), 4),
            max_length=LONGEST_FORM,
            holdout=HELD_OUT,
            ply=PLIES,
            seed=_seed_that_splits(positions),
        )
    found, score = learned.motif, learned.score
    return {
        "pattern": found.notation(),
        "description": found.describe(),
        "svg": page.svg(found.illustrate(learned.shown[0]), found.describe()),
        "holds": found.evaluate(positions).tolist(),
        "held_out": score.examples,
        "held_out_found": round(score.recall.mean * score.examples),
    }


def _games(moments: Iterable[Moment], path: Path) -> tabiya.Games:
    tabiya.write_text(path, "".join(f"{moment.as_white()}\n\n" for moment in moments))
    return tabiya.read_games(path)


def _other_moments(positions: tabiya.Positions) -> Iterable[Moment]:
    """Drawn evenly from the moves of the chosen games. A few may show the motif too."""
    games, random = positions.games, np.random.default_rng(0)
    starts = np.maximum(games.lengths - PLIES + 1, 0)
    if not starts.any():
        raise tabiya.InputError("the chosen positions have no moves to compare the examples with.")
    rows = random.choice(len(games), OTHERS, p=starts / starts.sum())
    earlier = tabiya.Positions.at(games, rows, random.integers(starts[rows]))
    for row in range(OTHERS):
        moves = earlier.later_moves(row)[:PLIES]
        if all(moves):  # no null move
            yield Moment(fen=earlier.fen(row), moves=[move.uci() for move in moves])


def _seed_that_splits(examples: tabiya.Positions) -> int:
    """The first that holds out the right number. With so few, chance would often hold out none, or half."""
    wanted = max(round(HELD_OUT * len(examples)), 1)
    return min(range(SPLITS), key=lambda seed: abs(len(examples.split(HELD_OUT, seed=seed)[1]) - wanted))
