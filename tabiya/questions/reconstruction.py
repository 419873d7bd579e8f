"""Playing a questioner against positions that the program holds, and scoring it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import chess
import numpy as np

from tabiya.concepts.inputs import PositionsLike
from tabiya.datasets.attributes import SQUARE_VALUES, SQUARES
from tabiya.datasets.learned_games import leave_out_learned
from tabiya.datasets.positions import Positions
from tabiya.datasets.snapshots import positions_of
from tabiya.errors import EmptySelectionError, InputError
from tabiya.files import PathLike
from tabiya.progress import task
from tabiya.questions.models import Model
from tabiya.questions.questioner import Question, Questioner
from tabiya.questions.simple.questioner import SimpleQuestioner
from tabiya.questions.simple.slots import SlotTree
from tabiya.stats import Estimate, mean_by_game

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class AnsweredQuestion:
    """One question of a transcript, with its answer."""

    question: Question
    answer: bool
    placed: int  # pieces that are certain after the answer
    seconds: float  # to take the answer in and have the next question ready


@dataclass(frozen=True)
class Transcript:
    """A whole dialogue about one position. Its ``len`` is the number of questions."""

    turns: tuple[AnsweredQuestion, ...]
    board: chess.BaseBoard  # the questioner's
    exact: bool  # whether that board is the hidden one

    def __len__(self) -> int:
        return len(self.turns)


def all_values(positions: Positions, index: int) -> dict[str, str]:
    """The value of every attribute and square in one position: all that an answerer needs."""
    squares = (SQUARE_VALUES[code] for code in positions.squares[index].tolist())
    return positions.attributes(index) | dict(zip(SQUARES, squares, strict=True))


def _turns(questioner: Questioner, values: dict[str, str]) -> Iterator[AnsweredQuestion]:
    while question := questioner.ask():
        answer, start = question.pattern.holds(values), time.perf_counter()
        questioner.tell(answer)
        yield AnsweredQuestion(question, answer, len(questioner.pieces()), time.perf_counter() - start)


def questioner_for(
    model: Model, ply: int | None, simple: bool, careful: bool = False, *, cross_check: bool = True
) -> Questioner:
    """The strategy's own questioner, or the one for people, with the options of ``Session``."""
    if simple:
        return SimpleQuestioner(SlotTree(model, ply), disputed=careful, cross_check=cross_check)
    return model.questioner(ply=ply)


def play(model: Model, positions: Positions, index: int, ply: int | None, simple: bool) -> Transcript:
    """Answer for one of some positions: by their identity, or for simple questions by the diagram."""
    if simple and positions.identity == "tracked":
        positions, index = positions_of([positions.fen(index)]), 0
    questioner = questioner_for(model, ply, simple)
    turns = tuple(_turns(questioner, all_values(positions, index)))
    return Transcript(turns, questioner.board(), questioner.pieces() == positions.board(index).piece_map())


