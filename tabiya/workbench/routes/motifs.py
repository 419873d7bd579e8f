"""A motif learned from the moments that an expert has marked in games."""

import tempfile
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import chess
import chess.pgn
import numpy as np

from tabiya.ccas.motifs.learner import learn_motif
from tabiya.ccas.motifs.motif import Motif
from tabiya.ccas.patterns import Pattern
from tabiya.ccas.selectors import Selector
from tabiya.datasets.filters import Plies
from tabiya.datasets.games import Games
from tabiya.datasets.positions import Positions
from tabiya.datasets.selections import read_games
from tabiya.errors import EmptySelectionError, InputError
from tabiya.files import write_text
from tabiya.workbench.state import Page, Reply

PLIES = 3  # relations look no further back than a side's move before last
FEWEST_EXAMPLES, MOST_EXAMPLES = 6, 200  # `learn_motif` needs five to learn from, and one to hold out
EXAMPLES_A_FORM = 12  # with fewer, a second form would only learn the exceptions by heart
MOST_FORMS, LONGEST_FORM, NARROWINGS = 4, 4, 2
POOL_GAMES, OTHERS = 2_000, 400  # the games that other moments come from, and the moments of one search
CONDITIONS, SIGNIFICANCE = 3_000, 0.05  # about how many a search tries, for Bonferroni's correction
HELD_OUT = 0.15
SPLITS = 200
# All that a move's notation says.
NOTATION = (
    *(f"[move.piece=w{letter}]" for letter in "PNBRQK"),
    *(f"[move.on={square}]" for square in chess.SQUARE_NAMES),
    *(f"[move.takes=b{letter}]" for letter in "PNBRQ"),
    "[move.checks=yes]",
)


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
                    chess.Move(
                        chess.square_mirror(move.from_square),
                        chess.square_mirror(move.to_square),
                        move.promotion,
                    )
                    for move in moves
                ]
            board.fullmove_number = 1
            for move in moves:
                board.push_uci(move.uci())
        except ValueError as error:
            raise InputError("an example is no position with legal moves. Mark it again.") from error
        if len(moves) != PLIES:
            raise InputError(f"an example needs the {PLIES} half-moves that led to it.")
        return chess.pgn.Game.from_board(board)


