"""``analyse``: an engine's lines and winning chances for each decision, and what a move loses."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tabiya.datasets.annotations import LONGEST_MATE, MATE, mate_distance
from tabiya.datasets.boards import ENDINGS, LegalMoves
from tabiya.datasets.decisions import Decisions, Source
from tabiya.datasets.positions import Positions
from tabiya.engines.analyst import MAX_LINES, AnalysisSettings, Analyst, EngineLine, open_analyst
from tabiya.engines.search import EngineBoards, uci_text
from tabiya.engines.uci import EngineSpec
from tabiya.errors import InputError
from tabiya.files import PathLike
from tabiya.jobs import SERIAL, Runner
from tabiya.progress import notice

if TYPE_CHECKING:
    import pandas as pd

# Lichess's curve, and the score past which it takes a game as no more won: `WinPercent` in scalachess.
SLOPE, CEILING = 0.00368208, 1000
JUDGEMENTS = {"inaccuracy": 5, "mistake": 10, "blunder": 15}  # the least loss, in points of winning chances
BATCH = 4096  # boards set up at a time

_FLIP_RANKS = 56 | 56 << 6  # of both squares of a 16-bit move
_MOVE_NUMBER = re.compile(r"\d+(?= moves)")


def winning_chances(centipawns: np.ndarray | float) -> np.ndarray:
    """Lichess's winning chances, from 0 to 100, for the side whose score this is. A mate counts as 1,000."""
    return 100 / (1 + np.exp(-SLOPE * np.clip(centipawns, -CEILING, CEILING)))


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """An engine's view of each position, and of one move in it: by default, the move that was played.

    Every score is for the side to move in the position. It is in centipawns, or 100,000 less the moves to
    mate. A score is NaN where there is no move to judge, or the time ran out.
    """

    positions: Positions
    engine: str | None  # its name; None if only stored evaluations were used
    lines: Sequence[Sequence[EngineLine]]  # best first; none for a finished game or a stored evaluation
    scores: np.ndarray
    moves: np.ndarray  # 16-bit; 0 where there is none
    move_scores: np.ndarray  # after the move
    replies: Sequence[EngineLine | None]  # the opponent's best line after the move, with the opponent's score

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        return f"<Analysis: {int(self.done.sum()):,} of {len(self):,} positions, by {self.engine or '%eval'}>"

    def columns(self) -> dict[str, Any]:
        """The fields of an ``Analysis``, by name."""
        return {each.name: getattr(self, each.name) for each in fields(Analysis)}

    def __getitem__(self, rows: slice | Sequence[int] | np.ndarray) -> "Analysis":
        index = np.arange(len(self))[rows]
        return Analysis(
            positions=self.positions[index],
            engine=self.engine,
            lines=[self.lines[row] for row in index],
            scores=self.scores[index],
            moves=self.moves[index],
            move_scores=self.move_scores[index],
            replies=[self.replies[row] for row in index],
        )

    @staticmethod
    def concat(parts: Sequence["Analysis"]) -> "Analysis":
        """The rows of each part in turn."""
        return Analysis(
            positions=Positions.concat([part.positions for part in parts]),
            engine=next((part.engine for part in parts if part.engine), None),
            lines=[lines for part in parts for lines in part.lines],
            scores=np.concatenate([part.scores for part in parts]),
            moves=np.concatenate([part.moves for part in parts]),
            move_scores=np.concatenate([part.move_scores for part in parts]),
            replies=[reply for part in parts for reply in part.replies],
        )

    def with_rows(self, mask: np.ndarray, other: "Analysis") -> "Analysis":
        """A copy with the rows of ``other`` in the places that a mask marks."""
        order = np.arange(len(self))
        order[mask] = len(self) + np.arange(len(other))
        return Analysis.concat([self, other])[order]

    @property
    def done(self) -> np.ndarray:
        """Where the position has a score, and so has its move if there is one."""
        return ~np.isnan(self.scores) & ((self.moves == 0) | ~np.isnan(self.move_scores))

    @cached_property
    def best_moves(self) -> np.ndarray:
        """The engine's first choice in each position, as a 16-bit move; 0 where it has no line."""
        return np.array([lines[0].codes[0] if lines else 0 for lines in self.lines], np.uint16)

    @property
    def winning_chances(self) -> np.ndarray:
        """The mover's winning chances with the best move, from 0 to 100."""
        return winning_chances(self.scores)

    @property
    def losses(self) -> np.ndarray:
        """The points of winning chances that each move loses. The engine's own choice loses none."""
        losses = np.maximum(self.winning_chances - winning_chances(self.move_scores), 0)
        return np.where((self.moves == self.best_moves) & ~np.isnan(losses), 0, losses)

    @property
    def judgements(self) -> np.ndarray:
        """``"inaccuracy"``, ``"mistake"`` or ``"blunder"`` for a loss of 5, 10 or 15 points; else ``""``."""
        levels = (self.losses[:, None] >= list(JUDGEMENTS.values())).sum(1)
        return np.array(["", *JUDGEMENTS], object)[levels]

    def to_frame(self) -> "pd.DataFrame":
        """One row a position. Moves are in UCI. The mover's score is in ``centipawns`` or ``mate``."""
        import pandas as pd

        def texts(moves: Sequence[int]) -> list[str]:
            return [uci_text(move) if move else "" for move in moves]

        mates = [None if np.isnan(score) else mate_distance(int(score)) for score in self.scores]
        columns = {
            "game": self.positions.game,
            "ply": self.positions.ply,
            "centipawns": pd.array(np.where(pd.isna(mates), self.scores, np.nan), "Int64"),
            "mate": pd.array(mates, "Int64"),
            "winning_chances": self.winning_chances,
            "best": texts(self.best_moves.tolist()),
            "move": texts(self.moves.tolist()),
            "loss": self.losses,
            "judgement": self.judgements,
            "line": [" ".join(texts(lines[0].codes)) if lines else "" for lines in self.lines],
        }
        return pd.DataFrame(columns)


