"""Talking over stdin and stdout: with a person who answers, one who asks, or another program."""

import sys
from collections.abc import Callable
from pathlib import Path

import chess
import click

from tabiya.ccas import phrases
from tabiya.ccas.questions.knowledge import Fact
from tabiya.ccas.questions.models import Model
from tabiya.ccas.questions.questioner import ContradictionError
from tabiya.ccas.questions.quiz import Quiz, parse_question
from tabiya.ccas.questions.session import Session
from tabiya.cli.console import emit, remark, say
from tabiya.datasets.fen import parse_fen
from tabiya.errors import InputError, clipped
from tabiya.views.boards import board_text

LONGEST_LINE = 20_000
ANSWERS = {"y": True, "yes": True, "n": False, "no": False}
ANSWERING_HELP = """\
  y or n     answer                       board    show what is certain
  undo       take the last answer back    list     show your answers, numbered
  fix 12     turn answer 12 round         quit     stop
  wQ=d3      say where something is; answers that contradict it are named"""
ASKING_HELP = """\
  wK=g1              is White's king on g1?        wNc4     is a white knight on c4?
  wK=g1|h1 bep=0     up to 8 things at once        bQ=-     is Black's queen gone?
  board    show what is certain      left   what is still open      give up      quit"""

Out = Callable[[str], None]


def _line(prompt: str, to_stderr: bool) -> str | None:
    """The next line; None at the end of input, or on Ctrl-C."""
    click.echo(prompt, nl=False, err=to_stderr)
    try:
        line = sys.stdin.readline(LONGEST_LINE)
    except KeyboardInterrupt:
        line = ""
    if prompt and not (line and sys.stdin.isatty()):
        (remark if to_stderr else say)(line.strip())
    return line.strip("\ufeff \t\r\n") if line else None


def speak_protocol(model: Model, ply: int | None) -> None:
    lines = 0
    while True:
        questioner, asked = model.questioner(ply=ply), 0
        while question := questioner.ask():
            try:
                emit({"ask": str(question.pattern)})
            except BrokenPipeError:  # the other program has left, which is how this always ends
                sys.stdout = None
                return
            line: str | None = ""
            while line == "":
                line, lines = _line("", True), lines + 1
            if line is None:
                return
            if line.lower() not in ANSWERS:
                raise InputError(f"expected y or n, not '{clipped(line)}'.", path="<stdin>", line=lines)
            questioner.tell(ANSWERS[line.lower()])
            asked += 1
        emit({"board": questioner.board().board_fen(), "questions": asked})


def _numbered(facts: list[Fact], numbers: list[int]) -> str:
    chosen = ((number, *facts[number - 1]) for number in numbers)
    return "\n".join(
        f"  {n:>3}. {phrases.question(pattern.selectors)} {'yes' if answer else 'no'}"
        for n, pattern, answer in chosen
    )


def _prompt(session: Session) -> str:
    question, number = session.question, len(session.facts) + 1
    if question is None:
        return "Is this your position? (y, or say what differs, such as wQ=d3) "
    if len(question.pattern) == 1:
        return f"{number}. {question.pattern}  {question.english} "
    parts = "".join(f"     - {phrases.statement(selector)}\n" for selector in question.pattern.selectors)
    return f"{number}. {question.pattern}\n   Is all of this true?\n{parts}   "


def _obey(session: Session, line: str, out: Out) -> None:
    """Act on anything but quitting."""
    word, _, rest = line.lower().partition(" ")
    before = session.facts
    if line.lower() in ANSWERS and session.question:
        session.answer(ANSWERS[word])
        if session.looks_mistaken:
            out(
                "That rules out nearly everything likely. If an answer was wrong, type undo or list, "
                "or say what is true: wK=g1."
            )
    elif word in ("u", "undo"):
        out("Taken back." if session.undo() else "There is nothing to take back.")
    elif word in ("b", "board"):
        out(board_text(session.questioner.pieces()))
    elif word in ("l", "list"):
        out(_numbered(before, list(range(1, len(before) + 1))) or "There is no answer yet.")
    elif word == "fix" and rest.strip().isdecimal() and len(rest) < 9:
        out(f"These answers no longer count:\n{_numbered(before, session.fix(int(rest)))}")
    elif any(letter.isdigit() or letter == "=" for letter in line):
        dropped = session.state(parse_question(line))
        out(
            f"That contradicts these answers, which no longer count:\n{_numbered(before, dropped)}"
            if dropped
            else "Noted."
        )
    else:
        out(ANSWERING_HELP)


