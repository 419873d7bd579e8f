"""Talking over stdin and stdout: with a person who answers, one who asks, or another program."""

import errno
import io
import json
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
END_OF_INPUT = "\x1a"  # Ctrl-Z, which ends input on Windows


def _read_pipes_as_utf8() -> None:
    """Windows would decode piped answers in its own code page, and garble a byte-order mark."""
    if isinstance(sys.stdin, io.TextIOWrapper) and not sys.stdin.isatty():
        sys.stdin.reconfigure(encoding="utf-8", errors="replace")


def _printer(as_json: bool) -> Callable[[str], None]:
    """With --json, the dialogue goes to stderr."""
    return remark if as_json else say


def _read_line(prompt: str, to_stderr: bool) -> str | None:
    """The next line; None at the end of input, or on Ctrl-C."""
    click.echo(prompt, nl=False, err=to_stderr)
    try:
        line = sys.stdin.readline(LONGEST_LINE)
    except KeyboardInterrupt:
        line = ""
    text = line.strip("\ufeff \t\r\n")
    if prompt and not (line and sys.stdin.isatty()):  # a terminal has echoed the line already
        _printer(to_stderr)(text)
    return text if line and not text.startswith(END_OF_INPUT) else None


def _send(message: dict[str, object]) -> bool:
    """Print one line of the protocol. False if the other program has left, which is how it always ends."""
    try:
        click.echo(json.dumps(message))  # not emit, which carries on without a reader
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports a closed pipe as EINVAL
            raise
        sys.stdout = io.StringIO()  # or Python would try to flush the pipe again on exit
        return False
    return True


def speak_protocol(model: Model, ply: int | None) -> None:
    """Let another program answer, for one position after another, until it leaves."""
    _read_pipes_as_utf8()
    line_number = 0
    while True:
        questioner, asked = model.questioner(ply=ply), 0
        while question := questioner.ask():
            if not _send({"ask": str(question.pattern)}):
                return
            line: str | None = ""
            while line == "":
                line = _read_line("", to_stderr=True)
                line_number += 1
            if line is None:
                return
            if line.lower() not in ANSWERS:
                raise InputError(f"expected y or n, not '{clipped(line)}'.", path="<stdin>", line=line_number)
            questioner.tell(ANSWERS[line.lower()])
            asked += 1
        if not _send({"board": questioner.board().board_fen(), "questions": asked}):
            return


def _numbered(facts: list[Fact], numbers: list[int]) -> str:
    lines = []
    for number in numbers:
        pattern, answer = facts[number - 1]
        lines.append(f"  {number:>3}. {phrases.question(pattern.selectors)} {'yes' if answer else 'no'}")
    return "\n".join(lines)


def _prompt(session: Session) -> str:
    question, number = session.question, len(session.facts) + 1
    if question is None:
        return "Is this your position? (y, or say what differs, such as wQ=d3) "
    if len(question.pattern) == 1:
        return f"{number}. {question.pattern}  {question.english} "
    parts = "".join(f"     - {phrases.statement(selector)}\n" for selector in question.pattern.selectors)
    return f"{number}. {question.pattern}\n   Is all of this true?\n{parts}   "


def _looks_like_pattern(line: str) -> bool:
    return any(letter.isdigit() or letter == "=" for letter in line)


def _is_quit(line: str) -> bool:
    return line.lower() in ("q", "quit")


def _stopped(count: int, what: str, file: Path | None) -> str:
    stopped = f"Stopped after {count} {what}."
    return f"{stopped} The same command resumes from {file}." if file else stopped


def _new_pieces_text(pieces: dict[int, chess.Piece], shown: dict[int, chess.Piece]) -> str:
    return f"\n{board_text(pieces, marked=pieces.keys() - shown.keys())}\n"


def _session_reply(session: Session, line: str) -> str:
    """Act on anything but quitting. Returns what to tell the person, which may be nothing."""
    word, _, rest = line.lower().partition(" ")
    before = session.facts
    if line.lower() in ANSWERS and session.question:
        session.answer(ANSWERS[word])
        if not session.looks_mistaken:
            return ""
        return (
            "That rules out nearly everything likely. If an answer was wrong, type undo or list, "
            "or say what is true: wK=g1."
        )
    if word in ("u", "undo"):
        return "Taken back." if session.undo() else "There is nothing to take back."
    if word in ("b", "board"):
        return board_text(session.questioner.pieces())
    if word in ("l", "list"):
        return _numbered(before, list(range(1, len(before) + 1))) or "There is no answer yet."
    if word == "fix" and rest.strip().isdecimal() and len(rest) < 9:
        return f"These answers no longer count:\n{_numbered(before, session.fix(int(rest)))}"
    if not _looks_like_pattern(line):
        return ANSWERING_HELP
    if dropped := session.state(parse_question(line)):
        return f"That contradicts these answers, which no longer count:\n{_numbered(before, dropped)}"
    return "Noted."