class _Requests(NamedTuple):
    """For each of some boards, the text that an engine is given, or else the score that the rules give."""

    texts: np.ndarray  # "" where nothing is to be searched
    scores: np.ndarray  # for the side to move; NaN where they are not known


def _requests(boards: EngineBoards, legal: LegalMoves, searched: np.ndarray) -> _Requests:
    """The move number affects no search, so it is left out of the text, and so of the cache's key."""
    texts = np.array([_MOVE_NUMBER.sub("1", text) for text in boards.texts], object)
    scores = np.where(legal.endings == ENDINGS.index("checkmate"), -MATE, 0.0)
    return _Requests(np.where(searched, texts, ""), np.where(searched, np.nan, scores))


def _requests_for(positions: Positions, moves: np.ndarray) -> tuple[_Requests, _Requests]:
    """What to search before and after these moves, with the colours as played, so that no turning counts.

    A move that repeats a position for the third time, or reaches the fifty moves, scores as a draw.
    """
    played, moves = (
        positions.as_played(),
        np.where(positions.games.turned[positions.row], _flipped(moves), moves),
    )
    before, after = (
        _Requests(np.full(len(moves), "", object), np.full(len(moves), np.nan)) for _ in range(2)
    )
    for start in range(0, len(moves), BATCH):
        rows = slice(start, start + BATCH)
        boards = EngineBoards.with_history(played[rows])
        legal = boards.boards.legal_moves()
        before.texts[rows], before.scores[rows] = _requests(boards, legal, legal.counts > 0)
        boards = boards.after(moves[rows])
        legal = boards.boards.legal_moves()
        after.texts[rows], after.scores[rows] = _requests(boards, legal, legal.endings == 0)
    after.texts[moves == 0], after.scores[moves == 0] = "", np.nan
    return before, after


def _flipped(moves: np.ndarray) -> np.ndarray:
    return np.where(moves == 0, 0, moves ^ _FLIP_RANKS)


def _lines_for(
    positions: Positions, requests: _Requests, found: dict[str, list[EngineLine]]
) -> list[list[EngineLine]]:
    """Each position's lines among those that were found, in its own colours."""
    lines = [found.get(text, []) for text in requests.texts]
    for row in np.flatnonzero(positions.games.turned[positions.row]):
        lines[row] = [
            EngineLine(score, tuple(code ^ _FLIP_RANKS for code in codes)) for score, codes in lines[row]
        ]
    return lines