def reconstruct(
    model: Model, position: PositionsLike, *, ply: int | None = None, simple: bool = False
) -> Transcript:
    """Let a model find one position by yes/no questions, which the program answers.

    Raises ``InputError`` for a FEN that is no position, and for more positions than one.

    Args:
        model: what ``learn`` or ``load_model`` gave.
        position: a FEN, a python-chess board, or one row of ``Positions``. Only its diagram is used.
        ply: how far the questioner is told that the game has gone. By default, the model's ply.
        simple: ask the short questions that people get.

    Returns:
        A ``Transcript`` of the questions and answers. Its ``len`` is their number.

    Example:
        positions = tabiya.sample_games().positions(move=21)
        transcript = tabiya.reconstruct(tabiya.learn(positions[1:]), positions[0])
        print(len(transcript), transcript.turns[0].question.english)
    """
    hidden = model.positions_in(position)
    if len(hidden) != 1:
        raise InputError(f"`position` must be one position, not {len(hidden):,}. For several, use evaluate.")
    return play(model, positions_of([hidden.fen(0)]), 0, ply, simple)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How a model did on some positions. Each array but ``placed`` has one entry for each position."""

    games: np.ndarray
    plies: np.ndarray
    questions: np.ndarray
    exact: np.ndarray
    seen: np.ndarray  # its game was learned from, so it flatters the model
    bits: np.ndarray | None  # None for a model with no belief
    placed: np.ndarray  # the mean share of pieces that are certain after 0, 1, 2 … questions
    slowest: float  # seconds, for one question
    left_out: int = 0  # positions that were not tested, because their games were learned from

    @property
    def mean_questions(self) -> Estimate:
        """The mean, with a 95% interval that treats each game's positions as one cluster."""
        return mean_by_game(self.questions, self.games)

    @property
    def mean_bits(self) -> Estimate | None:
        """The mean surprisal, with the same kind of interval; None for a model with no belief."""
        return None if self.bits is None else mean_by_game(self.bits, self.games)

    def to_frame(self) -> "pd.DataFrame":
        """One row a position: ``game``, ``ply``, ``questions``, ``bits``, ``exact`` and ``seen``."""
        import pandas as pd

        names = {"game": self.games, "ply": self.plies, "questions": self.questions, "bits": self.bits}
        return pd.DataFrame(names | {"exact": self.exact, "seen": self.seen})

    def by_move(self) -> dict[int, Estimate]:
        """The mean questions at each move number that occurs."""
        moves = (self.plies + 1) // 2
        return {
            move: mean_by_game(self.questions[moves == move], self.games[moves == move])
            for move in np.unique(moves).tolist()
        }

    def plot(self, path: PathLike) -> None:
        """Draw accuracy by question into a file; with several moves, questions by move number too."""
        from tabiya.views import plots

        by_move = {move: estimate for move, estimate in self.by_move().items() if estimate.interval}
        with plots.figure(path, columns=1 + (len(by_move) > 1), panel=(5.2, 3.4)) as (panels,):
            asked = np.arange(len(self.placed))
            panels[0].plot(asked, self.placed, label="pieces placed for certain")
            finished = np.searchsorted(np.sort(self.questions[self.exact]), asked, "right")
            panels[0].plot(asked, finished / len(self.questions), label="positions exact")
            panels[0].axvline(
                self.questions.mean(), **plots.BASELINE, label=f"mean, {self.questions.mean():.1f}"
            )
            panels[0].set(xlabel="questions asked", ylim=(0, 1.02), xlim=(0, asked[-1] or 1))
            plots.percent(panels[0])
            if len(by_move) > 1:
                low, high = np.array([estimate.interval for estimate in by_move.values()]).T
                plots.band(
                    panels[1], list(by_move), [estimate.mean for estimate in by_move.values()], low, high
                )
                panels[1].set(xlabel="move number", ylabel="mean questions")
            plots.legend(panels[0])


def evaluate(
    model: Model, positions: PositionsLike, *, unseen: bool = True, simple: bool = False
) -> Evaluation:
    """Count the questions that a model needs to find each of some positions.

    Raises ``EmptySelectionError`` if no position is left to test, and ``InputError`` for tracked positions
    with a model that names pieces from the diagram.

    Args:
        model: what ``learn`` or ``load_model`` gave.
        positions: positions, or games, which give those at the moves that the model learned from.
        unseen: leave out the games that the model learned from, with a notice.
        simple: ask the short questions that people get.

    Returns:
        An ``Evaluation``, with each position's count, their mean, and a plot.

    Example:
        learned, held_out = tabiya.sample_games().positions(move=21).split(0.05)
        result = tabiya.evaluate(tabiya.learn(learned), held_out)
        print(f"{result.mean_questions:.1f} questions")
    """
    positions = model.positions_in(positions)
    if model.identity == "diagram" and positions.identity == "tracked":
        raise InputError(
            'this model names pieces from the diagram. Read the positions with `identity="diagram"`.'
        )
    if not (given := len(positions)):
        raise EmptySelectionError("there is no position to test.")
    if unseen:
        remedy = "Learn it with `holdout=0.2`, or give other games. `unseen=False` tests on learned ones."
        positions = positions[leave_out_learned(positions.games, positions.row, model.seen, remedy=remedy)]
    curves, exact, slowest = [], [], 0.0
    with task("Reconstructing", len(positions), "positions") as advance:
        for index, ply in enumerate(model.plies_told(positions).tolist()):
            transcript = play(model, positions, index, ply, simple)
            pieces = transcript.board.occupied.bit_count()
            curves.append(np.array([0, *(turn.placed / pieces for turn in transcript.turns)], np.float32))
            exact.append(transcript.exact)
            slowest = max([slowest, *(turn.seconds for turn in transcript.turns)])
            advance(1)
    missing = np.zeros(max(map(len, curves)))
    for curve in curves:
        missing[: len(curve)] += 1 - curve
    return Evaluation(
        games=positions.game,
        plies=positions.ply,
        questions=np.array([len(curve) - 1 for curve in curves]),
        exact=np.array(exact),
        seen=model.has_seen(positions),
        bits=None if model.belief is None else model.bits(positions),
        placed=1 - missing / len(curves),
        slowest=slowest,
        left_out=given - len(positions),
    )
