"""Searching with a UCI engine, for many games in step."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import chess
import numpy as np

from tabiya.datasets.annotations import MATE
from tabiya.datasets.boards import Boards
from tabiya.datasets.fen import decode_move, encode_move
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import fens_of
from tabiya.engines.uci import AHEAD, EngineError, EngineSpec, UciEngine
from tabiya.errors import clipped

SCORE = re.compile(r" score (cp|mate) (-?\d+)")
_LATER_LINE = re.compile(r" multipv (?!1\b)|^info string")
# From version 9, Stockfish lets a search end before it clears its tables. Other engines need not.
_WAITS_FOR_SEARCH = re.compile(r"Stockfish (9\b|[1-9]\d\b|dev-)")


def score_of(kind: str, text: str) -> int:
    """The two words that follow ``score`` in UCI, as centipawns or as a mate's score."""
    number = int(text)
    return number if kind == "cp" else (MATE - abs(number)) * (1 if number > 0 else -1)


@cache
def uci_text(move: int) -> str:
    return decode_move(move).uci()


@dataclass(eq=False)
class EngineBoards:
    """Boards, each with its moves since the last capture or pawn move, so that an engine sees repetitions."""

    boards: Boards
    texts: np.ndarray  # "FEN moves e2e4 …"

    @classmethod
    def of(cls, boards: Boards) -> "EngineBoards":
        return cls(boards, np.array([f"{fen} moves" for fen in boards.fens()], object))

    @classmethod
    def with_history(cls, positions: Positions) -> "EngineBoards":
        """Each position with the moves that its game gives."""
        counts = np.minimum(positions.halfmove_clock, positions.steps)
        roots = Positions.at(positions.games, positions.row, positions.steps - counts)
        _, _, moves, offsets = positions.games.replay_data
        ends = offsets[positions.row] + positions.steps
        texts = [
            " ".join([fen, "moves", *map(uci_text, moves[end - count : end].tolist())])
            for fen, end, count in zip(fens_of(roots), ends, counts, strict=True)
        ]
        return cls(Boards.of(positions), np.array(texts, object))

    @classmethod
    def concat(cls, parts: Sequence["EngineBoards"]) -> "EngineBoards":
        return cls(
            Boards.concat([part.boards for part in parts]), np.concatenate([part.texts for part in parts])
        )

    def __len__(self) -> int:
        return len(self.boards)

    def __getitem__(self, rows: np.ndarray) -> "EngineBoards":
        return EngineBoards(self.boards[rows], self.texts[rows])

    def after(self, moves: np.ndarray) -> "EngineBoards":
        """A copy with a move made on each board; 0 leaves a board as it is."""
        later = self[np.arange(len(self))]
        later.boards.push(moves)
        later.texts += np.array([f" {uci_text(move)}" if move else "" for move in moves.tolist()], object)
        reset = later.boards.halfmove_clock == 0
        later.texts[reset] = EngineBoards.of(later.boards[reset]).texts
        return later


class Searcher(UciEngine):
    """A ``cleared`` engine's answer depends on the position alone. Clearing is most of a shallow search."""

    def __init__(self, spec: EngineSpec, depth: int, *, cleared: bool = True) -> None:
        self.depth, self.cleared = depth, cleared
        super().__init__(spec)

    def _greet(self) -> None:
        super()._greet()
        if (
            "Hash" in self.known_options
            and "hash" not in map(str.lower, self.spec.options)
            and self.depth < 8
            and not self.node_limit
        ):
            self._program.send("setoption name Hash value 1")  # quick to clear

    def _search(self, boards: EngineBoards) -> list[list[str]]:
        clear = "ucinewgame\n" if self.cleared else ""
        limit = f"nodes {self.node_limit}" if self.node_limit else f"depth {self.depth}"
        requests = [f"{clear}position fen {text.removesuffix(' moves')}\ngo {limit}" for text in boards.texts]
        return self.ask(requests, "bestmove", ahead=AHEAD if _WAITS_FOR_SEARCH.match(self.name) else 1)

    def moves(self, boards: EngineBoards) -> np.ndarray:
        """The engine's move on each board. Raises ``EngineError`` for an illegal one."""
        legal, moves = boards.boards.legal_moves().moves, []
        for row, answer in enumerate(self._search(boards)):
            word = (*answer[-1].split(), "")[1]
            move = _move_code(word)
            if not move or move not in legal[row]:
                raise EngineError(
                    f"{self.name} played '{clipped(word)}', which is illegal in {boards.texts[row]}."
                )
            moves.append(move)
        return np.array(moves, np.int64)

    def centipawns(self, boards: EngineBoards) -> np.ndarray:
        """The best line's score, for the side to move. A finished game is not searched."""
        legal = boards.boards.legal_moves()
        scores, going = np.where(legal.in_check & (legal.counts == 0), -MATE, 0), legal.endings == 0
        for row, answer in zip(np.flatnonzero(going), self._search(boards[going]), strict=True):
            best_line = "\n".join(line for line in answer if not _LATER_LINE.search(line))
            if not (found := SCORE.findall(best_line)):
                raise EngineError(f"{self.name} gives no scores, so it cannot judge moves.")
            scores[row] = score_of(*found[-1])
        return scores


@cache
def _move_code(word: str) -> int:
    try:
        return encode_move(chess.Move.from_uci(word))
    except ValueError:
        return 0