def _take_stored(positions: Positions, moves: np.ndarray, before: _Requests, after: _Requests) -> None:
    """Fill in the scores of the decisions that ``%eval`` covers whole: no loss compares two engines."""
    games, sign = positions.games, np.where(positions.white_to_move, 1, -1)
    now, later = (sign * games.evals_at(positions.row, positions.steps + step) for step in (0, 1))
    now = np.where(before.texts == "", before.scores, now)
    later = np.where(
        after.texts == "", after.scores, np.where(moves == positions.move_codes(), -later, np.nan)
    )
    covered = ~np.isnan(now) & ((moves == 0) | ~np.isnan(later))
    for requests, scores in ((before, now), (after, later)):
        requests.texts[covered], requests.scores[covered] = "", scores[covered]


def _scores(requests: _Requests, lines: Sequence[Sequence[EngineLine]]) -> np.ndarray:
    pairs = zip(lines, requests.scores, strict=True)
    return np.array([found[0].score if found else known for found, known in pairs], float)


def _for_the_mover(scores: np.ndarray) -> np.ndarray:
    """The scores of the side that has just moved. Its mate in n moves, counted before its move, is n + 1."""
    return 0 - scores - (scores <= LONGEST_MATE - MATE)


def _judged_moves(decisions: Decisions, moves: Sequence[int] | np.ndarray | None) -> np.ndarray:
    if moves is None:
        return decisions.positions.move_codes().astype(np.int64)
    codes = np.asarray(moves)
    if codes.ndim != 1 or (len(codes) and codes.dtype.kind not in "iu"):
        raise InputError("`moves` must have one 16-bit move for each position.")
    decisions.narrowed(codes)  # raises for an illegal one
    return codes.astype(np.int64)


class _Plan(NamedTuple):
    """What is to be searched for some positions, and for a move in each."""

    positions: Positions
    moves: np.ndarray
    before: _Requests
    after: _Requests

    @classmethod
    def of(cls, positions: Positions, moves: np.ndarray, use_evals: bool) -> "_Plan":
        before, after = _requests_for(positions, moves)
        if use_evals:
            _take_stored(positions, moves, before, after)
        return cls(positions, moves, before, after)

    @property
    def texts(self) -> list[str]:
        return [
            text for pair in zip(self.before.texts, self.after.texts, strict=True) for text in pair if text
        ]

    def carried_out(
        self, analyst: Analyst | None, runner: Runner = SERIAL, deadline: float = np.inf
    ) -> Analysis:
        positions, moves, before, after = self
        found = analyst.lines(self.texts, runner, deadline) if analyst else {}
        best, replies = _lines_for(positions, before, found), _lines_for(positions, after, found)
        return Analysis(
            positions=positions,
            engine=analyst.name if analyst else None,
            lines=best,
            scores=_scores(before, best),
            moves=moves.astype(np.uint16),
            move_scores=_for_the_mover(_scores(after, replies)),
            replies=[lines[0] if lines else None for lines in replies],
        )


def deadline_after(minutes: float | None) -> float:
    """The ``time.time()`` at which so many minutes are up. Raises ``InputError`` if they are negative."""
    if minutes is not None and not minutes >= 0:
        raise InputError(f"`minutes` must be at least 0, not {minutes}.")
    return time.time() + 60 * (np.inf if minutes is None else minutes)


def analysed(
    positions: Positions,
    analyst: Analyst | None,
    runner: Runner = SERIAL,
    deadline: float = np.inf,
    *,
    use_evals: bool = False,
) -> Analysis:
    """``analyse`` of the moves played, with an engine that is running, or with none. It gives no notice."""
    plan = _Plan.of(positions, positions.move_codes().astype(np.int64), use_evals)
    return plan.carried_out(analyst, runner, deadline)