def motif(page: Page, examples: list[Moment]) -> Reply:
    """What the examples share, and other moments of the chosen games do not."""
    if not FEWEST_EXAMPLES <= len(examples) <= MOST_EXAMPLES:
        raise InputError(f"a motif is learned from {FEWEST_EXAMPLES} to {MOST_EXAMPLES} examples.")
    with tempfile.TemporaryDirectory(prefix="tabiya-") as folder:
        lesson = _Lesson(examples, page.selection.positions, Path(folder))
        if (forms := len(examples) // EXAMPLES_A_FORM) > 1:
            found = lesson.learn(lesson.pool, forms=min(forms, MOST_FORMS), length=LONGEST_FORM)
        else:
            found = lesson.learn(lesson.pool)
            for _ in range(NARROWINGS):
                if not (narrower := lesson.narrowed(found)):
                    break
                found = lesson.pruned(narrower)
            found = lesson.spelled_out(found)
    holds = found.evaluate(lesson.examples)
    return {
        "pattern": found.notation(),
        "description": found.describe(),
        "svg": page.svg(found.illustrate(lesson.examples[int(holds.argmax())]), found.describe()),
        "holds": holds.tolist(),
        "held_out": len(lesson.held_out),
        "held_out_found": int(found.evaluate(lesson.held_out).sum()),
    }


class _Lesson:
    """The examples, and a pool of other moments. Some of those may show the motif too."""

    def __init__(self, examples: list[Moment], chosen: Positions, folder: Path) -> None:
        self._folder = folder
        self._games = self._as_games(examples, "examples.pgn")
        self.examples = self._games.positions(ply=PLIES)
        # With so few, chance would often hold out none, or half. So the seed is the first that does neither.
        wanted = max(round(HELD_OUT * len(examples)), 1)
        sizes = [len(self.examples.split(HELD_OUT, seed=seed)[1]) for seed in range(SPLITS)]
        self._seed = int(np.abs(np.array(sizes) - wanted).argmin())
        self.learned, self.held_out = self.examples.split(HELD_OUT, seed=self._seed)
        rows = np.random.default_rng(0).permutation(len(chosen.games))[:POOL_GAMES]
        every = Positions.of(chosen.games.take(np.sort(rows)), Plies())
        self.pool = every[every.steps >= PLIES]
        if not len(self.pool):
            raise InputError("the chosen positions have no moves to compare the examples with.")

    def _as_games(self, moments: Iterable[Moment], name: str) -> Games:
        write_text(self._folder / name, "".join(f"{moment.as_white()}\n\n" for moment in moments))
        return read_games(self._folder / name)

    def learn(self, others: Positions, *, forms: int = 1, length: int = 2) -> Motif:
        """What tells the examples from some of these positions."""
        earlier = others[np.random.default_rng(0).permutation(len(others))[:OTHERS]].shifted(-PLIES)
        moments = (
            Moment(fen=earlier.fen(row), moves=[move.uci() for move in moves])
            for row in range(len(earlier))
            if all(moves := earlier.later_moves(row)[:PLIES])  # no null move
        )
        motif = learn_motif(
            self._games,
            self._as_games(moments, "others.pgn"),
            name="the motif",
            combinations=False,
            max_patterns=forms,
            max_length=length,
            holdout=HELD_OUT,
            ply=PLIES,
            seed=self._seed,
        ).motif
        assert isinstance(motif, Motif)
        return motif

    def narrowed(self, found: Motif) -> Motif | None:
        """With one more condition, if so few other moments meet it that the examples cannot by chance.

        Random moments hold too few knight checks to show that a fork is more than one. So the examples are
        now set against the moments in which the motif holds so far.
        """
        try:
            offered = self.learn(self.pool[found.evaluate(self.pool)]).patterns[0].selectors
        except EmptySelectionError:
            return None
        covered, chances = self.learned[found.evaluate(self.learned)], {}
        for selector in offered:
            with suppress(InputError):  # it contradicts the others
                longer = _with_form(found, [*found.patterns[0].selectors, selector])
                if longer.evaluate(covered).all():
                    chances[longer] = self._chance(longer, found)
        best = min(chances, key=chances.__getitem__, default=None)
        return best if best and chances[best] < SIGNIFICANCE else None

    def spelled_out(self, found: Motif) -> Motif:
        """With whatever the notation of every example says, so that eight of Bxh7+ give more than "on h7"."""
        patterns = map(Pattern.parse, NOTATION)
        shared = [pattern.selectors[0] for pattern in patterns if pattern.evaluate(self.learned).all()]
        selectors = found.patterns[0].selectors
        if set(shared) <= set(selectors):
            return found
        return self.pruned(_with_form(found, dict.fromkeys([*shared, *selectors])), kept=shared)

    def pruned(self, found: Motif, kept: Container[Selector] = ()) -> Motif:
        """Without the conditions that only stood in for one that has been added since."""
        for selector in found.patterns[0].selectors:
            if selector in kept:
                continue
            rest = [other for other in found.patterns[0].selectors if other != selector]
            if len(rest) > 1 and self._chance(found, _with_form(found, rest)) >= SIGNIFICANCE:
                found = _with_form(found, rest)
        return found

    def _chance(self, narrower: Motif, wider: Motif) -> float:
        """That some condition as rare as this one would hold in so many examples by luck."""
        others = self.pool[wider.evaluate(self.pool)]
        share = ((narrower.evaluate(others).sum() if len(others) else 0) + 1) / (len(others) + 1)
        return CONDITIONS * float(share) ** int(narrower.evaluate(self.learned).sum())


def _with_form(found: Motif, selectors: Iterable[Selector]) -> Motif:
    return replace(found, patterns=(Pattern(selectors),))
