"""What the games say about a concept: results, the moves played next, and examples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tabiya.datasets.positions import Positions
from tabiya.stats import score_interval


@dataclass(frozen=True)
class Results:
    """How some games ended. Scores are White's, with a draw as a half; None with no finished game."""

    wins: int = 0
    draws: int = 0
    losses: int = 0
    unfinished: int = 0

    @classmethod
    def by_outcome(cls, counts: list[int]) -> "Results":
        """From counts indexed by the outcome codes of ``GameTable``."""
        return cls(counts[1], counts[2], counts[3], counts[0])

    @classmethod
    def of(cls, positions: Positions, matches: np.ndarray) -> "Results":
        """Of the games in which some position matches."""
        shows = np.zeros(len(positions.games), bool)
        shows[positions.row[matches]] = True
        return cls.by_outcome(np.bincount(positions.games.outcomes[shows], minlength=4).tolist())

    @property
    def total(self) -> int:
        return self.wins + self.draws + self.losses + self.unfinished

    @property
    def score(self) -> float | None:
        finished = self.total - self.unfinished
        return (self.wins + self.draws / 2) / finished if finished else None

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        _, low, high = score_interval(self.wins, self.draws, self.losses)
        return None if self.score is None else (float(low), float(high))


@dataclass(frozen=True)
class NextMove:
    move: str  # long algebraic, with "..." before Black's: "Nd2-c4", "...b7-b5"
    uci: str
    results: Results


@dataclass(frozen=True)
class Example:
    """A position that shows a concept, and its game."""

    game: int
    ply: int
    fen: str
    source: str
    line: int
    white: str | None = None
    black: str | None = None
    event: str | None = None
    year: int | None = None
    result: str | None = None
    continuation: str = ""

    def __str__(self) -> str:
        if not (self.white or self.black):
            return f"{self.source}, line {self.line}"
        where = " ".join(str(part) for part in (self.event, self.year) if part and part != "?")
        return ", ".join(filter(None, (f"{self.white or '?'} – {self.black or '?'}", where, self.result)))


@dataclass(frozen=True)
class Evidence:
    """Each game counts once in ``results``; each position counts in ``next_moves``."""

    results: Results
    rated_games: int = 0  # finished, with both ratings
    expected_score: float | None = None  # over those games, by the Elo formula
    next_moves: tuple[NextMove, ...] = ()
    examples: tuple[Example, ...] = ()