def answer_in_terminal(model: Model, ply: int | None, file: Path | None, as_json: bool) -> Session:
    """Let a person answer, until the board is found or they stop."""
    _read_pipes_as_utf8()
    show = _printer(as_json)
    session = Session.load(file, model) if file and file.exists() else Session(model, ply=ply)
    show(
        "Think of a position. Rooks and knights are the queen's or the king's by "
        f"{_naming(model)}.\n{ANSWERING_HELP}\n"
    )
    shown: dict[int, chess.Piece] = {}
    while True:
        pieces = session.questioner.pieces()
        if pieces != shown or session.question is None:
            show(_new_pieces_text(pieces, shown))
            shown = pieces
        line = _read_line(_prompt(session), as_json)
        if line is None or _is_quit(line) or (session.question is None and ANSWERS.get(line.lower())):
            return session
        try:
            reply = _session_reply(session, line)
        except ContradictionError as error:
            reply = f"That cannot be: {error} Type list to check your answers, then fix the wrong one."
        except InputError as error:
            reply = str(error)
        if file:
            session.save(file)
        if reply:
            show(reply)


def print_outcome(session: Session, file: Path | None, as_json: bool) -> None:
    """Say how a person's answers ended."""
    show, count = _printer(as_json), len(session.facts)
    fen = None if session.question else session.questioner.board().board_fen()
    if fen is None:
        show(_stopped(count, "answers", file))
    else:
        show(f"{fen}\nFound after {count} questions.")
        try:
            parse_fen(fen)
        except InputError as error:
            show(f"But {error} Some answer was wrong.")
    if as_json:
        found = fen is not None
        emit({"positions": int(found), "mean_questions": count, "exact": float(found), "board": fen})


def _naming(model: Model) -> str:
    if model.identity == "tracked":
        return "where they started"
    return (
        "where they stand:\nof two, the one nearer the a-file is the queen's; "
        "a lone one is the queen's on files a to d"
    )


def ask_in_terminal(quiz: Quiz, model: Model, file: Path | None, as_json: bool) -> None:
    """Let a person ask, until the board is found, or they give up or stop."""
    _read_pipes_as_utf8()
    show = _printer(as_json)
    if file:
        quiz.save(file)
    when = f" after move {(quiz.ply + 1) // 2}" if quiz.ply else ""
    show(f"A position{when} is hidden. Find it in as few questions as you can.\n{ASKING_HELP}\n")
    shown: dict[int, chess.Piece] = {}
    while quiz.open_attributes():
        if (pieces := quiz.pieces()) != shown:
            show(_new_pieces_text(pieces, shown))
            shown = pieces
        line = _read_line(f"{len(quiz.facts) + 1}. ", as_json)
        if line is None or _is_quit(line):
            show(_stopped(len(quiz.facts), "questions", file))
            if as_json:
                emit({"finished": False, "questions": len(quiz.facts)})
            return
        if line.lower() == "give up":
            break
        reply = _quiz_reply(quiz, line)
        if file:
            quiz.save(file)
        show(reply)
    _reveal(quiz, model, as_json)


def _reveal(quiz: Quiz, model: Model, as_json: bool) -> None:
    show, board = _printer(as_json), parse_fen(quiz.fen)
    finished = not quiz.open_attributes()
    asked, machine = len(quiz.facts), len(quiz.machine(model))
    show(f"\n{board_text(board.piece_map())}\n\n{quiz.fen}\n{quiz.title}".rstrip())
    show(
        f"You {'needed' if finished else 'gave up after'} {asked} questions; "
        f"the machine needs {machine}. Strong players need 50 to 80."
    )
    if as_json:
        emit(
            {
                "finished": finished,
                "questions": asked,
                "machine_questions": machine,
                "board": board.board_fen(),
            }
        )


def _quiz_reply(quiz: Quiz, line: str) -> str:
    if line.lower() in ("b", "board"):
        return board_text(quiz.pieces())
    if line.lower() == "left":
        return "Still open: " + " ".join(quiz.open_attributes())
    if not _looks_like_pattern(line):
        return ASKING_HELP
    try:
        pattern = parse_question(line)
        was_settled = quiz.settled(pattern) is not None
        reply = f"   {phrases.question(pattern.selectors)} {'Yes' if quiz.ask(pattern) else 'No'}."
    except InputError as error:
        return str(error)
    return f"{reply} That followed from earlier answers, so it is not counted." if was_settled else reply