def answer_in_terminal(
    model: Model, ply: int | None, file: Path | None, as_json: bool
) -> chess.BaseBoard | None:
    """Let a person answer. Returns the board, unless they stop before it is found."""
    out: Out = remark if as_json else say
    session = Session.load(file, model) if file and file.exists() else Session(model, ply=ply)
    out(
        "Think of a position. Rooks and knights are the queen's or the king's by "
        f"{_naming(model)}.\n{ANSWERING_HELP}\n"
    )
    shown: dict[int, chess.Piece] = {}
    while True:
        pieces = session.questioner.pieces()
        if pieces != shown or session.question is None:
            out(f"\n{board_text(pieces, marked=pieces.keys() - shown.keys())}\n")
            shown = pieces
        line = _line(_prompt(session), as_json)
        if (
            line is None
            or line.lower() in ("q", "quit")
            or (session.question is None and ANSWERS.get(line.lower()))
        ):
            break
        try:
            _obey(session, line, out)
        except ContradictionError as error:
            out(f"That cannot be: {error} Type list to check your answers, then fix the wrong one.")
        except InputError as error:
            out(str(error))
        if file:
            session.save(file)
    board = None if session.question else session.questioner.board()
    if board is None:
        out(
            f"Stopped after {len(session.facts)} answers."
            + (f" The same command resumes from {file}." if file else "")
        )
    else:
        out(f"{board.board_fen()}\nFound after {len(session.facts)} questions.")
        try:
            parse_fen(board.board_fen())
        except InputError as error:
            out(f"But {error} Some answer was wrong.")
    if as_json:
        emit(
            {
                "positions": int(board is not None),
                "mean_questions": len(session.facts),
                "exact": float(board is not None),
                "board": board and board.board_fen(),
            }
        )
    return board


def _naming(model: Model) -> str:
    if model.identity == "tracked":
        return "where they started"
    return (
        "where they stand:\nof two, the one nearer the a-file is the queen's; "
        "a lone one is the queen's on files a to d"
    )


def ask_in_terminal(quiz: Quiz, model: Model, file: Path | None, as_json: bool) -> None:
    out: Out = remark if as_json else say
    when = f" after move {(quiz.ply + 1) // 2}" if quiz.ply else ""
    out(f"A position{when} is hidden. Find it in as few questions as you can.\n{ASKING_HELP}\n")
    shown: dict[int, chess.Piece] = {}
    gave_up = False
    while quiz.open_attributes() and not gave_up:
        if file:
            quiz.save(file)
        if (pieces := quiz.pieces()) != shown:
            out(f"\n{board_text(pieces, marked=pieces.keys() - shown.keys())}\n")
            shown = pieces
        line = _line(f"{len(quiz.facts) + 1}. ", as_json)
        if line is None or line.lower() in ("q", "quit"):
            out(
                f"Stopped after {len(quiz.facts)} questions."
                + (f" The same command resumes from {file}." if file else "")
            )
            if as_json:
                emit({"finished": False, "questions": len(quiz.facts)})
            return
        gave_up = line.lower() == "give up"
        if not gave_up:
            out(_reply(quiz, line))
    if file:
        quiz.save(file)
    own, machine, board = len(quiz.facts), len(quiz.machine(model)), parse_fen(quiz.fen)
    out(f"\n{board_text(board.piece_map())}\n\n{quiz.fen}\n{quiz.title}".rstrip())
    out(
        f"You {'gave up after' if gave_up else 'needed'} {own} questions; "
        f"the machine needs {machine}. Strong players need 50 to 80."
    )
    if as_json:
        emit(
            {
                "finished": not gave_up,
                "questions": own,
                "machine_questions": machine,
                "board": board.board_fen(),
            }
        )


def _reply(quiz: Quiz, line: str) -> str:
    if line.lower() in ("b", "board"):
        return board_text(quiz.pieces())
    if line.lower() == "left":
        return "Still open: " + " ".join(quiz.open_attributes())
    if not any(letter.isdigit() or letter == "=" for letter in line):
        return ASKING_HELP
    try:
        pattern = parse_question(line)
        known = (
            ""
            if quiz.settled(pattern) is None
            else " That followed from earlier answers, so it is not counted."
        )
        return f"   {phrases.question(pattern.selectors)} {'Yes' if quiz.ask(pattern) else 'No'}.{known}"
    except InputError as error:
        return str(error)