def analyse(
    source: Source | Decisions,
    engine: str | PathLike | EngineSpec = "stockfish",
    *,
    depth: int | None = None,
    nodes: int | None = None,
    lines: int = 1,
    moves: Sequence[int] | np.ndarray | None = None,
    evals: str = "ignore",
    minutes: float | None = None,
    cache: bool | PathLike = True,
    scheduler: str | Runner | None = None,
    workers: int | None = None,
) -> Analysis:
    """An engine's best lines and winning chances in each position, and what the move played there loses.

    Every search starts from cleared tables, so a result depends neither on the other positions nor on the
    workers. Results are cached as they come, and a run that was stopped goes on from there.

    Args:
        source: Games, for each move that was played (with a player, theirs); or positions, decisions or FENs.
        engine: A UCI engine's name or path, or an ``EngineSpec`` with its options.
        depth: How deep to search: 13, unless ``nodes`` is given.
        nodes: How many nodes to search at most.
        lines: How many of the best moves get a line (MultiPV).
        moves: A 16-bit move to judge in each position, in place of the one played; 0 for none.
        evals: ``"prefer"`` takes scores from the games' ``%eval`` where it can; ``"only"`` runs no engine.
        minutes: When to stop searching. Positions that were not reached have NaN, and a notice counts them.
        cache: True for the cache that all commands share, a file for another, or False for none.
        scheduler: ``"threads"``, ``"processes"``, ``"local"``, or the address of a Dask scheduler.
        workers: How many engines run at once; by default, one for each core.

    Returns:
        An ``Analysis``, with one entry for each position.

    Raises:
        MissingDependencyError: If the engine is not found.
        EngineError: If it dies or hangs three times in one position.

    Example:
        positions = tabiya.sample_games().positions(move=21)[:20]
        analysis = tabiya.analyse(positions, depth=8, lines=2)
        print(analysis.to_frame()[["centipawns", "best", "move", "loss", "judgement"]])
    """
    if evals not in ("ignore", "prefer", "only"):
        raise InputError(f"`evals` must be ignore, prefer or only, not '{evals}'.")
    deadline = deadline_after(minutes)
    settings = AnalysisSettings(EngineSpec.of(engine), depth, nodes, lines)
    decisions = Decisions.of(source)
    plan = _Plan.of(decisions.positions, _judged_moves(decisions, moves), evals != "ignore")
    if plan.texts and evals != "only":
        with open_analyst(settings, cache, scheduler, workers) as (analyst, runner):
            analysis = plan.carried_out(analyst, runner, deadline)
    else:
        analysis = plan.carried_out(None)
    if evals == "only" and (left := np.count_nonzero(~analysis.done)):
        notice(f"{left:,} of {len(analysis):,} positions lack a %eval before or after their move.")
    elif not analysis.done.all():
        remedy = "Run this again to go on." if cache else "Raise `minutes`."
        notice(f"The time ran out after {analysis.done.sum():,} of {len(analysis):,} positions. {remedy}")
    return analysis


@dataclass(frozen=True)
class EnginePolicy:
    """A UCI engine as a policy. It plays its best move, which it finds through ``analyse`` and its cache.

    With a ``temperature``, in points of winning chances, it gives every move a line and takes the softmax of
    their winning chances. Raises ``MissingDependencyError`` if the engine is not found.
    """

    engine: EngineSpec = field(default_factory=EngineSpec)
    depth: int | None = None
    temperature: float = 0

    def __post_init__(self) -> None:
        if not self.temperature >= 0:
            raise InputError(f"`temperature` must be at least 0, not {self.temperature}.")
        AnalysisSettings(self.engine, self.depth).engine.path()

    @property
    def name(self) -> str:
        """The name of the engine's file, such as ``stockfish``."""
        return Path(self.engine.command).name.removesuffix(".exe")

    def probabilities(self, decisions: Decisions) -> np.ndarray:
        """One for each move. Where a decision lacks the engine's best move, it takes the best that it has."""
        if self.temperature:
            scores = self._move_scores(decisions, MAX_LINES)
            weights = decisions.softmax(winning_chances(scores) / self.temperature) * np.isfinite(scores)
            return decisions.normalised(weights)
        scores = self._move_scores(decisions, 1)
        lacking = decisions.sums(np.isfinite(scores)) == 0
        scores[lacking[decisions.rows]] = self._move_scores(decisions[lacking], MAX_LINES)
        is_best = np.isin(np.arange(len(scores)), decisions.best(scores))
        return decisions.normalised(is_best & np.isfinite(scores))

    def _move_scores(self, decisions: Decisions, lines: int) -> np.ndarray:
        """The score of each move that starts one of so many lines; minus infinity for the others."""
        no_moves = np.zeros(len(decisions), np.int64)
        analysis = analyse(decisions, self.engine, depth=self.depth, lines=lines, moves=no_moves)
        by_move = [{line.codes[0]: line.score for line in found} for found in analysis.lines]
        pairs = zip(decisions.rows.tolist(), decisions.moves.tolist(), strict=True)
        return np.array([by_move[row].get(move, -np.inf) for row, move in pairs], float)
