"""``lesson.html``: a lesson's examples to step through, and its exercises to solve or print."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import chess

from tabiya.ccas.combinations.sentences import listed
from tabiya.datasets.positions import Positions
from tabiya.structures.aims import aims
from tabiya.study.lessons import words
from tabiya.study.lessons.exercises import Exercise, source_of
from tabiya.study.lessons.sections import Section, cause_of
from tabiya.study.lessons.topics import KINDS, Moment, Topic
from tabiya.study.mistakes import Mistake
from tabiya.study.tactics import Tactic
from tabiya.views.boards import Arrow, Diagram
from tabiya.views.pages import write_page

if TYPE_CHECKING:
    from tabiya.study.lessons.lesson import Lesson

QUIET_PLIES = 5  # that are shown of a line without a tactic
_WEB_ADDRESS = re.compile(r"https?://[^\s#]+")


@dataclass(frozen=True)
class Figure:
    """A position with its comment, and lines to step through."""

    position: Positions
    side: chess.Color  # at the bottom
    comments: Sequence[str]
    lines: dict[str, Sequence[chess.Move]]  # by label
    arrows: Sequence[Arrow] = ()

    @property
    def diagram(self) -> Diagram:
        """The board, with the move that led to it marked."""
        return Diagram(self.position.board(0).piece_map(), arrows=list(self.arrows), marked=self._last_move)

    @property
    def _last_move(self) -> set[int]:
        return {
            square
            for move in self.position.earlier_moves(0)[-1:]
            for square in (move.from_square, move.to_square)
        }

    @property
    def source(self) -> str:
        """The game that it comes from."""
        return source_of(self.position)

    @property
    def address(self) -> str | None:
        """Of its game, if a tag has one. Lichess opens it at the move."""
        tags = self.position.tags(0)
        found = (_WEB_ADDRESS.match(tags.get(name, "")) for name in ("Link", "Site", "GameUrl"))
        address = next((match[0] for match in found if match), None)
        return address and address + (f"#{self.position.ply[0]}" if "//lichess.org/" in address else "")

    def steps(self, moves: Sequence[chess.Move]) -> Iterator[dict[str, str]]:
        """For each move of a line: its number and SAN, its UCI, and the placement after it."""
        board = self.position.board(0)
        for move in moves:
            text = board.variation_san([move]) if board.turn or not board.move_stack else board.san(move)
            board.push(move)
            yield {"text": text, "uci": move.uci(), "fen": board.board_fen()}

    def solver_data(self, exercise: Exercise) -> dict[str, Any]:
        """What the page needs to take a solution, with the legal moves and the mates at each turn."""
        board, turns = exercise.board(), []
        for move in exercise.solution:
            legal = {each: board.san(each) for each in board.legal_moves}
            mates = {each.uci(): _placement_after(board, each) for each in legal if legal[each].endswith("#")}
            turns.append(
                {"legal": [each.uci() for each in legal], "san": list(legal.values()), "mates": mates}
            )
            board.push(move)
        steps = [step | turn for step, turn in zip(self.steps(exercise.solution), turns, strict=True)]
        marked = sorted(map(chess.square_name, self._last_move))
        return {"fen": exercise.board().board_fen(), "marked": marked, "steps": steps}


def _placement_after(board: chess.Board, move: chess.Move) -> str:
    after = board.copy(stack=False)
    after.push(move)
    return after.board_fen()


def _arrow(move: chess.Move, colour: str) -> Arrow:
    return Arrow(move.from_square, move.to_square, colour)


def _example(moment: Moment, topic: Topic) -> Figure:
    """One of the pupil's misses. Only the tactic of the section is told, if the topic has one."""
    mistake, board = moment.mistake, moment.position.board(0)
    assert mistake is not None
    missed, allowed = mistake.missed, mistake.allowed
    if cause_of(moment, topic):
        missed, allowed = (missed, None) if topic.kind == "tactic" else (None, allowed)
    comments = [_verdict(board, mistake, moment.clock)]
    if topic.kind == "threat" and moment.threat:
        comments.insert(0, f"The threat was {_threat_text(moment.threat)}.")
    if allowed:
        comments.append(f"It allows {allowed.sentence()}")
    best = board.variation_san(mistake.best.moves[:1])
    comments.append(
        f"You missed {missed.sentence()}"
        if missed
        else f"Better was {best}{_aims(board, mistake.best.moves[0])}."
    )
    reply = allowed.moves() if allowed else mistake.reply.moves[:1] if mistake.reply else []
    lines = {
        "Played": [mistake.played, *reply],
        "Better": missed.moves() if missed else mistake.best.moves[:QUIET_PLIES],
    }
    arrows = [_arrow(mistake.played, "red"), _arrow(mistake.best.moves[0], "green")]
    arrows += [_arrow(reply[0], "yellow")] if allowed else []
    return Figure(moment.position, board.turn, comments, lines, arrows)


def _threat_text(threat: Tactic) -> str:
    board = threat.board()
    return f"{'' if board.turn else '...'}{board.san(threat.moves()[0])}"


def _aims(board: chess.Board, move: chess.Move) -> str:
    found = aims(board, move)
    return f", which {listed(list(found))}" if found else ""


def _verdict(board: chess.Board, mistake: Mistake, clock: float | None) -> str:
    time = "" if clock is None else f", with {int(clock // 60)}:{int(clock % 60):02} on the clock"
    before, after = mistake.chances
    played = board.variation_san([mistake.played])
    return f"You played {played}{time}. Your winning chances fell from {before:.0f}% to {after:.0f}%."


def _solution(exercise: Exercise) -> Figure:
    moves = exercise.tactic.moves() if exercise.tactic else exercise.line[:QUIET_PLIES]
    return Figure(
        exercise.candidate.position, exercise.board().turn, [exercise.explanation()], {"Line": moves}
    )


def _model(section: Section) -> Figure | None:
    if section.model is None:
        return None
    model, board = section.model, section.model.board()
    figure, move = _solution(model), model.solution[0]
    comments = list(figure.comments)
    if not model.tactic:
        comments[0] = (
            f"{board.variation_san([move])} is best{_aims(board, move).replace(', which', '. It')}. "
            + model.in_the_game()
        )
    if model.candidate.threat:
        comments.insert(0, f"The threat is {_threat_text(model.candidate.threat)}.")
    arrows = model.tactic.arrows() if model.tactic else [_arrow(move, "green")]
    return replace(figure, comments=comments, arrows=arrows)


def write_lesson(lesson: "Lesson", path: Path) -> None:
    """Write the page, which needs no other file."""
    sections = [
        (section, [_example(moment, section.finding.topic) for moment in section.examples], _model(section))
        for section in lesson.sections
    ]
    write_page(
        path,
        Path(__file__).with_name("lesson.html"),
        lesson=lesson,
        sections=sections,
        exercises=[(exercise, _solution(exercise)) for exercise in lesson.exercises],
        kinds=KINDS,
        words=words,
    )
